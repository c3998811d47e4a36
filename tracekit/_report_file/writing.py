"""The report as one file that works offline."""

import os
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path

from tracekit._analysis import run_list
from tracekit._analysis.report.overview import (
    Overview,
    Scope,
    architectures,
    has_runs,
    overview,
    scope_of,
)
from tracekit._analysis.report.rows import Request
from tracekit._rendering.html import assets, overview_page
from tracekit._rendering.html.site import Site
from tracekit._report_file.embedding import Embedding, size
from tracekit._sql import Connection
from tracekit.errors import TracekitError

_MOST_RUNS = 500
# For plotly and the views. With the frame around them, a file stays under 15 MB.
_MOST_BYTES = 14_000_000


def write_report(connection: Connection, path: str | os.PathLike[str], asked: Request) -> Path:
    target = Path(path).expanduser().absolute()
    try:
        # `report --html trace.jsonl` reads as if --html were a switch.
        if (
            target.is_file()
            and target.stat().st_size
            and not target.suffix.lower().startswith(".htm")
        ):
            raise TracekitError(
                f"{path} exists and is not named like a page, so it was left alone. "
                "Name the file to write, as in --html report.html."
            )
        text = _document(connection, scope_of(connection, asked))
        target.parent.mkdir(parents=True, exist_ok=True)
        _write_whole(target, text.encode())
    except OSError as problem:
        kept = " The earlier report is unchanged." if target.is_file() else ""
        raise TracekitError(f"Cannot write {path}: {problem.strerror}.{kept}") from None
    return target


def _write_whole(target: Path, data: bytes) -> None:
    """A failed write leaves the earlier file as it was."""
    if target.exists() and not target.is_file():
        # A pipe or a device cannot be replaced.
        target.write_bytes(data)
        return
    target = target.resolve()
    draft = target.with_name(f".tracekit-{secrets.token_hex(4)}.draft")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _document(connection: Connection, scope: Scope) -> str:
    site = Site(scope, False, architectures(connection), has_runs(connection))
    found = overview(connection, scope)
    first = overview_page.render(site, found)
    if found.details:
        return _full_document(connection, site, found.details, first)
    return site.file({site.link(): first, site.link("runs"): first})


def _full_document(connection: Connection, site: Site, summary: Overview, first: str) -> str:
    def table_of(run_ids: Sequence[str]) -> dict[str, str]:
        listing = run_list.of_runs(connection, site.scope, run_ids)
        return {site.link("runs"): site.show("runs", listing, listing=listing.details)}

    wanted = run_list.sample(connection, site.scope, summary.examples, _MOST_RUNS)
    views = {site.link(): first, **table_of(wanted)}
    runs = Embedding(connection, site, _MOST_BYTES - len(assets.plotly().encode()) - size(views))
    runs.add(wanted)
    if len(runs.embedded) < len(wanted):
        views |= table_of(list(runs.embedded))
    return site.file(
        views,
        packed=runs.in_reading_order(),
        left_out=summary.total["runs"] - len(runs.embedded),
        without_payloads=runs.without_payloads,
    )

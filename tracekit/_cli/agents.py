"""Commands that let a coding agent use tracekit."""

import os
from importlib.resources import files
from importlib.util import find_spec
from typing import Annotated

import typer

from tracekit._cli.options import Db, RedactPatterns, option
from tracekit._database import Database
from tracekit._secrets import Redactor
from tracekit.errors import TracekitError, missing_extra


def mcp(
    allow_notes: Annotated[
        bool, option("Let the agent write notes, which are marked as an agent's.", "--allow-notes")
    ] = False,
    no_redact: Annotated[bool, option("Show secrets to the agent.", "--no-redact")] = False,
    redact_pattern: RedactPatterns = None,
    max_reply: Annotated[
        int, typer.Option(help="Most bytes in one reply.", min=4000, metavar="BYTES")
    ] = 20_000,
    memory_limit: Annotated[
        str | None,
        option("Memory for the agent's SQL. Default: as for an ingest.", metavar="SIZE"),
    ] = None,
    db: Db = None,
) -> None:
    """Answer a coding agent's questions over the Model Context Protocol, on stdio.

    The agent's client starts it. It is read-only, and secrets are redacted.

    \b
    Examples:
      claude mcp add tracekit -- tracekit mcp --db "$PWD/tracekit.duckdb"
      codex mcp add tracekit -- tracekit mcp --db "$PWD/tracekit.duckdb"
    """
    if no_redact and redact_pattern:
        raise TracekitError("--no-redact and --redact-pattern contradict each other. Give one.")
    if not find_spec("mcp"):
        raise missing_extra("mcp", "`tracekit mcp`")
    from tracekit._cli.mcp_server.server import server_for

    # rich is to write no colours and wrap next to nothing, whatever the client's environment says.
    os.environ.update(COLUMNS="600", TTY_COMPATIBLE="0")
    database = Database(db, memory_limit=memory_limit)
    redactor = Redactor.asked_for(not no_redact, redact_pattern or ())
    method = _skill().rpartition("---\n")[2].strip()
    with server_for(database, redactor, method, allow_notes, max_reply) as server:
        server.run("stdio")


def skill() -> None:
    """Print the skill that teaches a coding agent to use tracekit.

    \b
    Example:
      mkdir -p .claude/skills/tracekit
      tracekit skill > .claude/skills/tracekit/SKILL.md
    """
    print(_skill(), end="")


def _skill() -> str:
    return files("tracekit").joinpath("SKILL.md").read_text(encoding="utf-8")

"""The style sheet and scripts, and the policy that lets nothing else load or run."""

import base64
import hashlib
import json
import re
from functools import cache
from pathlib import Path

from tracekit._analysis.matching import PHRASE_PIECES, PHRASE_STEPS, TERM_STEPS

_FOLDER = Path(__file__).parent / "static"
# One module, in this order.
_SCRIPTS = (
    "dom",
    "views",
    "places",
    "charts",
    "overview",
    "search",
    "run_filters",
    "runs",
    "tree",
    "marks",
    "transcript",
    "refresh",
    "notes",
    "triage",
    "review",
    "live",
    "app",
)


@cache
def style() -> str:
    sheets = ("base", "overview", "runs", "run", "transcript")
    return "\n".join((_FOLDER / f"{name}.css").read_text(encoding="utf-8") for name in sheets)


@cache
def script() -> str:
    tables = json.dumps([PHRASE_STEPS, PHRASE_PIECES, TERM_STEPS])
    files = ((_FOLDER / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    return "\n".join([f"const [PHRASE_STEPS, PHRASE_PIECES, TERM_STEPS] = {tables};", *files])


@cache
def plotly() -> str:
    from plotly.offline import get_plotlyjs

    return str(get_plotlyjs())


@cache
def map_style_ids() -> list[str]:
    """Plotly adds a style sheet for maps, which the policy refuses, unless this id is taken."""
    return re.findall(r'getElementById\("([0-9a-f]{64})"\)', plotly())


def policy(served: bool) -> str:
    """A Content-Security-Policy. Inline code runs only if its hash is listed."""
    rules = {
        "default-src": "'none'",
        "script-src": _hash(script()) + " " + ("'self'" if served else _hash(plotly())),
        # Plotly adds empty style elements, and fills them through the CSS object model.
        "style-src": f"{_hash(style())} {_hash('')}",
        "img-src": "data:",
        "base-uri": "'none'",
        "form-action": "'self'" if served else "'none'",
    }
    if served:
        rules |= {"connect-src": "'self'", "frame-ancestors": "'none'"}
    return "; ".join(f"{name} {sources}" for name, sources in rules.items())


@cache
def _hash(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"

"""Names the side that a harness's runs are on, so that two set-ups are never pooled."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

# These say how a model is reached, not what it does. Some are secret.
_PLUMBING = re.compile(
    r"api_key|secret|password|headers|api_base|base_url|connections|retries|timeout|^(batch|cache)"
)
_LONGEST_VALUE = 24


def side_name(model: str | None, agent: str | None, settings: Mapping[str, Any]) -> str | None:
    """Such as "openai/gpt-5" or "openai/gpt-5 (react, reasoning_effort=high)"."""
    details = [agent] if agent else []
    details += [
        f"{name}={_short(value)}"
        for name, value in sorted(settings.items())
        if value is not None and not _PLUMBING.search(name)
    ]
    if model and details:
        return f"{model} ({', '.join(details)})"
    return model or ", ".join(details) or None


def _short(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    if len(text) <= _LONGEST_VALUE and text.isprintable():
        return text
    return "#" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]

"""The errors that tracekit raises on purpose. Their messages are written for users."""

__all__ = ["StoreBusyError", "TracekitError"]


class TracekitError(Exception):
    """Something could not be done. The message gives the cause and the fix."""


class StoreBusyError(TracekitError):
    """Another process holds the store."""


def missing_extra(extra: str, purpose: str) -> TracekitError:
    return TracekitError(
        f"{purpose} needs the `{extra}` extra. "
        f"Install it from tracekit's checkout: pip install '.[{extra}]'"
    )


def wrong_type(parameter: str, accepted: str, *given: object) -> TracekitError:
    kinds = " and ".join(dict.fromkeys(type(each).__name__ for each in given))
    return TracekitError(f"`{parameter}` takes {accepted}, and was given {kinds}.")


def require_utf8(text: str) -> None:
    """Python takes other bytes in an argument as lone surrogates, which DuckDB refuses."""
    if (shown := text.encode(errors="backslashreplace").decode()) != text:
        raise TracekitError(f"'{shown[:200]}' is not valid UTF-8. Type or name it again in UTF-8.")

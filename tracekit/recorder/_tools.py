"""Records each call of a function as a tool call."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import Any

from tracekit.errors import TracekitError
from tracekit.recorder._handles import ToolCall

Begin = Callable[[str, Mapping[str, object]], AbstractContextManager[ToolCall]]


def recorded(function: Any, name: str | None, begin: Begin) -> Any:
    if not callable(function):
        raise TracekitError('Decorate with `@recorder.tool`, or `@recorder.tool(name="…")`.')
    tool = name or getattr(function, "__name__", type(function).__name__)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TracekitError(f"{tool} is a generator. Record it with `recorder.tool_call`.")
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> object:
        with ExitStack() as block:
            running = block.enter_context(begin(tool, _named(signature, args, kwargs)))
            running.output = result = function(*args, **kwargs)
            # The work is still to be done, as behind a plain decorator on an `async` function.
            if inspect.iscoroutine(result):
                return _awaited(block.pop_all(), running, result)
            if inspect.isawaitable(result) and hasattr(result, "add_done_callback"):
                result.add_done_callback(functools.partial(_done, block.pop_all(), running))
        return result

    @functools.wraps(function)
    async def call_async(*args: object, **kwargs: object) -> object:
        with begin(tool, _named(signature, args, kwargs)) as running:
            running.output = await function(*args, **kwargs)
        return running.output

    is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
    return call_async if is_async else call


async def _awaited(block: ExitStack, running: ToolCall, work: Awaitable[object]) -> object:
    with block:
        running.output = await work
    return running.output


def _done(block: ExitStack, running: ToolCall, future: Any) -> None:
    """The caller keeps the future itself, and gets its error from there."""
    with suppress(BaseException), block:
        running.output = future.result()


def _named(
    signature: inspect.Signature, args: tuple[object, ...], kwargs: dict[str, object]
) -> dict[str, object]:
    try:
        positional = signature.bind_partial(*args).arguments
    except TypeError:  # the function itself will say what is wrong
        positional = {"args": args}
    return {key: value for key, value in positional.items() if key not in ("self", "cls")} | kwargs

"""Stands in for the Responses API's memory of the responses that no real server ever gave."""

from typing import Any

from tracekit.recorder._answers import Json
from tracekit.recorder._apis import RESPONSES


class ReplayedResponses:
    def __init__(self) -> None:
        self._conversations: dict[str, list[Any]] = {}
        self._items: dict[str, Json] = {}

    def keep(self, request: Json, response: Json) -> None:
        """`request` is one that `expanded` gave."""
        self._items |= {item["id"]: _without_id(item) for item in response["output"]}
        said = [self._items[item["id"]] for item in response["output"]]
        self._conversations[response["id"]] = _input(request) + said

    def expanded(self, request: Json) -> Json:
        """The request, with each id of a replayed response replaced by its content."""
        items = [
            self._expand_item(item) if isinstance(item, dict) else item for item in _input(request)
        ]
        earlier = self._conversations.get(str(request.get("previous_response_id")))
        if earlier is not None:
            rest = {name: v for name, v in request.items() if name != "previous_response_id"}
            return rest | {"input": earlier + items}
        return request if items == _input(request) else request | {"input": items}

    def _expand_item(self, item: Json) -> Json:
        if (held := self._items.get(str(item.get("id")))) is None:
            return item
        return _without_id(item) if {"content", "arguments"} & set(item) else held


def _input(request: Json) -> list[Any]:
    return RESPONSES.prompt({"input": request.get("input")})


def _without_id(item: Json) -> Json:
    return {name: value for name, value in item.items() if name not in ("id", "status")}

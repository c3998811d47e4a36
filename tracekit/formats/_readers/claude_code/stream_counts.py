"""The output tokens of `--output-format stream-json`, whose lines count only a reply's start."""

from dataclasses import dataclass, field

from tracekit.formats.fields import Record, amount, as_text, objects, section, word


@dataclass
class _Reply:
    agent: str | None
    id: str | None
    model: str | None
    # The usage objects of its lines, which are corrected in place.
    usages: list[Record] = field(default_factory=list)
    length: int = 1
    output: int = 0
    is_exact: bool = False
    is_counted: bool = False

    @property
    def prompt(self) -> int:
        return _prompt(self.usages[-1])


class StreamCounts:
    """Give it each line of a stream, and then call `correct`."""

    def __init__(self) -> None:
        self._replies: list[_Reply] = []
        self._turn_start = 0
        self._latest: dict[str | None, _Reply] = {}
        # By agent: the reply that partial messages are about. Its lines may come before or after.
        self._streaming: dict[str | None, Record] = {}

    def take(self, line: Record) -> None:
        if "session_id" not in line or "sessionId" in line:
            return
        agent, event = word(line, "parent_tool_use_id"), section(line, "event")
        if line.get("type") == "assistant" and section(section(line, "message"), "usage"):
            self._add(agent, line["message"])
        elif event.get("type") == "message_start":
            self._streaming[agent] = {"id": word(section(event, "message"), "id")}
        elif event.get("type") == "message_delta":
            self._streaming.setdefault(agent, {})["usage"] = section(event, "usage")
        elif line.get("type") == "result":
            self._end_turn(line)
        streamed, reply = self._streaming.get(agent, {}), self._latest.get(agent)
        if reply and "usage" in streamed and streamed.get("id", reply.id) == reply.id:
            _is_exactly(reply, self._streaming.pop(agent)["usage"])

    def correct(self) -> None:
        """A reply that no result line counts has an unknown output."""
        for reply in self._replies:
            for usage in reply.usages:
                usage["output_tokens"] = reply.output if reply.is_counted else None

    def _add(self, agent: str | None, message: Record) -> None:
        reply, name = self._latest.get(agent), word(message, "id")
        if not reply or reply.id != name or reply.prompt not in (0, _prompt(message["usage"])):
            reply = self._latest[agent] = _Reply(agent, name, word(message, "model"))
            self._replies.append(reply)
        reply.usages.append(message["usage"])
        reply.length += len(as_text(message.get("content")))
        reply.output = max(reply.output, _output(message["usage"]))
        if message.get("stop_reason"):
            reply.is_exact = reply.is_counted = True

    def _end_turn(self, result: Record) -> None:
        """`usage` covers the main agent's turn, and `modelUsage` every call so far."""
        turn, self._turn_start = self._replies[self._turn_start :], len(self._replies)
        stated = section(result, "usage")
        # A result with no usage has nothing to correct the replies' own counts by.
        for reply in () if stated else turn:
            reply.is_counted = True
        main, so_far = ([r for r in each if r.agent is None] for each in (turn, self._replies))
        for step in objects(stated.get("iterations"))[-1:]:
            if main and main[-1].prompt == _prompt(step):
                _is_exactly(main[-1], step)
        is_running_total = _prompt(stated) == sum(reply.prompt for reply in so_far)
        _share(_output(stated), so_far if is_running_total else main, main)

        since = section(result, "model_usage_since_last_result")
        by_model = since or section(result, "modelUsage")
        covered = turn if since else self._replies
        for model in {reply.model for reply in turn}:
            # A name may end in a variant, as in "[1m]".
            names = [name for name in by_model if name.partition("[")[0] == model]
            total = sum(_output(section(by_model, name)) for name in names)
            workers = [reply for reply in turn if reply.model == model and not reply.is_counted]
            _share(total, [reply for reply in covered if reply.model == model], workers)


def _share(total: int, covered: list[_Reply], replies: list[_Reply]) -> None:
    """Shares what `total` holds beyond the `covered` among `replies`, by the length of each."""
    if total == 0:
        return
    rest = max(total - sum(reply.output for reply in covered), 0)
    inexact = [reply for reply in replies if not reply.is_exact]
    length = sum(reply.length for reply in inexact)
    for reply in inexact:
        share = rest * reply.length // length
        rest, length = rest - share, length - reply.length
        reply.output, reply.is_counted = reply.output + share, True


def _is_exactly(reply: _Reply, usage: Record) -> None:
    if output := _output(usage):
        reply.output, reply.is_exact, reply.is_counted = output, True, True


def _output(usage: Record) -> int:
    return int(amount(usage.get("output_tokens", usage.get("outputTokens"))) or 0)


def _prompt(usage: Record) -> int:
    kinds = ("input", "cache_read_input", "cache_creation_input")
    return int(sum(amount(usage.get(f"{kind}_tokens")) or 0 for kind in kinds))

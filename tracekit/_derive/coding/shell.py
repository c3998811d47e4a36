"""A shell script as the simple commands in it, by tree-sitter's grammar for bash."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from time import thread_time

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from tracekit._derive.coding.action import MAX_CHARACTERS

_BASH = Language(tree_sitter_bash.language())
_MOST_COMMANDS = 500
# The grammar's memory grows with the square of a pipeline's length.
_MOST_PIPES = 2000
# Of the processor's time. A real script of the largest size takes a tenth of it.
_MOST_SECONDS = 1
_CHUNK_BYTES = 1024
# Of the values that a loop gives one word.
_MOST_VALUES = 50
_BUILT_IN = ("declaration_command", "unset_command", "test_command", "variable_assignment")
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_PLAIN_WORD = re.compile(r"[\w./-]+")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_QUOTED_ESCAPE = re.compile(r'\\(?:([$`"\\])|\n)')


@dataclass
class Command:
    words: list[str]
    text: str
    # Files that its output goes to, and whether it is appended.
    outputs: list[tuple[str, bool]] = field(default_factory=list)
    input_file: str | None = None
    input_text: str | None = None
    piped_from: "Command | None" = None
    # Whether it runs only if the command before it succeeded.
    follows_success: bool = False
    # Where the subshell that it is in starts, or 0.
    subshell: int = 0


def commands(script: str) -> tuple[list[Command], bool]:
    """In the order in which they are written, and whether all of the script was understood."""
    start = "|".join(script[:MAX_CHARACTERS].split("|", _MOST_PIPES)[:_MOST_PIPES])
    source = start.encode(errors="replace") + b"\n"
    if (root := _parsed(source)) is None:
        return [], False
    found = list(islice(_Walk(source).commands(root), _MOST_COMMANDS + 1))
    is_whole = len(script) == len(start) and len(found) <= _MOST_COMMANDS
    return found[:_MOST_COMMANDS], is_whole and not root.has_error


def _parsed(source: bytes) -> Node | None:
    """The grammar takes quadratic time over some text that is no script, so it is given up on."""
    parser = Parser(_BASH)
    if len(source) <= _CHUNK_BYTES:
        return parser.parse(source).root_node
    deadline = thread_time() + _MOST_SECONDS
    root = parser.parse(
        lambda at, _: source[at : at + _CHUNK_BYTES] if thread_time() < deadline else b""
    ).root_node
    return root if thread_time() < deadline else None


def unescaped(text: str) -> str:
    """As `printf`, `echo -e` and `$'...'` read it."""
    return _ESCAPE.sub(lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), text)


class _Walk:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self._variables: dict[str, list[str]] = {}

    def commands(self, root: Node) -> Iterator[Command]:
        # A chain of `&&` is as deep as it is long, so this does not recurse.
        stack, operator = [(root, 0)], ""
        last: Command | None = None
        while stack:
            node, subshell = stack.pop()
            kind, children = node.type, node.children
            if kind == "command" or kind in _BUILT_IN:
                command = Command(self._words(node), self._text(node), subshell=subshell)
                command.piped_from = last if operator in ("|", "|&") else None
                command.follows_success = operator == "&&"
                if last:
                    yield last
                last, operator = command, ""
                children = [each for each in children if each.type.endswith("_redirect")]
            elif kind in ("&&", "|", "|&"):
                operator = kind
            elif kind == "for_statement":
                self._bind(node, "variable")
                children = node.children_by_field_name("body")
            elif kind == "subshell":
                subshell = node.start_byte + 1
            elif kind.endswith("_redirect"):
                last = last or Command([":"], self._text(node))
                self._redirect(node, last)
                children = children if kind == "heredoc_redirect" else []
            elif kind in ("heredoc_body", "string"):
                continue
            stack += [(child, subshell) for child in reversed(children)]
        if last:
            yield last

    def _words(self, node: Node) -> list[str]:
        if node.type == "command":
            parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            return [word for part in parts for word in self._values(part)]
        for each in (node, *node.children):
            if each.type == "variable_assignment":
                self._bind(each, "name")
        return [":"]

    def _bind(self, node: Node, name_field: str) -> None:
        values = [
            word for each in node.children_by_field_name("value") for word in self._values(each)
        ]
        for name in node.children_by_field_name(name_field):
            self._variables[self._text(name)] = [each[:1000] for each in values[:_MOST_VALUES]]

    def _redirect(self, node: Node, command: Command) -> None:
        parts = {each.type: each for each in node.children}
        if body := parts.get("heredoc_body"):
            start = self._source.rfind(b"\n", 0, body.start_byte) + 1
            text = self._source[start : body.end_byte].decode(errors="replace")
            is_quoted = (
                "heredoc_start" in parts and self._text(parts["heredoc_start"])[0] in "'\"\\"
            )
            command.input_text = text if is_quoted else _QUOTED_ESCAPE.sub(r"\1", text)
        elif node.type == "herestring_redirect":
            command.input_text = self._values(node.children[-1])[0] + "\n"
        elif targets := node.children_by_field_name("destination"):
            # The grammar takes the words after a redirection for more destinations.
            command.words += [word for each in targets[1:] for word in self._values(each)]
            if "<" in parts:
                command.input_file = self._values(targets[0])[0]
            elif parts.keys() & {">", ">>", "&>", "&>>", ">|"}:
                appends = bool(parts.keys() & {">>", "&>>"})
                command.outputs += [(each, appends) for each in self._values(targets[0])]

    def _values(self, node: Node) -> list[str]:
        """A word without its quotes. What only running it would tell keeps its `$`."""
        kind, text = node.type, self._text(node)
        if kind in ("word", "command_name") and _PLAIN_WORD.fullmatch(text):
            return [text]
        if kind in ("command_name", "concatenation"):
            parts = product(*map(self._values, node.children))
            return ["".join(each) for each in islice(parts, _MOST_VALUES)]
        if kind == "raw_string":
            return [text[1:-1]]
        if kind == "ansi_c_string":
            return [unescaped(text[2:-1])]
        if kind == "word":
            return [_ESCAPE.sub(r"\1", text)]
        values = [_QUOTED_ESCAPE.sub(r"\1", text[1:-1]) if kind == "string" else text]
        for found in islice(_VARIABLE.finditer(text), 5) if len(text) < 1000 else ():
            if known := self._variables.get(found[1]):
                values = [each.replace(found[0], value, 1) for each in values for value in known]
                del values[_MOST_VALUES:]
        return values

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

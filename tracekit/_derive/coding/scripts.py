"""The files that a Python script writes or deletes, from its syntax tree alone."""

import ast
import posixpath
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice, product

from tracekit._derive.coding.action import MAX_CHARACTERS

_MAY_WRITE = re.compile(r"write|open|save|to_|shutil|remove|unlink|inplace")
_SAVERS = ("to_csv", "to_json", "to_parquet", "to_pickle", "savefig", "savetxt", "writeto")
_MOST_NODES = 50_000
_MOST_VALUES = 50
_SOURCE_NAME = "<script in a trace>"
# The parser warns of such things as "\d" in a string.
warnings.filterwarnings("ignore", module=_SOURCE_NAME)


@dataclass
class Effects:
    # For each file, the calls of `str.replace` that followed its reading.
    read: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    written: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)


@lru_cache(maxsize=32)
def effects_of(script: str, arguments: tuple[str, ...] = ()) -> Effects:
    tracer = _Tracer(arguments)
    if len(script) <= MAX_CHARACTERS and _MAY_WRITE.search(script):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            tracer.visit(ast.parse(script, _SOURCE_NAME))
    return tracer.effects


class _Tracer(ast.NodeVisitor):
    """Follows constant strings through names, loops and calls, and takes every branch."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.effects = Effects()
        self._arguments = arguments
        self._names: dict[str, list[str]] = {}
        self._lists: dict[str, list[ast.expr]] = {}
        self._functions: dict[str, ast.FunctionDef] = {}
        self._replaced: list[tuple[str, str]] = []
        self._folder: str | None = ""
        self._visited = 0

    def visit(self, node: ast.AST) -> None:
        self._visited += 1
        if self._visited < _MOST_NODES:
            super().visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        self._functions[node.name] = node

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        for target in node.targets:
            self._bind(target, node.value)

    def visit_For(self, node: ast.For) -> None:
        self.visit(node.iter)
        for item in self._items(node.iter)[:_MOST_VALUES] or [ast.Constant(None)]:
            self._bind(node.target, item)
            for statement in node.body:
                self.visit(statement)

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        name, owner = _name_of(node)
        module = owner.id if isinstance(owner, ast.Name) else None
        given = {each.arg: each.value for each in node.keywords}
        first, second = [*node.args, None, None][:2]
        if owner is None and name in self._functions:
            self._enter(self._functions[name], node)
        elif name == "open":
            is_method = owner is not None and module not in ("io", "codecs", "gzip")
            path, mode = (owner, first) if is_method else (first, second)
            letters = set("".join(self._values(given.get("mode", mode))) or "r")
            self._use(path, reads=bool(letters & set("ra")), writes=bool(letters & set("wax+")))
        elif name in ("read_text", "read_bytes", "write_text", "write_bytes"):
            self._use(owner, reads=name.startswith("read"), writes=name.startswith("write"))
        elif name in _SAVERS or (name == "write" and given):  # A file's `write` takes no keywords.
            self._use(first, reads=False, writes=True)
        elif name in ("input", "FileInput") and "inplace" in given:
            self._use(first or given.get("files"), reads=True, writes=True)
        elif module in ("shutil", "os") and name.startswith(("copy", "move", "rename", "replace")):
            self._use(second, reads=False, writes=True)
        elif module in ("shutil", "os") and name in ("remove", "unlink", "rmtree"):
            self.effects.deleted += self._paths(first)
        elif name == "unlink":
            self.effects.deleted += self._paths(owner)
        elif name == "chdir":
            self._folder = next(iter(self._paths(first)), None)
        elif name == "replace":
            self._replaced += zip(self._values(first), self._values(second), strict=False)

    def _enter(self, function: ast.FunctionDef, call: ast.Call) -> None:
        names = [each.arg for each in function.args.args]
        given = dict(zip(reversed(names), reversed(function.args.defaults), strict=False))
        given |= dict(zip(names, call.args, strict=False))
        given |= {each.arg: each.value for each in call.keywords if each.arg}
        outer = self._names
        self._names = outer | {name: self._values(given.get(name)) for name in names}
        del self._functions[function.name]  # So that recursion ends.
        for statement in function.body:
            self.visit(statement)
        self._names, self._functions[function.name] = outer, function

    def _use(self, path: ast.expr | None, *, reads: bool, writes: bool) -> None:
        for each in self._paths(path):
            if reads:
                self._replaced = self.effects.read.setdefault(each, [])
            if writes:
                self.effects.written.append(each)

    def _paths(self, node: ast.expr | None) -> list[str]:
        return [
            posixpath.join(self._folder or "", each)
            for each in self._values(node)
            if self._folder is not None or each.startswith("/")
        ]

    def _bind(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Name):
            self._names[target.id], self._lists[target.id] = self._values(value), self._items(value)
        elif isinstance(target, ast.Tuple):
            items = self._items(value)
            for at, part in enumerate(target.elts):
                self._bind(part, items[at] if at < len(items) else ast.Constant(None))

    def _items(self, node: ast.expr) -> list[ast.expr]:
        match node:
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                return items
            case ast.Dict(keys=keys, values=values):
                return [ast.Tuple([k, v]) for k, v in zip(keys, values, strict=True) if k]
            case ast.Call(func=ast.Attribute(value=owner, attr="items")):
                return self._items(owner)
            case ast.Name(id=name):
                return self._lists.get(name, [])
        return []

    def _values(self, node: ast.expr | None) -> list[str]:
        """The strings that an expression can be; none if that takes running it."""
        match node:
            case ast.Constant(value=str(text)):
                return [text]
            case ast.Name(id=name):
                return self._names.get(name, [])
            case ast.FormattedValue(value=inner):
                return self._values(inner)
            case ast.JoinedStr(values=parts):
                return self._joined("", parts)
            case ast.BinOp(left=left, op=ast.Add() | ast.Div() as operator, right=right):
                return self._joined("/" * isinstance(operator, ast.Div), [left, right])
            case ast.Subscript(value=ast.Attribute(attr="argv"), slice=ast.Constant(value=int(at))):
                return list(self._arguments[at - 1 : at])
            case ast.Call(args=parts):
                name, owner = _name_of(node)
                if name in ("Path", "str", "abspath") or (name == "join" and len(parts) > 1):
                    return self._joined("/", parts)
                return self._values(owner) if name in ("resolve", "absolute") else []
        return []

    def _joined(self, separator: str, parts: Sequence[ast.expr]) -> list[str]:
        each = islice(product(*map(self._values, parts)), _MOST_VALUES)
        return [separator.join(one) for one in each if sum(map(len, one)) < MAX_CHARACTERS]


def _name_of(call: ast.Call) -> tuple[str, ast.expr | None]:
    """The function or method, and what the method is called on."""
    if isinstance(call.func, ast.Attribute):
        return call.func.attr, call.func.value
    return getattr(call.func, "id", ""), None

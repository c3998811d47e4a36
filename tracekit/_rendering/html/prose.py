"""What a model or a user wrote, as Markdown that is still only text.

There is no raw HTML, and links and images stay as they were typed, so nothing can load or run.
Code that its writer did not fence also stays as it was typed.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby, pairwise
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

_LONGEST_MARKDOWN = 50_000
_SYNTAX = re.compile(r"[*`~|]|^\s*(?:[#>+=_-]|\d+[.)]\s)|^(?: {4}|\t)", re.MULTILINE)
_LETTER = re.compile(r"[^\W\d_]")
_HUNK = re.compile(r"^@@ .*@@|^diff --git |^\*\*\* Begin Patch", re.MULTILINE)
_CHANGED_LINE = re.compile(r"^([+-]).*", re.MULTILINE)
# A line of code, of a session or of a diff, which Markdown would take for its own signs.
_CODE_LINE = re.compile(
    r"""[ \t]*(?:
        # A session, a traceback or a patch
        >>>(?:\s|$) | \$\ \S | In\ \[\d+\]: | Traceback\ \( | File\ "
        | @@\ | diff\ -- | (?:---|\+\+\+)\ \S
        # A directive or a comment
        | \#(?:!|include\b|define\b) | /\* | //\s
        # A statement, perhaps after the sign of a diff
        | (?:[-+][ \t]*)?(?:
            (?:async\ )?(?:def|class|function|func|fn)\ \w+\ ?[(:{<] | (?:const|let|var)\ \w+\ ?[=:]
            | from\ [\w.]+\ import\s | import\ [\w.]+(?:$|;|\ as\s) | return\ (?:\S+$|.*[(\[=;])
            | (?:if|for|while|with|elif)\ .*[(\[=_].*:$ | (?:else|try|finally):$
            | [a-z_][\w.\[\]'"]*\ ?[-+*/|:]?=\ ?\S | [\w.]+\(.*\);?$ | [}\])]+[;,]?$ | [^*]*\{$
        ))""",
    re.VERBOSE,
)
_LONGEST_CODE_LINE = 300
# `# note`, or a line that starts with # and is followed at once by a command.
_COMMENT = re.compile(r"^ *# +[a-z]|^ *# .*\n *[a-z./]", re.MULTILINE)
_ADDED_LINE, _REMOVED_LINE = (re.compile(rf"^{sign}", re.MULTILINE) for sign in (r"\+", "-"))
_CODE_EDGES = (r"[A-Za-z0-9/\\]", r"[.,)\]]", r"[(\[/\\]", r"[A-Za-z0-9]")
_LINE_BREAK = re.compile(r"\r\n?|\n")
# Without `entity` and `escape`, a path or a formula keeps its characters.
_OFF = ("link", "image", "autolink", "reference", "entity", "escape")


@lru_cache(maxsize=2048)
def prose(text: str) -> Markup:
    if len(text) <= _LONGEST_MARKDOWN and _SYNTAX.search(text):
        tokens = _parser().parse(text)
        # The parser drops a table's surplus cells, and whatever is nested too deeply.
        if sum(_letters(token.content + token.info) for token in tokens) >= _letters(text):
            shown = "".join(_passages(tokens, _LINE_BREAK.split(text)))
            # A line break that is written as a reference does not count towards a fold.
            typed = str(escape(text)).replace("\n", "&#10;")
            return Markup(f'<div class="prose" data-typed="{typed}">{shown}</div>')
    return Markup('<p class="plain">{}</p>').format(text)


def code(text: str, language: str = "") -> Markup:
    """Preformatted text, in which a patch's added and removed lines are coloured."""
    shown = str(escape(text))
    if language in ("diff", "patch") or _HUNK.search(text):
        names = {"+": "added", "-": "removed"}
        shown = _CHANGED_LINE.sub(
            lambda line: f'<span class="{names[line[1]]}">{line[0]}</span>', shown
        )
    label = Markup("<small>{}</small>").format(language) if language else ""
    return Markup(f"<pre>{label}<code>{shown}</code></pre>")


@dataclass
class _Passage:
    """Blocks with no empty line between them. A fenced block stands alone."""

    start: int
    end: int
    tokens: list[Token]
    is_code: bool = False


def _passages(tokens: list[Token], lines: list[str]) -> Iterator[str]:
    passages: list[_Passage] = []
    for token in tokens:
        if token.level == 0 and token.map:
            start, end = token.map
            last = passages[-1] if passages else None
            if (
                last
                and lines[start - 1].strip()
                and "fence" not in (token.type, last.tokens[0].type)
            ):
                last.end = end
            else:
                passages.append(_Passage(start, end, []))
        passages[-1].tokens.append(token)
    for passage in passages:
        passage.is_code = _is_code(passage, lines)
    # A comment may stand an empty line above its code.
    for passage, after in reversed(list(pairwise(passages))):
        is_comments = all(token.markup == "#" for token in passage.tokens if token.level == 0)
        passage.is_code |= is_comments and after.is_code
    for is_code, stretch in groupby(passages, lambda passage: passage.is_code):
        own = list(stretch)
        if is_code:
            yield code("\n".join(lines[own[0].start : own[-1].end]).rstrip())
        else:
            meant = [token for passage in own for token in passage.tokens]
            for token in meant:
                _adapt(token)
            yield _parser().renderer.render(meant, _parser().options, {})


def _is_code(passage: _Passage, lines: list[str]) -> bool:
    fences = (token.map for token in passage.tokens if token.type == "fence" and token.map)
    fenced = {line for start, end in fences for line in range(start, end)}
    bare = [lines[line] for line in range(passage.start, passage.end) if line not in fenced]
    text = "\n".join(bare)
    return bool(
        any(token.type == "code_block" and token.level == 0 for token in passage.tokens)
        or any(_CODE_LINE.match(line.rstrip()) for line in bare if len(line) <= _LONGEST_CODE_LINE)
        or _COMMENT.search(text)
        or (_ADDED_LINE.search(text) and _REMOVED_LINE.search(text))
    )


def _letters(text: str) -> int:
    return _LETTER.subn("", text)[1]


def _adapt(token: Token) -> None:
    if token.type.startswith("heading_"):
        # A message's headings are not the page's.
        token.tag = "h4" if token.tag in ("h1", "h2") else "h5"
    elif token.type == "list_item_open" and token.info:
        token.attrs["value"] = token.info
    elif token.children:
        _keep_code_like_emphasis(token.children)
    # The policy allows no inline style, which is how a table's column is aligned.
    token.attrs.pop("style", None)


def _keep_code_like_emphasis(tokens: list[Token]) -> None:
    """`__init__.py`, `2*3*4`, `f(*args), g(*rest)` and `*.py in src/*` are not emphasis."""
    around = ["", *(token.content if token.type == "text" else " " for token in tokens), ""]
    opened = []
    for place, token in enumerate(tokens):
        if token.type in ("em_open", "strong_open"):
            opened.append(place)
        elif token.type in ("em_close", "strong_close"):
            start = opened.pop()
            # What stands before and after the opening sign, and the closing one.
            edges = (
                around[start][-1:],
                around[start + 2][:1],
                around[place][-1:],
                around[place + 2][:1],
            )
            is_code = map(re.match, _CODE_EDGES, edges)
            if token.markup[0] == "_" or any(is_code):
                for sign in (tokens[start], token):
                    sign.type, sign.content = "text", sign.markup


def _code_block(renderer: Any, tokens: Sequence[Token], place: int, *_: Any) -> str:
    return str(code(tokens[place].content.removesuffix("\n"), tokens[place].info.strip()))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
    parser.enable(["table", "strikethrough"]).disable(_OFF)
    for rule in ("fence", "code_block"):
        parser.add_render_rule(rule, _code_block)
    return parser

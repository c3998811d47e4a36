"""What a run has shown of its files so far: where it stands, what exists, and what it wrote."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from rapidfuzz.distance import LCSseq

from tracekit._derive.coding.action import MAX_CHARACTERS, Action, Edit
from tracekit._diffs import FileDiff

_ABSOLUTE_PATH = re.compile(r"""(?<![\w.:/~}*-])/[\w.@+-]+(?:/[\w.@+-]+)*""")
# Where benchmarks put the repository. SWE-agent and OpenHands name it OWNER__PROJECT.
_USUAL_ROOT = re.compile(r"((?:/workspace)?/[^/]+__[^/]+|/testbed|/app|/repo|/workspace)(?:/|$)")
_FIRST_CD = re.compile(r"\bcd (/(?!tmp\b)[\w./@+-]+)")
_NO_FILE = re.compile(r"[$`\n]|\{\}|^/dev/|^-?$")
_LONGEST_PATH = 500
_COST_OF_A_SCRIPT = 2000
_MOST_LINES_COMPARED = 20_000


def working_folder(arguments: Sequence[str], patched: Sequence[str]) -> str | None:
    """For a source that does not state it, from the paths in the start of each call."""
    text = " ".join(arguments)
    paths: list[str] = list(dict.fromkeys(_ABSOLUTE_PATH.findall(text)))
    nested = tuple(f"/{path}" for path in patched[:100] if "/" in path)
    for path in paths:
        if path.endswith(nested) and not path.startswith("/tmp/"):
            return path.removesuffix(max(filter(path.endswith, nested), key=len))
    found = next(filter(None, map(_USUAL_ROOT.match, paths)), None) or _FIRST_CD.search(text)
    return found[1] if found else None


class Workspace:
    def __init__(self, root: str | None) -> None:
        self._root = _tidy(root) if root else None
        self.folder = "."
        # The file that SWE-agent's editor has open.
        self.open_file: str | None = None
        # Files known to exist, with their text if the run wrote all of it.
        self._texts: dict[str, str | None] = {}
        # Those whose text was changed since, in a way that cannot be followed.
        self._outdated: set[str] = set()
        self.allowance = 0

    def spend(self, characters: int) -> bool:
        """Whether the call may still parse a script of this size. Scripts can run themselves."""
        self.allowance -= characters + _COST_OF_A_SCRIPT
        return self.allowance >= 0

    def resolve(self, written: str) -> str:
        path = _tidy(written)
        if not re.match(r"[/~$]|\w:/", path):
            path = posixpath.normpath(posixpath.join(self.folder, path))
        if self._root and f"{path}/".startswith(f"{self._root}/"):
            return path[len(self._root) + 1 :] or "."
        return path

    def paths(self, written: Iterable[str]) -> list[str]:
        """Those that can be told without running anything."""
        found = (self.resolve(each) for each in written if not _NO_FILE.search(each))
        return [
            path for path in dict.fromkeys(found) if len(path) < _LONGEST_PATH and "$" not in path
        ]

    def enter(self, folder: str) -> None:
        # An agent whose shell starts afresh repeats its `cd`.
        if not f"/{self.folder}".endswith(f"/{_tidy(folder)}"):
            self.folder = self.resolve(folder)[:_LONGEST_PATH]

    def text_of(self, written: str) -> str | None:
        return self._texts.get(self.resolve(written))

    def knows(self, written: str) -> bool:
        return self.resolve(written) in self._texts

    def touch(self, kind: str, written: Iterable[str]) -> Action:
        """An action that shows no text."""
        return Action(kind, self.paths(written))

    def write(self, written: str, text: str | None, *, exists: bool = False) -> Action:
        action = self.touch("edit" if exists or self.knows(written) else "create", [written])
        for path in action.paths if text is not None else ():
            old = None if path in self._outdated else self._texts.get(path)
            counts = _counts("" if action.kind == "create" else old, text)
            action.edits.append(Edit(path, "write", old, text, *counts))
        return action

    def change(
        self,
        written: str,
        pairs: Iterable[tuple[str | None, str]],
        form: str,
        *,
        is_exact: bool = True,
    ) -> Action:
        """Each pair is the old text, if it is known, and the new.

        Unless `is_exact`, a pair may fit many places or none, and lines cannot be counted.
        """
        action = self.touch("edit", [written])
        for path in action.paths:
            for old, new in pairs:
                counts = _counts("" if form == "insert" else old, new if is_exact else None)
                action.edits.append(Edit(path, form, old, new, *counts))
        return action

    def apply(self, diff: FileDiff) -> Action:
        if diff.change == "create":
            return self.write(diff.path, "".join(new for _, new in diff.hunks))
        if diff.change == "delete":
            return self.touch("delete", [diff.path])
        return self.change(diff.path, diff.hunks, "replace")

    def record(self, action: Action) -> None:
        """Takes note of an action that did not fail."""
        for path in action.paths:
            if action.kind == "delete":
                self._texts.pop(path, None)
            elif action.kind in ("create", "vcs"):
                self._texts[path] = None
            elif action.kind in ("read", "search", "edit"):
                self._texts.setdefault(path, None)
        if action.kind == "edit" and not action.edits:
            self._outdated.update(action.paths)
        for edit in action.edits:
            text = self._texts.get(edit.path)
            if edit.form == "write":
                text = edit.new_text
                self._outdated.discard(edit.path)
            elif edit.added is None or edit.form == "insert":
                self._outdated.add(edit.path)
            if text is not None and edit.form == "insert":
                text += edit.new_text or ""
            elif text is not None and edit.old_text:
                text = text.replace(edit.old_text, edit.new_text or "", 1)
            self._texts[edit.path] = text if len(text or "") <= MAX_CHARACTERS else None


def _tidy(path: str) -> str:
    return posixpath.normpath(path.strip().replace("\\", "/"))


def _counts(old: str | None, new: str | None) -> tuple[int | None, int | None]:
    """Lines added and removed."""
    if old is None or new is None:
        return None, None
    before, after = old.splitlines(), new.splitlines()
    if min(len(before), len(after)) > _MOST_LINES_COMPARED:
        return None, None
    kept = LCSseq.similarity(before, after)
    return len(after) - kept, len(before) - kept

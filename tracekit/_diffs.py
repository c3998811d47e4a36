"""Reads patches: unified diffs, and the `*** Begin Patch` format of OpenAI's models."""

import re
from dataclasses import dataclass, field

_GIT_HEADER = re.compile(r'diff --git "?\w/.*? ("?\w/.*)|diff --git \S+ (\S+)$')
_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_FILE_OPERATION = re.compile(r"\*\*\* (Add|Update|Delete) File: (.+)")
_CHANGES = {"Add": "create", "Update": "edit", "Delete": "delete"}


@dataclass
class FileDiff:
    path: str
    change: str = "edit"
    lines: list[str] = field(default_factory=list)
    # The lines of each hunk, with their signs.
    bodies: list[list[str]] = field(default_factory=list)

    @property
    def hunks(self) -> list[tuple[str, str]]:
        """The text before and after, with its context."""
        return [(_side(body, "+"), _side(body, "-")) for body in self.bodies if body]

    def count(self, sign: str) -> int | None:
        if not self.bodies and any(each.startswith(("Binary", "GIT bin")) for each in self.lines):
            return None
        return sum(line.startswith(sign) for body in self.bodies for line in body)


def file_diffs(patch: str) -> list[FileDiff]:
    files: list[FileDiff] = []
    lines = patch.replace("\r\n", "\n").rstrip("\n").split("\n")
    # Lines of the old and new file that the hunk has yet to show. A removed line can look like a
    # header, but models miscount, so a header that is followed by a hunk is always one.
    left, is_counted, has_names = 0, False, False
    for at, line in enumerate(lines):
        after = [*lines[at + 1 : at + 3], "", ""]
        names_file = line.startswith("--- ") and after[0].startswith("+++ ")
        if header := _GIT_HEADER.match(line[:2000]):
            files.append(FileDiff(_path(header[1]) if header[1] else header[2]))
            left, is_counted, has_names = 0, True, False
        elif operation := _FILE_OPERATION.match(line):
            files.append(FileDiff(operation[2].strip(), _CHANGES[operation[1]], bodies=[[]]))
            is_counted = False
        elif names_file and (left <= 0 or after[1].startswith("@@")):
            if has_names or not files or files[-1].bodies:
                files.append(FileDiff(""))
            old, new = _path(line[4:]), _path(after[0][4:])
            files[-1].path = old if new == "/dev/null" else new
            files[-1].change = {old: "create", new: "delete"}.get("/dev/null", "edit")
            left, is_counted, has_names = 0, True, True
        elif not files:
            continue
        elif line.startswith("@@"):
            files[-1].bodies.append([])
            sizes = _HUNK.match(line)
            left = int(sizes[1] or 1) + int(sizes[2] or 1) if sizes else 0
        elif not files[-1].bodies:
            if line.startswith(("new file", "deleted file")):
                files[-1].change = "create" if line.startswith("new") else "delete"
        elif line[:1] in ("+", "-", " ", "") and (left > 0 or not is_counted or line.strip("- ")):
            files[-1].bodies[-1].append(line or " ")
            left -= 1 if line.startswith(("+", "-")) else 2
        files[-1].lines.append(line)
    return files


def _path(written: str) -> str:
    path = written.partition("\t")[0].strip()
    if path.startswith('"'):
        # Git writes the bytes of other scripts in octal.
        escaped = path.strip('"').encode()
        path = re.sub(rb"\\([0-3][0-7]{2})", lambda byte: bytes([int(byte[1], 8)]), escaped).decode(
            errors="replace"
        )
    return re.sub(r"^[ab]/", "", path).removeprefix("./")


def _side(body: list[str], other_sign: str) -> str:
    return "".join(f"{line[1:]}\n" for line in body if line[0] != other_sign)

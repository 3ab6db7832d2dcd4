"""The syntax of exclusion patterns, and of files that list them.

- `name` or `a/b` matches at any depth. `*`, `?` and `[abc]` stay within one name, `**` spans
  folders, and a backslash makes the next character literal.
- A leading `/` anchors a pattern at the root of the disk and at the top of each source, so both
  absolute paths and lists written for rsync work. `./` anchors it at the sources alone.
- `~`, `$HOME`, `$XDG_CACHE_HOME` and `$XDG_DATA_HOME` may start a pattern.
- A trailing `/` matches folders only.
- Borg's prefixes `fm:`, `sh:`, `re:`, `pp:` and `pf:` keep their meaning.
"""

import re

from app.domain.borg_rules import BORG_STYLES, MAX_PATTERN_LENGTH
from app.domain.errors import HaypileError, Reason
from app.domain.plan import MAX_EXCLUSIONS

MAX_EXCLUDE_FILE_BYTES = 1_000_000

_PASTED = re.compile(r"(?:-\s+|--exclude[=\s]\s*)?(['\"])(.*)\1,?|(?:-\s+|--exclude[=\s]\s*)(.*)")
_BORG_COMMAND = re.compile(rf"R +/.*|P +({'|'.join(BORG_STYLES)})")
_STYLE = re.compile(r"([a-z]{2}):(.*)", re.DOTALL)
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[!?\]?[^\]]*\]")


def split_style(pattern: str) -> tuple[str, str]:
    styled = _STYLE.fullmatch(pattern)
    return (styled[1], styled[2]) if styled else ("", pattern)


def check_pattern(text: str) -> str:
    """Validates a pattern, and returns it in the form that is stored."""
    pattern = text.strip()
    if not pattern:
        raise HaypileError(Reason.PATTERN_EMPTY)
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise HaypileError(Reason.PATTERN_MALFORMED, subject=pattern[:60], detail="too long")
    if pattern.startswith("! "):  # Borg's, which excludes. Git's "!name" includes.
        raise HaypileError(Reason.PATTERN_FOR_BORG, subject=pattern)
    if pattern.startswith(("+ ", "!")):
        raise HaypileError(Reason.PATTERN_INCLUDES, subject=pattern)
    if pasted := _PASTED.fullmatch(pattern):
        raise HaypileError(
            Reason.PATTERN_PASTED, subject=pattern, detail=pasted[2] or pasted[3] or ""
        )
    if fault := _fault(*split_style(pattern)):
        raise HaypileError(Reason.PATTERN_MALFORMED, subject=pattern, detail=fault)
    return pattern


def _fault(style: str, body: str) -> str | None:
    if style and style not in BORG_STYLES:
        return f"unknown style {style}:"
    if re.search(r"[\x00\r\n]", body):
        return "it holds a line break or a NUL"
    if style == "re":
        try:
            return "it matches everything" if re.compile(body).search("") else None
        except (re.error, OverflowError, RecursionError) as error:
            return str(error)
    if body == "." or not body.removeprefix("./").strip("*/"):
        return "it matches everything"
    if ".." in body.split("/"):
        return "it holds '..'"
    if style not in ("pp", "pf") and "[" in _ESCAPE_OR_CLASS.sub("", body):
        return "a '[' is not closed"
    return None


def parse_exclude_file(data: bytes, path: bytes) -> list[str]:
    """One pattern a line, in UTF-8. Blank lines, comments and rsync's `- ` prefix are ignored."""
    if len(data) > MAX_EXCLUDE_FILE_BYTES:
        raise HaypileError(Reason.FILE_TOO_LARGE, path, str(MAX_EXCLUDE_FILE_BYTES))
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise HaypileError(Reason.FILE_ENCODING, path, detail=str(error)) from None
    if "\0" in text:
        raise HaypileError(Reason.FILE_ENCODING, path, detail="NUL bytes, as in UTF-16")
    # Not splitlines(), which also splits at characters that a name may hold.
    lines = (line.strip() for line in re.split("[\r\n]", text))
    patterns: dict[str, None] = {}
    for line in lines:
        if line and not line.startswith(("#", ";")):
            if _BORG_COMMAND.fullmatch(line):
                raise HaypileError(Reason.PATTERN_FOR_BORG, path, line)
            try:
                patterns[check_pattern(line.removeprefix("- "))] = None
            except HaypileError as error:
                raise HaypileError(error.reason, path, line, error.problem.detail) from None
    if len(patterns) > MAX_EXCLUSIONS:
        raise HaypileError(Reason.TOO_MANY_EXCLUSIONS, path)
    return list(patterns)

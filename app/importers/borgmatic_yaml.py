"""borgmatic's dialect of YAML: includes, deep merging, and values that stay text.

The library only parses. Its own values would follow YAML 1.1, where the password 0123 is a
number, and would let a few aliases stand for gigabytes.
"""

import os
import re

import yaml

from app.domain.errors import HaypileError, Reason
from app.domain.paths import to_path
from app.importers.files import bad_syntax, damaged, read_text

MAX_BYTES = 500_000
_MAX_INCLUDES = 50
_MAX_DEPTH = 40
_MAX_VALUES = 50_000
_MAX_CHARACTERS = 4_000_000
_STANDARD = "tag:yaml.org,2002:"
# Never the library's own message, which quotes the line: that may hold a password.
_CAUSES = {
    "alias": "a value that starts with * needs quotes",
    "alphabetic or numeric": "a value that starts with * or & needs quotes",
    "mapping values": "the indentation is wrong, or a value with a colon needs quotes",
    "escape": "a backslash needs single quotes",
    "cannot start any token": "a value that starts with @, % or ` needs quotes",
    "expected ','": "a bracket is not closed, or a comma is missing",
    "another document": "a second document",
}
_OTHER = "the indentation is wrong, or a quote is missing"


class _Omitted(str):
    """A value tagged `!omit`, which removes the same value from an included list."""

    __slots__ = ()


class Loader:
    """Reads one configuration and its includes, within shared limits on size and depth."""

    def __init__(self, path: bytes):
        self._path = path
        self._bytes = self._includes = self._values = self._characters = 0

    def load(self) -> object:
        return self._file(self._path, 0)

    def read(self, path: bytes) -> str:
        text = read_text(path, MAX_BYTES)
        self._bytes += len(text)
        self._includes += 1
        self._require(self._bytes <= 2 * MAX_BYTES and self._includes <= _MAX_INCLUDES)
        return text

    def count_text(self, text: str) -> str:
        self._characters += len(text)
        self._require(self._characters <= _MAX_CHARACTERS)
        return text

    def _require(self, within_limits: bool) -> None:
        if not within_limits:
            raise HaypileError(Reason.IMPORT_TOO_COMPLEX, self._path)

    def _file(self, path: bytes, depth: int) -> object:
        text = self.read(path)
        try:
            node = yaml.compose(text, yaml.SafeLoader)
        except RecursionError:
            raise HaypileError(Reason.IMPORT_TOO_COMPLEX, self._path) from None
        except yaml.YAMLError as error:
            if not depth and not re.search("(repositories|source_directories):", text):
                raise HaypileError(Reason.IMPORT_FOREIGN, path) from None
            raise _refusal(error, text, path) from None
        return node and self._value(node, path, depth)

    def _value(self, node: yaml.Node, path: bytes, depth: int) -> object:
        self._values += 1
        self._require(depth <= _MAX_DEPTH and self._values <= _MAX_VALUES)
        if node.tag == "!include":
            return self._included(node, path, depth + 1)
        if node.tag not in ("!retain", "!omit") and not node.tag.startswith(_STANDARD):
            raise bad_syntax(
                path, node.start_mark.line + 1, "a value that starts with ! needs quotes"
            )
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, path, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path, depth + 1)
        if node.tag == _STANDARD + "null":
            return None
        return (_Omitted if node.tag == "!omit" else str)(self.count_text(node.value))

    def _included(self, node: yaml.Node, path: bytes, depth: int) -> object:
        def one(name: yaml.Node) -> object:
            if not isinstance(name, yaml.ScalarNode) or not name.value.isprintable():
                raise bad_syntax(path, name.start_mark.line + 1, "!include should name a file")
            named = os.path.expanduser(to_path(name.value))
            return self._file(os.path.join(os.path.dirname(path), named), depth)

        return list(map(one, node.value)) if isinstance(node, yaml.SequenceNode) else one(node)

    def _mapping(self, node: yaml.MappingNode, path: bytes, depth: int) -> dict[str, object]:
        merged: dict[str, object] = {}
        for key, value in sorted(node.value, key=lambda pair: pair[0].value != "<<"):
            if not isinstance(key, yaml.ScalarNode):
                raise bad_syntax(
                    path, key.start_mark.line + 1, "a value that starts with { needs quotes"
                )
            given = self._value(value, path, depth)
            if key.value == "<<":
                others = given if isinstance(given, list) else [given]
                # Of several files the last one wins, and of several aliases the first.
                for other in others if value.tag == "!include" else others[::-1]:
                    if isinstance(other, dict):
                        _merge(merged, other)
            elif value.tag == "!retain":
                merged[key.value] = given
            else:
                _merge(merged, {self.count_text(key.value): given})
        return merged


def _refusal(error: yaml.YAMLError, text: str, path: bytes) -> HaypileError:
    if not (isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark)):
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        return bad_syntax(path, line, "a control character")
    if not text[mark.index :].strip():
        opened = error.context_mark or mark
        return damaged(path, f"a quote or bracket in line {opened.line + 1} is not closed")
    if text[mark.index] == "\t":
        return bad_syntax(path, mark.line + 1, "a tab, where YAML allows only spaces")
    if (error.problem or "").endswith("':'") and error.context_mark:
        return bad_syntax(path, error.context_mark.line + 1, "a name without its colon")
    cause = next((words for part, words in _CAUSES.items() if part in str(error.problem)), _OTHER)
    return bad_syntax(path, mark.line + 1, cause)


def _merge(into: dict[str, object], other: dict[str, object]) -> None:
    for key, new in other.items():
        old = into.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            _merge(old, new)
        elif isinstance(new, list):
            omitted = {item for item in new if isinstance(item, _Omitted)}
            both = [*old, *new] if isinstance(old, list) else new
            into[key] = [item for item in both if not (isinstance(item, str) and item in omitted)]
        elif new is not None or key not in into:
            into[key] = new

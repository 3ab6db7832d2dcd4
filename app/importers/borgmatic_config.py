"""A borgmatic configuration in today's flat form, with its constants and variables filled in."""

import os
import re
import shlex

from app.domain.errors import HaypileError, Reason
from app.importers.borgmatic_yaml import Loader
from app.importers.fields import Fields

_SECTIONS = ("location", "storage", "retention", "consistency", "output", "hooks")
_SIGNS = {"repositories", "source_directories", "patterns", "patterns_from"}
_CONSTANT = re.compile(r"\\\{(\w+)\\\}|\{(\w+)\}")
_VARIABLE = re.compile(r"(\\)?(\$\{(\w+)(?::?-([^}]{1,4096}))?\})")
_HOOK = re.compile("before_.*|after_.*|on_error|run")
_NEED_THEIR_VARIABLES = {
    *_SIGNS,
    "working_directory",
    "exclude_patterns",
    "exclude_from",
    "exclude_if_present",
}


def load(loader: Loader, path: bytes) -> Fields:
    data = loader.load()
    flat = dict(data) if isinstance(data, dict) else {}
    for section in _SECTIONS:
        if isinstance(inner := flat.pop(section, None), dict):
            flat |= {
                key: value for key, value in inner.items() if value is not None or key not in flat
            }
    if _SIGNS.isdisjoint(flat):
        raise HaypileError(Reason.IMPORT_FOREIGN, path)
    given = flat.pop("constants", None)
    constants = {k: v for k, v in given.items() if v} if isinstance(given, dict) else {}
    filler = _Filler(loader, path, constants)
    return Fields({key: filler.fill(value, key, key) for key, value in flat.items()}, path)


class _Filler:
    def __init__(self, loader: Loader, path: bytes, constants: dict[str, object]):
        self._count_text = loader.count_text
        self._path = path
        self._constants = constants

    def fill(self, value: object, option: str, key: str) -> object:
        if isinstance(value, list):
            return [self.fill(item, option, key) for item in value]
        if isinstance(value, dict):
            return {name: self.fill(item, option, name) for name, item in value.items()}
        if not isinstance(value, str):
            return value
        if _HOOK.fullmatch(key):
            # The shell fills in variables itself. Their values, often secret, are never stored.
            return _CONSTANT.sub(lambda match: self._constant(match, in_shell=True), value)
        try:
            return _VARIABLE.sub(self._variable, _CONSTANT.sub(self._constant, value))
        except KeyError as missing:
            is_for_a_dump = option.endswith("_databases") and "restore" not in key
            if option in _NEED_THEIR_VARIABLES or is_for_a_dump:
                raise HaypileError(Reason.IMPORT_VARIABLE, self._path, missing.args[0]) from None
            return None if option == "encryption_passphrase" else value

    def _constant(self, match: re.Match[str], in_shell: bool = False) -> str:
        if match[1]:
            return match[0] if in_shell else f"{{{match[1]}}}"
        value = self._constants.get(match[2])
        if not isinstance(value, str):
            return match[0]
        return self._count_text(shlex.quote(value) if in_shell else value)

    def _variable(self, match: re.Match[str]) -> str:
        escaped, whole, name, default = match.groups()
        if escaped:
            return whole
        return self._count_text(os.environ.get(name, default) if default else os.environ[name])

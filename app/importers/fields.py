"""Typed access to untrusted settings. A field that is blank or null counts as missing."""

import re

from app.domain.errors import HaypileError
from app.importers.files import damaged

_FLAGS = {"true": True, "yes": True, "on": True, "1": True}
_FLAGS |= {"false": False, "no": False, "off": False, "0": False}
IN_NO_FILE_NAME = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")


def is_blank(value: object) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


class Fields:
    def __init__(self, data: object, path: bytes, name: str = ""):
        self.path = path
        if not (is_blank(data) or isinstance(data, dict)):
            raise self.wrong(name, "a group of settings")
        given = data if isinstance(data, dict) else {}
        self._data = {str(key): value for key, value in given.items() if not is_blank(value)}
        self._names = set(map(str, given))
        self._asked: set[str] = set()

    def __contains__(self, key: str) -> bool:
        return key in self._data

    def mentions(self, key: str) -> bool:
        """Whether the field is there, even if it is blank."""
        return key in self._names

    def raw(self, key: str) -> object:
        self._asked.add(key)
        return self._data.get(key)

    def unread(self) -> list[str]:
        """The fields that have a value and were never read."""
        return [key for key in self._data if key not in self._asked]

    def text(self, key: str, default: str = "") -> str:
        return self.as_text(key, self.raw(key)) or default

    def number(self, key: str, default: int = 0) -> int:
        text = str(self.raw(key)).strip().removesuffix(".0") if key in self else ""
        if text and not re.fullmatch(r"[-+]?[0-9]{1,18}", text):
            raise self.wrong(key, "a whole number")
        return int(text) if text else default

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.raw(key)
        if value is None or isinstance(value, bool):
            return default if value is None else value
        flag = _FLAGS.get(self.text(key).strip().lower())
        if flag is None:
            raise self.wrong(key, "true or false")
        return flag

    def items(self, key: str) -> list[object]:
        value = self.raw(key)
        return value if isinstance(value, list) else [] if value is None else [value]

    def texts(self, key: str) -> list[str]:
        return [self.as_text(key, item) for item in self.items(key) if not is_blank(item)]

    def group(self, key: str) -> "Fields":
        return Fields(self.raw(key), self.path, key)

    def groups(self, key: str) -> list["Fields"]:
        return [Fields(item, self.path, key) for item in self.items(key) if not is_blank(item)]

    def as_text(self, key: str, value: object) -> str:
        if value is None:
            return ""
        if type(value) not in (str, int) or IN_NO_FILE_NAME.search(str(value)):
            raise self.wrong(key, "text")
        return str(value)

    def wrong(self, key: str, expected: str) -> HaypileError:
        return damaged(self.path, f"{key or 'each entry'} should be {expected}")

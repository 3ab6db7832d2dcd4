"""A zip file of XML parts, read as a stream so that a long document can be left early."""

import posixpath
from collections.abc import Iterator
from enum import Enum, auto
from io import BytesIO
from typing import NamedTuple, NoReturn
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from app.domain.decoded import MAX_UNPACKED, Refusal, UndecodableError

_BLOCK = 1 << 16
_MAX_DEPTH = 500
_MAX_RATIO, _HARMLESS_SIZE = 300, 1_000_000
"""Real XML shrinks to a hundredth at best, and a bomb to a thousandth."""


class Kind(Enum):
    START = auto()
    END = auto()
    TEXT = auto()


class Event(NamedTuple):
    kind: Kind
    value: str
    """The text, or the element's name without its prefix."""
    attributes: dict[str, str]

    def get(self, name: str, default: str = "") -> str:
        found = (value for key, value in self.attributes.items() if _local(key) == name)
        return next(found, default)


class Package:
    def __init__(self, data: bytes):
        self._zip = ZipFile(BytesIO(data))
        self._unpacked = 0
        self.names = frozenset(self._zip.namelist())

    def events(self, part: str, without: tuple[str, ...] = ()) -> Iterator[Event]:
        """Leaves out the elements named in `without`, with all that they hold."""
        depth = left_out_at = 0
        for event in self._parse(part):
            if event.kind is Kind.START:
                depth += 1
                if depth > _MAX_DEPTH:
                    _refuse()
                if not left_out_at and event.value in without:
                    left_out_at = depth
            if not left_out_at:
                yield event
            if event.kind is Kind.END:
                depth -= 1
                if depth < left_out_at:
                    left_out_at = 0

    def elements(self, part: str, name: str) -> Iterator[Event]:
        return (one for one in self.events(part) if one.kind is Kind.START and one.value == name)

    def linked(self, part: str, name: str) -> Iterator[tuple[Event, str]]:
        """Each element of that name, with the part that it refers to."""
        folder, file = posixpath.split(part)
        targets = {
            link.get("Id"): posixpath.normpath(posixpath.join("/", folder, link.get("Target")))[1:]
            for link in self.elements(f"{folder}/_rels/{file}.rels", "Relationship")
        }
        for element in self.elements(part, name):
            for key, value in element.attributes.items():
                if key.endswith(":id") and value in targets:
                    yield element, targets[value]

    def _parse(self, part: str) -> Iterator[Event]:
        # zipfile stops at the stated size, and only these two methods unpack block by block.
        info = self._zip.getinfo(part)
        self._unpacked += info.file_size
        is_bomb = info.file_size > max(_HARMLESS_SIZE, _MAX_RATIO * info.compress_size)
        if is_bomb or self._unpacked > MAX_UNPACKED:
            _refuse()
        if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise UndecodableError(Refusal.UNKNOWN_FORMAT)
        found: list[Event] = []
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = lambda name, attributes: found.append(
            Event(Kind.START, _local(name), attributes)
        )
        parser.EndElementHandler = lambda name: found.append(Event(Kind.END, _local(name), {}))
        parser.CharacterDataHandler = lambda text: found.append(Event(Kind.TEXT, text, {}))
        # No office program declares entities. A bomb does, and so does a file that reads others.
        parser.EntityDeclHandler = _refuse
        with self._zip.open(info) as file:
            while block := file.read(_BLOCK):
                parser.Parse(block)
                yield from found
                found.clear()
        parser.Parse(b"", True)
        yield from found


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _refuse(*_: object) -> NoReturn:
    raise UndecodableError(Refusal.TOO_LARGE)

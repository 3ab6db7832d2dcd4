"""Asking a decoder. A file may have taken it over, so nothing in its answers is trusted."""

import json
import struct
import threading
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from app.decoder.messages import LONGEST_THUMBNAIL, Fields
from app.decoder.process import DecoderProcess
from app.domain.decoded import (
    MAX_BYTES,
    MAX_LINE,
    MAX_ROWS,
    MAX_SECONDS,
    Differences,
    Line,
    Picture,
    Refusal,
    Row,
    Text,
    Thumbnail,
    UndecodableError,
)

T = TypeVar("T")

_MAX_NUMBER = 1 << 30
_MAX_DIFFERENCES = 8_000_000
_JPEG_HEADERS = 1_000
_JPEG_FRAME, _JPEG_BEFORE_FRAME = 0xFFC0, (0xFFE0, 0xFFDB)


class Decoder:
    """One process for many requests, one at a time. After a failure, the next starts another.

    A request blocks. It raises UndecodableError, or OSError if no process can be started.
    """

    def __init__(self, seconds: float = MAX_SECONDS):
        self._seconds = seconds
        self._process: DecoderProcess | None = None
        self._turn = threading.Lock()

    def thumbnail(self, data: bytes, side: int) -> Thumbnail:
        """Its shorter edge is at most `side`."""
        most = _JPEG_HEADERS + 3 * LONGEST_THUMBNAIL * side * side
        return self._ask({"want": "thumbnail", "side": side}, data, most, partial(_thumbnail, side))

    def picture(self, data: bytes, box: tuple[int, int]) -> Picture:
        """Reduced to fit the box, and never enlarged."""
        return self._ask({"want": "picture", "box": box}, data, 3 * box[0] * box[1], _picture)

    def page(self, pdf: bytes, number: int, box: tuple[int, int]) -> Picture:
        """Fitted to the box. Pages count from 0, and a number past the end gives the last."""
        request = {"want": "page", "number": number, "box": box}
        return self._ask(request, pdf, 3 * box[0] * box[1], _picture)

    def text(self, data: bytes, limit: int, is_office: bool = False) -> Text:
        """The first characters of a text file or an office document."""
        request = {"want": "text", "limit": limit, "office": is_office}
        return self._ask(request, data, 4 * limit, _text)

    def differences(self, old: bytes, new: bytes, is_office: bool = False) -> Differences:
        """Between two text files or two office documents."""
        request = {"want": "differences", "split": len(old), "office": is_office}
        return self._ask(request, old + new, _MAX_DIFFERENCES, _differences)

    def start(self) -> int:
        """Lets the process load its code while the first file is being read. Returns its id."""
        with self._turn:
            return self._running().pid

    def abort(self) -> None:
        """From any thread, and without waiting: fails the request that is under way."""
        if process := self._process:
            process.kill()

    def close(self) -> None:
        self.abort()
        with self._turn:
            self._end()

    def _running(self) -> DecoderProcess:
        if not self._process or not self._process.is_alive:
            self._end()
            self._process = DecoderProcess()
        return self._process

    def _end(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()

    def _ask(
        self, request: Fields, data: bytes, max_body: int, check: Callable[[Fields, bytes], T]
    ) -> T:
        if len(data) > MAX_BYTES:
            raise UndecodableError(Refusal.TOO_LARGE)
        with self._turn:
            process = self._running()
            try:
                fields, body = process.exchange(request, data, max_body, self._seconds)
                if "refusal" not in fields:
                    return check(fields, body)
                why = Refusal(fields["refusal"])
            except TimeoutError:
                why = Refusal.TOO_SLOW
            except (OSError, ValueError, TypeError, LookupError, RecursionError, struct.error):
                why = Refusal.CRASHED
            if why in (Refusal.TOO_SLOW, Refusal.CRASHED, Refusal.TOO_LARGE):
                self._end()
        raise UndecodableError(why)


def _thumbnail(side: int, fields: Fields, jpeg: bytes) -> Thumbnail:
    size = _jpeg_size(jpeg)
    if min(size) > side or max(size) > LONGEST_THUMBNAIL * side:
        raise ValueError("The thumbnail is too large")
    width, height = map(_number, fields["original"])
    return Thumbnail(jpeg, width, height, _time(fields["taken"]))


def _picture(fields: Fields, rgb: bytes) -> Picture:
    width, height = map(_number, fields["size"])
    if len(rgb) != 3 * width * height:
        raise ValueError("The pixels do not fill the picture")
    return Picture(
        rgb,
        (width, height),
        bool(fields["reduced"]),
        _time(fields.get("taken", "")),
        bool(fields.get("cut_short")),
        _number(fields.get("pages", 1)),
    )


def _text(fields: Fields, body: bytes) -> Text:
    text = body.decode()
    if max(map(len, text.split("\n"))) > MAX_LINE:
        raise ValueError("A line is too long")
    return Text(text, bool(fields["cut_short"]), bool(fields["garbled"]))


def _differences(fields: Fields, body: bytes) -> Differences:
    listed = json.loads(body)
    if len(listed) > MAX_ROWS:
        raise ValueError("Too many rows")
    rows = (
        Row(_line(old), _line(new), bool(is_changed), _number(skipped, lowest=0))
        for old, new, is_changed, skipped in listed
    )
    return Differences(tuple(rows), bool(fields["cut_short"]))


def _line(listed: Any) -> Line | None:
    if listed is None:
        return None
    number, parts = listed
    line = Line(_number(number, lowest=0), tuple(parts))
    line.text.encode()  # Fails for anything but valid text.
    if max(len(line.text), len(parts)) > MAX_LINE:
        raise ValueError("A line is too long")
    return line


def _jpeg_size(jpeg: bytes) -> tuple[int, int]:
    """Accepts only the plain kind of JPEG that the decoder writes."""
    at = 2
    while (segment := struct.unpack_from("!HH", jpeg, at))[0] in _JPEG_BEFORE_FRAME:
        at += 2 + segment[1]
    if not jpeg.startswith(b"\xff\xd8") or segment[0] != _JPEG_FRAME:
        raise ValueError("Not a baseline JPEG")
    height, width = struct.unpack_from("!HH", jpeg, at + 5)
    return _number(width), _number(height)


def _number(value: Any, lowest: int = 1) -> int:
    if type(value) is not int or not lowest <= value < _MAX_NUMBER:
        raise ValueError("Not a size")
    return value


def _time(text: str) -> datetime | None:
    """A camera whose clock was never set writes zeros or blanks."""
    try:
        taken = datetime.strptime(text, "%Y:%m:%d %H:%M:%S").astimezone()
    except (ValueError, OverflowError):
        return None
    return taken if 1800 < taken.year < 9000 else None

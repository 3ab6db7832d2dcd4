"""Results go to standard output and messages to standard error, in any encoding."""

import codecs
import errno
import io
import json
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice, repeat, zip_longest
from typing import TextIO, TypeVar

T = TypeVar("T")

_ROWS_AT_ONCE = 10_000
_PLAIN_TYPOGRAPHY = str.maketrans(
    dict(zip("“”‘’–—·\xa0\u202f", "\"\"''---  ", strict=True)) | {"…": "..."}
)


def prepare() -> None:
    codecs.register_error("haypile-plain", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="haypile-plain")


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    plain = error.object[error.start : error.end].translate(_PLAIN_TYPOGRAPHY)
    return plain.encode("ascii", "backslashreplace").decode(), error.end


def shows_progress() -> bool:
    return os.isatty(2)


def can_ask() -> bool:
    return os.isatty(0) and os.isatty(2)


def result(line: str) -> None:
    with _writing(sys.stdout):
        print(line)


def message(line: str) -> None:
    flush()
    with _writing(sys.stderr):
        if sys.stderr:
            print(line, file=sys.stderr)


def flush() -> None:
    with _writing(sys.stdout):
        print(end="", flush=True)


def table(rows: Iterable[Sequence[str]], right_aligned: Sequence[int] = ()) -> None:
    """The last column is never padded or cut, so a file's name belongs there.

    A very long table is printed in parts, and its columns widen where they must.
    """
    widths: list[int] = []
    for lines in _in_parts(rows):
        *columns, lasts = zip(*lines, strict=True)
        needed = (max(map(len, column)) for column in columns)
        widths = [max(pair) for pair in zip_longest(needed, widths, fillvalue=0)]
        padded = [
            map(str.rjust if index in right_aligned else str.ljust, column, repeat(widths[index]))
            for index, column in enumerate(columns)
            if widths[index]
        ]
        whole = zip(map("  ".join, zip(*padded, lasts, strict=True)), lasts, strict=True)
        result("\n".join([line if last else line.rstrip() for line, last in whole]))


def json_array(objects: Iterable[Mapping[str, object]]) -> None:
    """Pure ASCII, with an object on each line."""
    parts = (",\n ".join(map(json.dumps, part)) for part in _in_parts(objects))
    text = "[" + next(parts, "")
    for part in parts:
        result(text + ",")
        text = " " + part
    result(text + "]")


def _in_parts(values: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(values)
    return iter(lambda: list(islice(rest, _ROWS_AT_ONCE)), [])


@contextmanager
def _writing(stream: TextIO) -> Iterator[None]:
    """Ignores a closed pipe or terminal, which must change neither the work nor the exit code."""
    try:
        yield
    except OSError as error:
        # A terminal that has hung up gives EIO, and so does a failing disk.
        is_file = stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if stream is sys.stdout and (is_file or error.errno not in (errno.EPIPE, errno.EIO)):
            raise

"""Text files and office documents, as lines that are safe to lay out."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from app.decoder import line_diff
from app.decoder.messages import Fields
from app.domain.decoded import MAX_COMPARED, MAX_LINE, MAX_ROWS, Line, Refusal, UndecodableError

_LINE_END = re.compile("\r\n?|\n")
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_CHARACTERS_PER_LINE = 20
"""A short line counts as this many, since each line costs the window time and memory."""
_MAX_SHOWN_CHARACTERS = 600_000


def text(data: bytes, limit: int, is_office: bool) -> tuple[Fields, bytes]:
    kept, room, is_cut_short = [], limit, False
    for line in _broken(_lines(data, is_office)):
        room -= max(len(line) + 1, _CHARACTERS_PER_LINE)
        if is_cut_short := room < 0:
            break
        kept.append(line)
    found = "\n".join(kept).rstrip("\n")
    fields = {"cut_short": is_cut_short, "garbled": "�" in found}
    return fields, _printable(found).encode()


def differences(old: bytes, new: bytes, is_office: bool) -> tuple[Fields, bytes]:
    rows = line_diff.rows(_all_lines(old, is_office), _all_lines(new, is_office))
    listed, room = [], _MAX_SHOWN_CHARACTERS
    for row in islice(rows, MAX_ROWS):
        sides = [line and _listed(line, is_office) for line in (row.old, row.new)]
        listed.append([*sides, row.is_changed, row.skipped])
        room -= sum(len(line.text) for line in (row.old, row.new) if line)
        if room < 0:
            break
    is_cut_short = any(row.is_changed for row in rows)
    return {"cut_short": is_cut_short}, json.dumps(listed, ensure_ascii=False).encode()


def _lines(data: bytes, is_office: bool) -> Iterable[str]:
    if is_office and data:
        from app.decoder.office.lines import lines

        return lines(data)
    # Despite its home, it knows nothing of JSON: it tells UTF-8, 16 and 32 apart.
    decoded = data.decode(json.detect_encoding(data), "replace")
    if "\0" in decoded:
        raise UndecodableError(Refusal.UNKNOWN_FORMAT)
    found = _LINE_END.split(decoded)
    return found if found[-1] else found[:-1]


def _all_lines(data: bytes, is_office: bool) -> list[str]:
    found, room = [], MAX_COMPARED + 1
    for line in _lines(data, is_office):
        if (room := room - len(line) - 1) < 0:
            raise UndecodableError(Refusal.TOO_LARGE)
        if line or not is_office:
            found.append(line)
    return found


def _broken(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        start = 0
        while len(line) - start > MAX_LINE:
            end = line.rfind(" ", start + MAX_LINE // 2, start + MAX_LINE) + 1 or start + MAX_LINE
            yield line[start:end]
            start = end
        yield line[start:]


def _listed(line: Line, is_office: bool) -> list[object]:
    return [0 if is_office else line.number, [_printable(part) for part in line.parts]]


def _printable(found: str) -> str:
    return _UNPRINTABLE.sub("�", found.replace("\f", ""))

"""Paragraphs and tables, which all formats but Excel's lay out alike, under different names."""

from collections.abc import Iterable, Iterator
from itertools import repeat

from app.decoder.office.package import Event, Kind

MAX_COLUMNS = 1_000
_MAX_REPEATS = 1_000
_PARAGRAPHS = ("p", "h")
_ROWS = ("table-row", "tr")
_CELLS = ("table-cell", "covered-table-cell", "tc")
_CHARACTERS = {"tab": "\t", "line-break": "\n", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def paragraphs(events: Iterable[Event], text_in: str = "") -> Iterator[str]:
    """A line for each row of a table. Paragraphs and tables are followed by an empty one.

    With `text_in`, only the text of elements with that name counts.
    """
    opened: list[tuple[Event, list[str]]] = []
    """The paragraphs, rows and cells around this point, each with its pieces so far."""
    inside = ""
    for event in events:
        name = event.value
        if event.kind is Kind.TEXT:
            if opened and opened[-1][0].value in _PARAGRAPHS and text_in in ("", inside):
                opened[-1][1].append(event.value)
        elif event.kind is Kind.START:
            inside = name
            if name in (*_PARAGRAPHS, *_ROWS, *_CELLS):
                opened.append((event, []))
            elif opened and opened[-1][0].value in _PARAGRAPHS:
                opened[-1][1].append(_character(event))
            elif not opened and name == "table" and event.get("name"):
                yield event.get("name")
        else:
            inside = ""
            if opened and name == opened[-1][0].value:
                yield from _close(opened)
            elif not opened and name in ("table", "tbl"):
                yield ""


def _close(opened: list[tuple[Event, list[str]]]) -> Iterator[str]:
    element, pieces = opened.pop()
    if element.value in _CELLS:
        cell = " ".join(" ".join(pieces).split())
        cells = opened[-1][1]
        cells += [cell] * min(_count(element, "number-columns-repeated"), MAX_COLUMNS - len(cells))
        return
    is_row = element.value in _ROWS
    line = ("\t" if is_row else "").join(pieces).rstrip()
    if line and opened:
        # A footnote or a text box stands inside its paragraph.
        opened[-1][1].append(f" [{line}]" if opened[-1][0].value in _PARAGRAPHS else line)
    elif line and is_row:
        yield from repeat(line, _count(element, "number-rows-repeated"))
    elif line:
        yield from (*line.split("\n"), "")


def _character(element: Event) -> str:
    if element.value == "s":
        return " " * _count(element, "c")
    return _CHARACTERS.get(element.value, "")


def _count(element: Event, attribute: str) -> int:
    return min(int(element.get(attribute, "1")), _MAX_REPEATS)

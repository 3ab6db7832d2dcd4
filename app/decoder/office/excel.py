"""Excel's sheets, whose cells refer to shared strings, and hold dates as numbers."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from app.decoder.office.package import Event, Kind, Package
from app.decoder.office.paragraphs import MAX_COLUMNS

WORKBOOK = "xl/workbook.xml"
_STRINGS, _STYLES = "xl/sharedStrings.xml", "xl/styles.xml"
_BUILT_IN_DATES = {str(number) for number in range(14, 23)}
_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|\\.')
_PRONUNCIATION = ("rPh",)


class Workbook:
    def __init__(self, package: Package):
        self._package = package
        self._strings = list(self._shared_strings()) if _STRINGS in package.names else []
        self._date_styles = self._find_date_styles() if _STYLES in package.names else set()
        settings = package.elements(WORKBOOK, "workbookPr")
        from_1904 = any(one.get("date1904") in ("1", "true") for one in settings)
        self._day_zero = datetime.fromisoformat("1904-01-01" if from_1904 else "1899-12-30")

    def lines(self) -> Iterator[str]:
        for sheet, part in self._package.linked(WORKBOOK, "sheet"):
            yield sheet.get("name")
            yield from self._rows(part)
            yield ""

    def _rows(self, part: str) -> Iterator[str]:
        cells: list[str] = []
        for element, text in self._texts(part, "c", "row"):
            if element.value == "c":
                cells += [""] * (min(_column(element), MAX_COLUMNS) - len(cells))
                cells.append(" ".join(self._shown(element, text).split()))
                continue
            if line := "\t".join(cells).rstrip():
                yield line
            cells = []

    def _shared_strings(self) -> Iterator[str]:
        return (text for _element, text in self._texts(_STRINGS, "si"))

    def _texts(self, part: str, *names: str) -> Iterator[tuple[Event, str]]:
        """Each element of those names when it ends, with the values and texts in it."""
        opened: list[Event] = []
        pieces: list[str] = []
        for event in self._package.events(part, without=_PRONUNCIATION):
            if event.kind is Kind.START:
                opened.append(event)
            elif event.kind is Kind.TEXT:
                if opened[-1].value in ("v", "t"):
                    pieces.append(event.value)
            elif (element := opened.pop()).value in names:
                yield element, "".join(pieces)
                pieces = []

    def _find_date_styles(self) -> set[str]:
        formats = _BUILT_IN_DATES | {
            one.get("numFmtId")
            for one in self._package.elements(_STYLES, "numFmt")
            if re.search("[dyh]", _LITERALS.sub("", one.get("formatCode")), re.IGNORECASE)
        }
        events = self._package.events(_STYLES, without=("cellStyleXfs",))
        styles = (one for one in events if one.kind is Kind.START and one.value == "xf")
        return {str(at) for at, style in enumerate(styles) if style.get("numFmtId") in formats}

    def _shown(self, cell: Event, value: str) -> str:
        kind = cell.get("t", "n")
        if kind == "s" and value:
            return self._strings[int(value)]
        if kind == "b":
            return "TRUE" if value == "1" else "FALSE"
        if kind != "n" or not value:
            return value
        number = float(value)
        if cell.get("s", "0") not in self._date_styles or not 0 <= number < 1_000_000:
            return f"{number:.15g}"
        moment = self._day_zero + timedelta(seconds=round(number * 86_400))
        return str(moment.time() if number < 1 else moment if number % 1 else moment.date())


def _column(cell: Event) -> int:
    """From 0, for a name such as AB12. Without a name, the cell follows the one before."""
    number = 0
    for letter in cell.get("r").rstrip("0123456789")[:3]:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1

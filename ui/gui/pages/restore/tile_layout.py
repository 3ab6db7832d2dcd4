"""Where each tile of a grid lies. Only sections are stored, so the tiles may be any number."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPoint, QRect

GAP = 6
_NARROWEST, _WIDEST = 88, 200
_USUAL_COLUMNS = 6


@dataclass(frozen=True)
class Section:
    rows: range
    title: str = ""


class TileLayout:
    """Positions count from the top of the whole grid. A *row* is one of the model: a tile."""

    def __init__(self, sections: Sequence[Section], width: int, title: int, caption: int):
        """`title` and `caption` are the heights of a section's title and of a tile's name."""
        self.sections = sections
        self._width, self._title = width, title
        wanted = min(max(width // _USUAL_COLUMNS, _NARROWEST), _WIDEST)
        self._columns = max(1, (width + GAP) // (wanted + GAP))
        self._across = (width + GAP) // self._columns
        self.picture_height = (self._across - GAP) * 3 // 4
        self.line_height = self.picture_height + caption + GAP
        self._starts = [section.rows.start for section in sections]
        self._tops: list[int] = []
        """Of each section's first line of tiles."""
        self.height = 0
        for section in sections:
            self._tops.append(self.height + (title if section.title else 0))
            lines = -(-len(section.rows) // self._columns)
            self.height = self._tops[-1] + lines * self.line_height

    def tile(self, row: int) -> QRect:
        number = bisect_right(self._starts, row) - 1
        line, column = divmod(row - self._starts[number], self._columns)
        top = self._tops[number] + line * self.line_height
        return QRect(column * self._across, top, self._across - GAP, self.line_height - GAP)

    def titles(self, top: int, bottom: int) -> Iterator[tuple[str, QRect]]:
        first, last = (bisect_right(self._tops, y) for y in (top, bottom + self._title))
        for section, below in zip(self.sections[first:last], self._tops[first:last], strict=True):
            yield section.title, QRect(0, below - self._title, self._width, self._title - GAP)

    def between(self, top: int, bottom: int) -> range:
        """The rows of the lines that lie there, even in part."""
        if not self.sections:
            return range(0)
        return range(self._line_at(top).start, self._line_at(bottom).stop)

    def nearest(self, point: QPoint) -> int:
        line = self._line_at(point.y())
        return line[min(max(point.x(), 0) // self._across, len(line) - 1)]

    def above(self, row: int) -> int:
        area = self.tile(row)
        before = max(self._line_at(area.top()).start - 1, 0)
        return self.nearest(QPoint(area.left(), self.tile(before).top()))

    def below(self, row: int) -> int:
        area = self.tile(row)
        after = min(self._line_at(area.top()).stop, self.sections[-1].rows[-1])
        return self.nearest(QPoint(area.left(), self.tile(after).top()))

    def _line_at(self, y: int) -> range:
        number = max(bisect_right(self._tops, y) - 1, 0)
        rows = self.sections[number].rows
        line = max(y - self._tops[number], 0) // self.line_height
        first = min(line, (len(rows) - 1) // self._columns) * self._columns
        return rows[first : first + self._columns]

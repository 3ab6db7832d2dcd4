"""Showing a picture, a text, changed lines, or the reason why there is none."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QSyntaxHighlighter, QTextDocument
from PySide6.QtWidgets import QPlainTextEdit, QSizePolicy, QStackedWidget, QWidget

from ui.gui.pages.restore.decoding import ChangedLines, Content, NoPreview, shortened
from ui.gui.pages.restore.line_diff import Line, LineKind
from ui.gui.theme import Tone, colour
from ui.gui.widgets.buttons import Action, link_button
from ui.gui.widgets.fields import fixed_font, text_view
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import STRETCH, clear, column, panel, row
from ui.text import formats
from ui.text.translate import _


class Picture(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()

    def paintEvent(self, event: QPaintEvent) -> None:
        size = self.image.size()
        if size.boundedTo(self.size()) != size:
            size.scale(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
        area = QRect(self.rect().topLeft(), size)
        area.moveCenter(self.rect().center())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(area, self.image)


class _DiffHighlighter(QSyntaxHighlighter):
    """Colours a line by its sign, so that the meaning never rests on colour alone."""

    def __init__(self, document: QTextDocument):
        super().__init__(document)
        self.active = False

    def highlightBlock(self, text: str) -> None:
        if self.active and not text.startswith(LineKind.SAME.value):
            signs = {LineKind.ADDED.value: Tone.GOOD, LineKind.REMOVED.value: Tone.BAD}
            tone = signs.get(text[:1], Tone.MUTED)
            self.setFormat(0, self.currentBlock().length(), self._colours[tone])

    def start(self, active: bool) -> None:
        self.active = active
        self._colours = {tone: colour(tone) for tone in (Tone.GOOD, Tone.BAD, Tone.MUTED)}


class Viewer(QStackedWidget):
    def __init__(self, name: str):
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumHeight(60)
        self.picture = Picture()
        self.text = text_view(name)
        self.text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        font = fixed_font()
        font.setPointSizeF(self.fontInfo().pointSizeF() * 0.9)
        self.text.setFont(font)
        self.text.setTabStopDistance(self.text.fontMetrics().horizontalAdvance("    "))
        self._highlighter = _DiffHighlighter(self.text.document())
        self.message = hint()
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._fixes = column(spacing=0)
        fixes = row(STRETCH, self._fixes, STRETCH)
        self._notice = panel(column(STRETCH, self.message, fixes, STRETCH, spacing=2))
        for part in (self._notice, self.picture, self.text):
            part.setAccessibleName(name)
            self.addWidget(part)

    def show_content(self, content: Content, fixes: Sequence[tuple[str, Action]] = ()) -> None:
        self.picture.image = content if isinstance(content, QImage) else QImage()
        self._highlighter.start(isinstance(content, ChangedLines))
        clear(self._fixes)
        if isinstance(content, NoPreview):
            self.message.setText(content.reason)
            for fix in fixes:
                self._fixes.addWidget(link_button(*fix))
            self.setCurrentWidget(self._notice)
        elif isinstance(content, QImage):
            self.picture.update()
            self.setCurrentWidget(self.picture)
        else:
            self.text.setPlainText(content if isinstance(content, str) else _as_text(content))
            self.setCurrentWidget(self.text)


def _as_text(changes: ChangedLines) -> str:
    lines = [_line(line) for line in changes.lines]
    if changes.cut_short:
        more = _("Only the first {count} lines are shown.")
        lines.append(more.format(count=formats.count(len(lines))))
    return "\n".join(lines)


def _line(line: Line) -> str:
    if line.kind is LineKind.LINE_NUMBER:
        return _("Line {number}").format(number=line.text)
    return f"{line.kind.value} {shortened(line.text)}"

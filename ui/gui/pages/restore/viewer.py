"""Showing pictures, a text, changed lines, or the reason why there is none."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QFont, QImage, QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QSizePolicy, QStackedWidget, QWidget

from app.domain.decoded import Differences, Text
from ui.gui.pages.restore.decoding import Content, NoPreview, Pictures
from ui.gui.pages.restore.diff_view import ADDED, REMOVED, DiffView
from ui.gui.pages.restore.picture_view import PictureView
from ui.gui.pages.restore.text_view import TextView
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action, link_button
from ui.gui.widgets.fields import fixed_font
from ui.gui.widgets.labels import SMALL, ElidedLabel, hint
from ui.gui.widgets.layout import STRETCH, clear, column, panel, row
from ui.text import previews
from ui.text.translate import _

_GAP, _CAPTION_GAP = 10, 4
_CENTRE = Qt.AlignmentFlag.AlignCenter


def _caption() -> ElidedLabel:
    caption = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
    caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    caption.setAlignment(_CENTRE)
    return caption


class Viewer(QWidget):
    def __init__(self, name: str, is_large: bool = False):
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumHeight(60)
        self._is_large = is_large
        self._titles = ("", "")
        self.zoom = 1.0
        self.content: Content = NoPreview("")
        self.picture, self.newer_picture, self.stand_in = (PictureView() for _one in range(3))
        self.text, self.diff = TextView(name), DiffView(name)
        self.message, self.note = hint(), hint()
        for label in (self.message, self.note):
            label.setAlignment(_CENTRE)
        self._fixes = column(spacing=0)
        self._picture_captions = (_caption(), _caption())
        self._diff_captions = (_caption(), _caption())
        self._stack = QStackedWidget()
        self._lay_out(name)
        self.setLayout(column(self._stack, self.note, spacing=4, grow=self._stack))
        self.diff.arranged.connect(self._title_differences)
        self.show_content(self.content)

    def room(self, pictures: int) -> tuple[int, int]:
        """For each of one or two pictures, in the screen's own pixels."""
        width, height = self._stack.width(), self._stack.height()
        if pictures == 2:
            if self._is_wide():
                width = (width - _GAP) // 2
            else:
                height = (height - _GAP) // 2
            height -= self._picture_captions[0].sizeHint().height() + _CAPTION_GAP
        ratio = self.devicePixelRatioF()
        return max(int(width * ratio), 16), max(int(height * ratio), 16)

    def set_zoom(self, zoom: float) -> None:
        self.zoom = zoom
        for view in (self.picture, self.newer_picture):
            view.set_zoom(zoom)

    def move_pictures(self, position: QPointF) -> None:
        """Both, so that they show the same part."""
        for view in (self.picture, self.newer_picture):
            view.set_position(position)

    def show_content(
        self, content: Content, titles: tuple[str, str] = ("", ""), is_prose: bool = False
    ) -> None:
        """`titles` name the two sides of a comparison."""
        self.content, self._titles = content, titles
        sides = content.sides if isinstance(content, Pictures) else ()
        for at, view in enumerate((self.picture, self.newer_picture)):
            view.show_picture(sides[at] if at < len(sides) else None)
        if isinstance(content, Text | Differences):
            self._set_font(is_prose)
        self.text.show_text(
            content.text if isinstance(content, Text) else "", 14 if is_prose else 4
        )
        self.diff.show_rows(content.rows if isinstance(content, Differences) else ())
        self.message.say(content.reason if isinstance(content, NoPreview) else "")
        self.note.say(self._remark(content))
        self.show_stand_in(QImage())
        clear(self._fixes)
        if isinstance(content, Pictures):
            self._title_pictures(content)
        pages = {NoPreview: self._notice, Pictures: self._pictures, Differences: self._differences}
        self._stack.setCurrentWidget(pages.get(type(content), self._text))

    def show_notice(self, text: str, fixes: Sequence[tuple[str, Action]] = ()) -> None:
        """Like a NoPreview, but a stand-in stays."""
        stand_in = self.stand_in.image
        self.show_content(NoPreview(text))
        self.show_stand_in(stand_in)
        for fix in fixes:
            self._fixes.addWidget(link_button(*fix))

    def show_stand_in(self, image: QImage) -> None:
        """A rough picture above the notice, until the next content."""
        self.stand_in.show_image(image)
        self.stand_in.setVisible(not image.isNull())
        self.message.setVisible(image.isNull() or self.message.text() != _("Loading…"))

    def resizeEvent(self, event: QResizeEvent) -> None:
        direction = QBoxLayout.Direction
        self._pair.setDirection(direction.LeftToRight if self._is_wide() else direction.TopToBottom)
        self._set_text_width()

    def _is_wide(self) -> bool:
        return self.width() >= self.height()

    def _lay_out(self, name: str) -> None:
        notice = column(STRETCH, self.stand_in, self.message, spacing=0)
        notice.setStretchFactor(self.stand_in, 10_000)
        notice.addLayout(row(STRETCH, self._fixes, STRETCH))
        notice.addStretch(1)
        views = (self.picture, self.newer_picture)
        older, self._newer = (
            panel(column(caption, view, spacing=_CAPTION_GAP, grow=view))
            for caption, view in zip(self._picture_captions, views, strict=True)
        )
        self._pair = row(spacing=_GAP)
        for side in (older, self._newer):
            self._pair.addWidget(side, 1)
        captions = row(*self._diff_captions)
        self._notice, self._pictures = panel(notice), panel(self._pair)
        self._differences = panel(column(captions, self.diff, spacing=_CAPTION_GAP, grow=self.diff))
        self._text = panel(row(self.text))
        for part in (self._notice, self._pictures, self._text, self._differences):
            self._stack.addWidget(part)
        for view in views:
            view.setAccessibleName(name)
            view.moved.connect(self.move_pictures)
        self.text.document().setDocumentMargin(18 if self._is_large else 6)

    def _set_font(self, is_prose: bool) -> None:
        font = QFont(self.font()) if is_prose else fixed_font()
        scale = (1.1 if is_prose else 1.0) if self._is_large else SMALL
        font.setPointSizeF(self.fontInfo().pointSizeF() * scale)
        for view in (self.text, self.diff):
            view.setFont(font)
        self._set_text_width()

    def _set_text_width(self) -> None:
        """Lines across a whole screen are hard to read."""
        self.text.setMaximumWidth(self.text.fontMetrics().horizontalAdvance("n") * 115)

    def _title_pictures(self, pictures: Pictures) -> None:
        is_pair = len(pictures.sides) == 2
        self._newer.setVisible(is_pair)
        for caption, title, side in zip(
            self._picture_captions, self._titles, pictures.sides, strict=False
        ):
            lacking = _("{version} has no such page").format(version=title)
            caption.setText(title if side else lacking)
            caption.setVisible(is_pair)

    def _title_differences(self) -> None:
        signs = ("", "") if self.diff.is_side_by_side else (f"{REMOVED} ", f"{ADDED} ")
        for caption, sign, title in zip(self._diff_captions, signs, self._titles, strict=True):
            caption.setText(sign + title)

    def _remark(self, content: Content) -> str:
        if isinstance(content, Pictures):
            return max((previews.remark(one) for one in content.sides if one), default="")
        # A small preview is expected to end early.
        is_glimpse = isinstance(content, Text) and content.is_cut_short and not self._is_large
        return "" if is_glimpse or isinstance(content, NoPreview) else previews.remark(content)

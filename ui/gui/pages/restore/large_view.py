"""The selected file, as large as the window, with its versions and what changed between them."""

import stat
from functools import partial
from typing import Protocol

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QAbstractSlider, QComboBox, QDialog, QWidget

from app.domain.backup import Entry
from app.domain.paths import split
from ui.gui.pages.restore import file_facts
from ui.gui.pages.restore.chosen_files import ChosenFiles
from ui.gui.pages.restore.chosen_version import Against, ChosenVersion, Found, find
from ui.gui.pages.restore.decoding import Pictures
from ui.gui.pages.restore.entries import modified
from ui.gui.pages.restore.pane import shortcut
from ui.gui.pages.restore.preview import Preview
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button, icon_button, primary_button
from ui.gui.widgets.labels import SMALL, ElidedLabel, Label
from ui.gui.widgets.layout import STRETCH, column, panel, row, tab_as_laid_out
from ui.text import formats
from ui.text.translate import _

_Key = Qt.Key
_Scroll = QAbstractSlider.SliderAction
_STEPS: dict[int, int] = {_Key.Key_Left: -1, _Key.Key_Up: -1, _Key.Key_Right: 1, _Key.Key_Down: 1}
_ALL_PAGES = 1 << 30
_TURNS: dict[int, tuple[int, _Scroll]] = {
    _Key.Key_PageUp: (-1, _Scroll.SliderPageStepSub),
    _Key.Key_PageDown: (1, _Scroll.SliderPageStepAdd),
    _Key.Key_Home: (-_ALL_PAGES, _Scroll.SliderToMinimum),
    _Key.Key_End: (_ALL_PAGES, _Scroll.SliderToMaximum),
}
_WHEEL_NOTCH = 120
_PIXELS_PER_KEY = 80


class FileList(Protocol):
    """What the large view needs of the list that it came from. Its files follow the selection."""

    compares: bool
    """Whether it lists changes, so that `against` decides how each file opens."""

    def place(self) -> tuple[int, int]:
        """The current row, and the number of rows."""

    def step(self, by: int) -> None:
        """Selects only the row that is so far from the current one, if there is one."""

    def beside(self, by: int) -> ChosenFiles:
        """What `step` would select."""

    def against(self) -> Against | None:
        """For a list of changes, the other side of the current row."""


class LargeView(QDialog):
    restore_wanted = Signal()

    def __init__(
        self, parent: QWidget, chosen: ChosenVersion, files: FileList, against: Against | None
    ):
        super().__init__(parent.window())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        self._chosen, self._files, self._bridge = chosen, files, chosen.selection.bridge
        self._looking_ahead, self._finding_other = (self._bridge.latest(self) for _one in range(2))
        self._path, self._direction, self._wheel = b"", 1, 0
        self._against = against
        """The user's choice. It lasts while they step, if it is the current file."""
        self._other: Entry | None = None
        self.preview = Preview(chosen.selection, _("Large view"), is_large=True)
        self.name = ElidedLabel(bold=True, scale=1.2)
        self.facts = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self.place, self.page = Label(tone=Tone.MUTED), Label(tone=Tone.MUTED)
        self.previous = icon_button("chevron-left", _("Previous file"), partial(self.step, -1))
        self.next = icon_button("chevron-right", _("Next file"), partial(self.step, 1))
        turn = self.preview.turn_page
        self.previous_page = icon_button("chevron-up", _("Previous page"), partial(turn, -1))
        self.next_page = icon_button("chevron-down", _("Next page"), partial(turn, 1))
        self.zoom_in = icon_button("zoom-in", _("Zoom in"), partial(self.preview.set_zoomed, True))
        self.zoom_out = icon_button(
            "zoom-out", _("Zoom out"), partial(self.preview.set_zoomed, False)
        )
        self.version, self.other = _choice(_("Version")), _choice(_("Compare with"))
        self.restore_button = primary_button(_("Restore"), self._restore)
        self._lay_out()
        self._connect()
        self.setGeometry(parent.window().geometry())
        self.preview.setFocus()
        if not chosen.is_pending:
            self._show()

    def step(self, by: int) -> None:
        self._direction = by
        self._files.step(by)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A text that has the focus scrolls up and down, but leaves the other keys to us."""
        if not isinstance(event, QKeyEvent) or event.type() is not QEvent.Type.KeyPress:
            return False
        return event.key() not in (_Key.Key_Up, _Key.Key_Down) and self._handle(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self._handle(event):
            super().keyPressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.preview.geometry().contains(event.position().toPoint()):
            self.preview.set_zoomed(self.preview.zoom == 1)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._wheel -= event.angleDelta().y()
        if notches := int(self._wheel / _WHEEL_NOTCH):
            self._wheel = 0
            self.preview.turn_page(notches)

    def _handle(self, event: QKeyEvent) -> bool:
        key = event.key()
        if event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier:
            return False
        if key in (_Key.Key_Up, _Key.Key_Down) and self.zoom_out.isEnabled():
            shown = self.preview.picture, self.preview.newer_picture
            max(shown, key=lambda one: one.image.height()).pan(0, _STEPS[key] * _PIXELS_PER_KEY)
        elif key in _STEPS:
            self.step(_STEPS[key])
        elif key in _TURNS:
            self.preview.turn_page(_TURNS[key][0])
            for area in self._scrolling():
                area.verticalScrollBar().triggerAction(_TURNS[key][1])
        elif key == _Key.Key_Space and not event.isAutoRepeat():
            self.reject()
        return key in (*_STEPS, *_TURNS, _Key.Key_Space)

    def _scrolling(self) -> tuple[QAbstractScrollArea, ...]:
        return self.preview.text, self.preview.diff

    def _lay_out(self) -> None:
        self._paging = panel(row(self.previous_page, self.page, self.next_page, spacing=4))
        words = column(self.name, self.facts, spacing=1)
        stepping = row(self.previous, self.place, self.next, spacing=4)
        self._zooming = panel(row(self.zoom_out, self.zoom_in, spacing=4))
        top = row(words, self._zooming, self._paging, stepping, spacing=20, grow=words)
        self._versions = panel(
            row(Label(_("Version"), Tone.MUTED), self.version, self.other, spacing=8)
        )
        close = button(_("Close"), self.reject)
        bottom = row(self._versions, STRETCH, close, self.restore_button)
        layout = column(top, self.preview, bottom, spacing=12, grow=self.preview)
        layout.setContentsMargins(18, 14, 18, 14)
        self.setLayout(layout)
        self.preview.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.preview.setAccessibleName(_("Large view"))
        tab_as_laid_out(layout)

    def _connect(self) -> None:
        self._chosen.changed.connect(self._show)
        self.finished.connect(self._let_go)
        self.preview.changed.connect(self._show_facts)
        self.version.activated.connect(self._chosen.pick)
        self.other.activated.connect(self._compare)
        for area in self._scrolling():
            area.installEventFilter(self)
        shortcut(self, _("Restore"), ["Ctrl+R"], self.restore_button.click)
        shortcut(self, _("Zoom in"), ["+", "=", "Ctrl++"], self.zoom_in.click)
        shortcut(self, _("Zoom out"), ["-", "Ctrl+-"], self.zoom_out.click)
        shortcut(self, _("Older version"), ["Alt+Left"], partial(self._step_version, 1))
        shortcut(self, _("Newer version"), ["Alt+Right"], partial(self._step_version, -1))

    def _let_go(self) -> None:
        """Python may keep this object for long, and its pictures are large."""
        self._chosen.changed.disconnect(self._show)
        self.preview.say("")

    def _step_version(self, by: int) -> None:
        if (position := self._chosen.position) is not None:
            self._chosen.pick(position + by)

    def _restore(self) -> None:
        self.accept()
        self.restore_wanted.emit()

    def _compare(self, index: int) -> None:
        self._finding_other.cancel()
        position = self.other.itemData(index)
        self._other = None if position is None else self._chosen.found.versions[position]
        self._against = Against(self._other.backup if self._other else None) if index else None
        self._show_file()

    def _show(self) -> None:
        listed, (at, total) = self._chosen.found.listed, self._files.place()
        if not total:
            self.reject()
            return
        self.place.setText(
            _("{number} of {count}").format(
                number=formats.count(at + 1), count=formats.count(total)
            )
        )
        self.previous.setEnabled(at > 0)
        self.next.setEnabled(at < total - 1)
        self.restore_button.setEnabled(listed is not None)
        self.name.setText(formats.name(split(listed.path)[1]) if listed else "")
        self.setWindowTitle(self.name.text() or _("Large view"))
        path = listed.path if listed else b""
        if path != self._path:
            self._turn_to_another_file(path)
        else:
            self._show_file()

    def _turn_to_another_file(self, path: bytes) -> None:
        self._finding_other.cancel()
        self._path, self._other = path, None
        view, fail = self._chosen.selection.view, self._chosen.selection.fail
        if self._files.compares:
            self._against = self._files.against()
        elif self._against != Against():
            self._against = None
        if self._against and self._against.backup:
            self.preview.say(_("Loading…"))
            self._finding_other(partial(view.entry, self._against.backup, path), self._found, fail)
        else:
            self._show_file()
        if (ahead := self._files.beside(self._direction)).count and not self._against:
            self._looking_ahead(partial(find, view, ahead), self._prepare, lambda _problem: None)

    def _found(self, other: Entry | None) -> None:
        self._other = other and self._chosen.found.version_of(other)
        self._against = self._against if other else None
        self._show_file()

    def _prepare(self, ahead: Found) -> None:
        if ahead.listed:
            self.preview.prepare(ahead.version_of(ahead.listed))

    def _show_file(self) -> None:
        entry = self._chosen.entry
        if entry and self._other == entry:
            self._against = self._other = None
        self._fill_choices()
        if entry is None:
            is_folder = self._chosen.found.listed is not None
            self.preview.say(_("A folder") if is_folder else _("Not in this backup"))
        elif self._other:
            self.preview.show_changes(*sorted((entry, self._other), key=lambda v: v.backup.made))
        elif self._against == Against():
            self.preview.show_changes(entry, None)
        elif not self._against:
            self.preview.show_file(entry)
        self._show_facts()

    def _fill_choices(self) -> None:
        entry, now = self._chosen.entry, self._bridge.service.now()
        self._versions.setVisible(entry is not None and stat.S_ISREG(entry.mode))
        self.version.clear()
        self.other.clear()
        self.other.addItems([_("Compare with…"), _("Compare with the current file")])
        self.other.setCurrentIndex(int(self._against == Against()))
        found, shown_at = self._chosen.found, self._chosen.position
        other_at = found.position_of(self._other) if self._other else None
        for at, version in enumerate(found.versions):
            when = modified(version, now)
            self.version.addItem(f"{when} · {formats.size(version.size)}")
            if at == shown_at:
                continue
            self.other.addItem(_("Compare with {moment}").format(moment=when), at)
            if at == other_at:
                self.other.setCurrentIndex(self.other.count() - 1)
        if self._against:
            self.other.setItemText(0, _("Do not compare"))
        self.version.setCurrentIndex(shown_at or 0)

    def _show_facts(self) -> None:
        listed, preview, facts = self._chosen.found.listed, self.preview, []
        if listed:
            facts.append(file_facts.place_and_size(self._chosen.entry or listed))
            facts.append(file_facts.history(listed, preview.content, self._bridge.service.now()))
        self.facts.setText(" · ".join(filter(None, facts)))
        has_pictures = isinstance(preview.content, Pictures)
        self._zooming.setVisible(has_pictures)
        self.zoom_in.setEnabled(preview.zoom == 1)
        self.zoom_out.setEnabled(has_pictures and preview.zoom > 1)
        self._paging.setVisible(preview.pages > 1)
        self.page.setText(
            _("Page {number} of {count}").format(
                number=formats.count(preview.page + 1), count=formats.count(preview.pages)
            )
        )
        self.previous_page.setEnabled(preview.page > 0)
        self.next_page.setEnabled(preview.page < preview.pages - 1)


def _choice(name: str) -> QComboBox:
    box = QComboBox()
    box.setAccessibleName(name)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
    box.setMinimumWidth(120)
    # After a click, the arrow keys should still move through the files.
    box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return box

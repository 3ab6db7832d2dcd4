"""The choices before a restore: which sources, and what happens to the current files."""

import os
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QButtonGroup, QCheckBox, QRadioButton, QStyle, QWidget

from app.domain.paths import outermost
from app.domain.placement import in_place
from app.domain.restore import Existing, Pick
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.labels import hint, without_mnemonics
from ui.gui.widgets.layout import ScrollingColumn, add_to, column, divider, panel
from ui.text import formats, restoring
from ui.text.translate import _

Way = tuple[Existing, bool]
"""What happens to files that differ, and whether those that were added since go."""

_BESIDE, _EXACTLY = (Existing.KEEP_BOTH, False), (Existing.REPLACE, True)
_REPLACE, _SKIP = (Existing.REPLACE, False), (Existing.SKIP, False)
_WAYS = {
    _BESIDE: _("&Beside my current files"),
    _EXACTLY: _("&Exactly as it was"),
    _REPLACE: _("Re&place my current files"),
    _SKIP: _("&Only what is missing"),
}
_SOURCES_IN_SIGHT = 3.5


class WayChoices(QWidget):
    """Two of the ways. `more`, which the owner lays out, shows the others."""

    def __init__(self, existing: Existing, chosen: Callable[[Existing, bool], object]):
        super().__init__()
        metrics = (
            QStyle.PixelMetric.PM_ExclusiveIndicatorWidth,
            QStyle.PixelMetric.PM_RadioButtonLabelSpacing,
        )
        self.indent = sum(self.style().pixelMetric(each, None, QRadioButton()) for each in metrics)
        self.more = link_button(_("More choices"), self._show_all)
        self.more.hide()
        self._shows_all = False
        self._group = QButtonGroup(self)
        self._options = {way: QRadioButton(text) for way, text in _WAYS.items()}
        self._options[existing, False].setChecked(True)
        self._hints = {way: hint() for way in _WAYS}
        self._panels = {
            w: panel(column(self._options[w], self._hints[w], spacing=0)) for w in _WAYS
        }
        self._useful = {_BESIDE}
        for way, option in self._options.items():
            self._group.addButton(option)
            option.toggled.connect(partial(_if_checked, partial(chosen, *way)))
        self.setLayout(column(divider(), *self._panels.values(), spacing=8))

    def offer(self, has_older: bool, has_added: bool) -> None:
        """A way that was chosen stays shown."""
        self._useful = {_BESIDE, *([_EXACTLY] * has_added), *([_REPLACE, _SKIP] * has_older)}
        first = {_BESIDE, _EXACTLY if has_added else _REPLACE}
        chosen = {way for way, option in self._options.items() if option.isChecked()}
        shown = chosen | (self._useful if self._shows_all else self._useful & first)
        for way, each in self._panels.items():
            each.setVisible(way in shown)
        self.setVisible(len(shown) > 1)
        self.more.setVisible(not shown >= self._useful)

    def _show_all(self) -> None:
        self._shows_all = True
        next(each for each in self._options.values() if each.isChecked()).setFocus()
        self.offer(_REPLACE in self._useful, _EXACTLY in self._useful)

    def explain(self, replaces_defaults: bool) -> None:
        for way, label in self._hints.items():
            label.setIndent(self.indent)
            label.setText(restoring.consequence(*way, replaces_defaults))
            self._options[way].setAccessibleDescription(label.text())


class SourceChoices(ScrollingColumn):
    """Shown if several sources are restored whole."""

    def __init__(self, picks: Sequence[Pick], chosen: Callable[[tuple[Pick, ...]], object]):
        super().__init__()
        self._chosen = chosen
        self._boxes = {_box_for(pick): pick for pick in sources_of(picks)}
        self.body.setSpacing(4)
        add_to(self.body, *self._boxes)
        for box in self._boxes:
            box.toggled.connect(self._on_toggled)
        line = max((box.sizeHint().height() for box in self._boxes), default=0) + 4
        self.setFixedHeight(round(line * min(len(self._boxes), _SOURCES_IN_SIGHT)))
        if len(self._boxes) < 2:
            self.hide()

    def _on_toggled(self) -> None:
        self._chosen(tuple(pick for box, pick in self._boxes.items() if box.isChecked()))


def sources_of(picks: Sequence[Pick]) -> list[Pick]:
    """A pick for each source, if the picks are all of a backup's sources and nothing else."""
    backup = picks[0].backup
    sources = outermost(root.path for root in backup.roots)
    if picks[0].path is None:
        return [Pick(backup, path) for path in sources]
    if not {root.path for root in backup.roots} >= {pick.path for pick in picks} >= set(sources):
        return []
    return [pick for pick in picks if pick.path in sources]


def _box_for(pick: Pick) -> QCheckBox:
    target = in_place(pick.backup, pick.path or b"/", os.path.expanduser(b"~")).target
    box = QCheckBox(without_mnemonics(formats.place(target)))
    box.setChecked(True)
    return box


def _if_checked(action: Callable[[], object], is_checked: bool) -> None:
    if is_checked:
        action()

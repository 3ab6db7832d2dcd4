"""Offers to take back the last restore: on its result, with Ctrl+Z, and after a restart."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit, QWidget

from app.domain.plan import Plan
from app.domain.restore import Undoable
from ui.gui.pages.restore.pane import shortcut
from ui.gui.pages.restore.report import ResultBanner
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.theme import Tone
from ui.gui.widgets.dialog import confirm
from ui.text import restoring
from ui.text.translate import _

_REMINDS_FOR = timedelta(days=1)


class UndoOffer(QObject):
    def __init__(
        self,
        page: QWidget,
        selection: BackupSelection,
        report: ResultBanner,
        undo: Callable[[Plan, Undoable], object],
    ):
        super().__init__(page)
        self._page, self._selection, self._report, self._undo = page, selection, report, undo
        self._service = selection.bridge.service
        self._query = selection.bridge.latest(self)
        self._last: Undoable | None = None
        self._told: Undoable | None = None
        self._reminder = ""
        self._on_result: Undoable | None = None
        self.action = shortcut(page, _("Undo the last restore"), ["Ctrl+Z"], self._trigger)
        self.withdraw()
        page.installEventFilter(self)
        selection.plan_switched.connect(self._follow_plan)

    def take_key_from(self, field: QLineEdit) -> None:
        """The field keeps Ctrl+Z only if something was typed in it since the last restore."""
        field.installEventFilter(self)
        field.textChanged.connect(lambda: setattr(self, "_has_typed", True))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is self._page:
            if event.type() == QEvent.Type.Show:
                self.refresh()
        elif isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            return not self._has_typed and event.matches(QKeySequence.StandardKey.Undo)
        return False

    def offer(self, last: Undoable | None) -> None:
        """For the result that is being shown."""
        if last:
            self._told = self._on_result = self._last = last
            self.action.setEnabled(True)
        self.refresh()

    def withdraw(self) -> None:
        self._query.cancel()
        self._last = self._on_result = None
        self._has_typed = False
        self.action.setEnabled(False)

    def refresh(self) -> None:
        undoing = self._service.undoing
        self._query(lambda: (last := undoing.last()) and undoing.described(last), self._on_found)

    def _follow_plan(self) -> None:
        if self._reminder and self._report.label.text() == self._reminder:
            self._report.hide()
            self._told = None
        self.action.setEnabled(False)
        self.refresh()

    def _on_found(self, last: Undoable | None) -> None:
        self._last = last if last and last.plan_id == self._selection.plan.id else None
        self.action.setEnabled(self._last is not None)
        now = self._service.now()
        is_news = self._last and self._last != self._told and self._report.isHidden()
        if last and is_news and now - last.time < _REMINDS_FOR:
            self._told = last
            actions = [(_("Undo…"), partial(self._ask, self._selection.plan, last))]
            self._reminder = restoring.last_restore(last, now)
            self._report.say(self._reminder, Tone.ACCENT, actions)

    def _is_on_result(self) -> bool:
        is_current = self._last is not None and self._last == self._on_result
        return is_current and self._report.isVisible()

    def _trigger(self) -> None:
        if self._last:
            (self._undo if self._is_on_result() else self._ask)(self._selection.plan, self._last)

    def _ask(self, plan: Plan, last: Undoable) -> None:
        what = _(
            "What it brought goes to the trash, and what it replaced comes back. "
            "Files that you changed since stay as they are."
        )
        text = f"{restoring.last_restore(last, self._service.now())}\n\n{what}"
        confirm(
            self._page,
            _("Undo the last restore?"),
            text,
            _("Undo"),
            partial(self._undo, plan, last),
        )

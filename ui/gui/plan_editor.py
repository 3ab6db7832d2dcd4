"""The one way in which a page saves a plan's settings: each change at once, and in order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from app.domain.errors import Problem
from app.domain.plan import Plan, Settings
from ui.gui.bridge import Bridge
from ui.gui.widgets.dialog import show_problem


class PlanEditor(QObject):
    changed = Signal()
    """The fields are to show `plan`. Never sent while they are ahead of what is stored."""

    def __init__(self, bridge: Bridge, page: QWidget) -> None:
        super().__init__(page)
        self._bridge, self._page = bridge, page
        self._unsaved = 0
        self.plan: Plan | None = None

    def set_plan(self, plan: Plan) -> None:
        # It may predate an unsaved change, and saving will bring a newer one.
        if not (self._unsaved and self.plan and self.plan.id == plan.id):
            self.plan = plan
            self.changed.emit()

    def save(self, **fields: Any) -> None:
        """Takes fields of `Settings`."""
        self.change(partial(replace, **fields))

    def change(self, change: Callable[[Settings], Settings]) -> None:
        """It is applied to the stored plan, so that no change undoes another."""
        if self.plan:
            self._unsaved += 1
            edit = partial(self._bridge.service.plans.edit, self.plan.id, change)
            self._bridge.save(self, edit, self._saved, self._refused)

    def _saved(self, plan: Plan) -> None:
        if self.plan and plan.id == self.plan.id:
            self.plan = plan
        self._answered()

    def _refused(self, problem: Problem) -> None:
        self._answered()
        show_problem(self._page, problem)

    def _answered(self) -> None:
        self._unsaved -= 1
        if not self._unsaved:
            self.changed.emit()

"""The sidebar: the plan with its status, its pages, and the application's own actions."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QMenu

from app.domain.plan import Plan
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.page_list import PageList
from ui.gui.plan_menu import PlanMenu
from ui.gui.theme import Tone, icon
from ui.gui.widgets.buttons import Action, Button
from ui.gui.widgets.health import health_icon
from ui.gui.widgets.labels import SMALL, ElidedLabel, IconLabel, without_mnemonics
from ui.gui.widgets.layout import column, row
from ui.text import formats
from ui.text.status import short
from ui.text.translate import _


class Sidebar(QFrame):
    plan_chosen = Signal(str)

    def __init__(self, bridge: Bridge, new_plan: Action, more: Sequence[tuple[str, Action]]):
        super().__init__()
        self.setProperty("variant", "sidebar")
        self.usual_width = max(200, self.fontMetrics().horizontalAdvance("0") * 24)
        self.setMaximumWidth(2 * self.usual_width)
        self._new_plan = new_plan
        self._plans: Sequence[Plan] = ()
        self._statuses: Mapping[str, PlanStatus] = {}
        self._current = ""
        self.plan_menu = PlanMenu(bridge, self)
        self.plan_menu.aboutToShow.connect(self._fill_plan_menu)
        self.plan_button = _PlanButton()
        self.plan_button.setMenu(self.plan_menu)
        self.pages = PageList()
        self.more_menu = QMenu(self)
        for text, action in more:
            self.more_menu.addAction(text, action)
        # Qt has no setting for the gap between icon and text, hence the space.
        more_button = Button(" " + _("Help and more"), variant="flat")
        more_button.setIcon(icon("circle-question-mark", Tone.MUTED))
        more_button.setMenu(self.more_menu)
        layout = column(self.plan_button, self.pages, more_button, grow=self.pages)
        layout.setContentsMargins(8, 10, 8, 10)
        self.setLayout(layout)

    def show_plans(
        self, plans: Sequence[Plan], statuses: Mapping[str, PlanStatus], current: str, now: datetime
    ) -> None:
        self._plans, self._statuses, self._current = plans, statuses, current
        for plan in plans:
            if plan.id == current:
                self.plan_button.show_plan(plan, statuses.get(current), now)
                self.pages.set_plan(plan)

    def _fill_plan_menu(self) -> None:
        menu = self.plan_menu
        menu.clear()
        for plan in self._plans:
            if plan.id != self._current:
                picture = icon(*health_icon(self._statuses.get(plan.id)))
                name = without_mnemonics(formats.text(plan.name))
                menu.addAction(picture, name, partial(self.plan_chosen.emit, plan.id))
        menu.addAction(icon("plus"), _("New plan"), self._new_plan)
        menu.addSeparator()
        for plan in self._plans:
            if plan.id == self._current:
                menu.add_actions_for(plan)


class _PlanButton(Button):
    def __init__(self) -> None:
        super().__init__("", variant="choice")
        self.setAccessibleName(_("Plan"))
        self._health = IconLabel("clock", Tone.FAINT)
        self.name = ElidedLabel(bold=True)
        self._status = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        words = column(self.name, self._status, spacing=0)
        layout = row(self._health, words, IconLabel("chevrons-up-down", Tone.MUTED, 14), grow=words)
        layout.setContentsMargins(9, 8, 8, 8)
        self.setLayout(layout)
        self.setMinimumHeight(layout.sizeHint().height())

    def show_plan(self, plan: Plan, status: PlanStatus | None, now: datetime) -> None:
        words = short(status, now) if status else ""
        self._health.set_icon(*health_icon(status))
        self.name.setText(formats.text(plan.name))
        self._status.setText(words)
        self.setAccessibleDescription(f"{self.name.text()}, {words}")

"""The sidebar: the plan with its status, its pages, the other plans, and help."""

from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QFrame, QMenu

from app.domain.plan import Plan
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.page_list import PageList
from ui.gui.plan_buttons import OtherPlanButton, PlanButton
from ui.gui.plan_menu import PlanMenu
from ui.gui.theme import Tone, icon
from ui.gui.widgets.buttons import Button
from ui.gui.widgets.health import health_icon, urgency
from ui.gui.widgets.labels import without_mnemonics
from ui.gui.widgets.layout import add_to, column, divider, panel
from ui.text import formats
from ui.text.status import short
from ui.text.translate import _

_MOST_OTHER_PLANS = 6


class Sidebar(QFrame):
    plan_chosen = Signal(str)

    def __init__(self, bridge: Bridge, new_plan: QAction, more: Sequence[QAction | None]):
        """None among the actions is a separator."""
        super().__init__()
        self.setProperty("variant", "sidebar")
        self.usual_width = max(200, self.fontMetrics().horizontalAdvance("0") * 24)
        self.setMaximumWidth(2 * self.usual_width)
        self._bridge = bridge
        self._new_plan = new_plan
        self._plans: Mapping[str, Plan] = {}
        self._statuses: Mapping[str, PlanStatus] = {}
        self._current = ""
        self.plan_menu = PlanMenu(bridge, self)
        self.plan_menu.aboutToShow.connect(self._fill_plan_menu)
        self.plan_button = PlanButton()
        self.plan_button.setMenu(self.plan_menu)
        self.pages = PageList()
        self._listed: list[str] = []
        self._other_menu = PlanMenu(bridge, self)
        self._other_buttons = [self._other_button(place) for place in range(_MOST_OTHER_PLANS)]
        others = column(divider(), spacing=4)
        add_to(others, *self._other_buttons)
        self._others = panel(others)
        self.more_menu = QMenu(self)
        for action in more:
            self.more_menu.addAction(action) if action else self.more_menu.addSeparator()
        # Qt has no setting for the gap between icon and text, hence the space.
        more_button = Button(" " + _("Help and more"), variant="flat")
        more_button.setIcon(icon("circle-question-mark", Tone.MUTED))
        more_button.setMenu(self.more_menu)
        parts = (self.plan_button, self.pages, self._others, more_button)
        layout = column(*parts, spacing=4, grow=self.pages)
        layout.setContentsMargins(8, 10, 8, 6)
        self.setLayout(layout)

    def show_plans(
        self, plans: Mapping[str, Plan], statuses: Mapping[str, PlanStatus], current: str
    ) -> None:
        self._plans, self._statuses, self._current = plans, statuses, current
        if current in plans:
            self._show_on(self.plan_button, current)
            self.pages.set_plan(plans[current])
        self._show_others()

    def step(self, by: int) -> None:
        """Switches to the next plan, or the one before."""
        ids = list(self._plans)
        if self.isVisible() and self._current in ids:
            self.plan_chosen.emit(ids[(ids.index(self._current) + by) % len(ids)])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_others()

    def _other_button(self, place: int) -> OtherPlanButton:
        made = OtherPlanButton(lambda: self.plan_chosen.emit(self._listed[place]))
        made.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        made.customContextMenuRequested.connect(partial(self._open_other_menu, place))
        return made

    def _open_other_menu(self, place: int, at: QPoint) -> None:
        self._other_menu.clear()
        self._other_menu.add_actions_for(self._plans[self._listed[place]])
        self._other_menu.popup(self._other_buttons[place].mapToGlobal(at))

    def _show_others(self) -> None:
        """As many as fit below the pages. Those that need the user are the last to go."""
        others = [plan_id for plan_id in self._plans if plan_id != self._current]
        each = self._other_buttons[0].sizeHint().height() + 4
        spare = self.height() - self.pages.full_height() - 2 * self.plan_button.sizeHint().height()
        fitting = min(max(spare // each, 1), _MOST_OTHER_PLANS)
        kept = sorted(others, key=lambda one: -urgency(self._statuses.get(one)))[:fitting]
        self._listed = [plan_id for plan_id in others if plan_id in kept]
        self._others.setVisible(bool(self._listed))
        for place, button in enumerate(self._other_buttons):
            button.setVisible(place < len(self._listed))
        for button, plan_id in zip(self._other_buttons, self._listed, strict=False):
            self._show_on(button, plan_id)

    def _show_on(self, button: PlanButton | OtherPlanButton, plan_id: str) -> None:
        service = self._bridge.service
        runs = [job.activity for job in service.jobs.active(plan_id) if job.activity.kind.is_run]
        fraction = (runs[0].progress.fraction or 0) if runs else None
        button.show_plan(self._plans[plan_id], self._statuses.get(plan_id), fraction, service.now())

    def _fill_plan_menu(self) -> None:
        menu, now = self.plan_menu, self._bridge.service.now()
        menu.clear()
        for plan in self._plans.values():
            if plan.id != self._current:
                status = self._statuses.get(plan.id)
                # A tab puts the status into the menu's second column.
                text = f"{formats.text(plan.name)}\t{short(status, now) if status else ''}"
                choose = partial(self.plan_chosen.emit, plan.id)
                menu.addAction(icon(*health_icon(status)), without_mnemonics(text), choose)
        menu.addAction(self._new_plan)
        menu.addSeparator()
        if self._current in self._plans:
            menu.add_actions_for(self._plans[self._current])

"""The overview: the status, what needs doing, the destinations and their growth."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QResizeEvent, QShowEvent

from app.domain.plan import Plan, Role
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.dialogs.backing_up import back_up
from ui.gui.pages.overview.advice import Advice, Navigation
from ui.gui.pages.overview.destinations import DestinationsCard
from ui.gui.pages.overview.growth import GrowthCard
from ui.gui.pages.overview.job_banners import ParityBanners, PendingErasures
from ui.gui.pages.overview.recent import RUNS_SHOWN, RecentCard
from ui.gui.pages.overview.sheet_offer import SheetOffer
from ui.gui.pages.overview.status_card import StatusCard
from ui.gui.widgets.banner import Banners
from ui.gui.widgets.layout import ScrollingColumn, add_to, tab_as_laid_out

if TYPE_CHECKING:
    from ui.gui.pages.overview.recovery_guide import RecoveryGuides

_LINES_HIGH_FOR_HISTORY = 46


class OverviewPage(ScrollingColumn):
    def __init__(self, bridge: Bridge, navigation: Navigation) -> None:
        super().__init__()
        self._bridge = bridge
        self._plan: Plan | None = None
        self._status: PlanStatus | None = None
        self._query_growth = bridge.latest(self)
        self._advice = Advice(self, bridge, navigation, partial(back_up, self, bridge))
        self.status = StatusCard(bridge, self._back_up_now, navigation.restore)
        self.banners = Banners()
        self._sheet = SheetOffer(bridge)
        self.erasures = PendingErasures(bridge)
        self.parity = ParityBanners(bridge)
        self._browse = navigation.restore
        self._guides: RecoveryGuides | None = None
        self.destinations = DestinationsCard(bridge)
        self.growth = GrowthCard(navigation.added)
        self._query_recent = bridge.latest(self)
        self._recent = RecentCard(navigation.run)
        self._is_tall = False
        add_to(self.body, self.status, self.banners, self._sheet)
        add_to(self.body, self.erasures, self.parity, self.destinations)
        self.body.addWidget(self.growth, 100)
        self.body.addWidget(self._recent)
        self.body.addStretch(1)

    def set_plan(self, plan: Plan) -> None:
        if self._plan is None or plan.id != self._plan.id:
            self._status = None
            self._query_growth.cancel()
            self.banners.say([])
            self._sheet.hide()
            self.destinations.hide()
            self.growth.hide()
            self._show_recent()
        self._plan = plan
        self.status.set_plan(plan)
        if plan.role is Role.RECOVERED and self._guides is None:
            from ui.gui.pages.overview.recovery_guide import RecoveryGuides

            self._guides = RecoveryGuides(self._bridge, self._browse)
            self.body.insertWidget(1, self._guides)
        if self._guides:
            self._guides.set_plan(plan)
        self.erasures.set_plan(plan)
        self.parity.set_plan(plan)

    def set_status(self, status: PlanStatus) -> None:
        self._status = status
        if self.isVisible():
            self._show_status(status)

    def offer_recovery_sheet(self) -> None:
        if self._plan:
            self._sheet.offer(self._plan)

    def showEvent(self, event: QShowEvent) -> None:
        if self._status:
            self._show_status(self._status)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        is_tall = self.height() >= self.fontMetrics().height() * _LINES_HIGH_FOR_HISTORY
        if is_tall != self._is_tall:
            self._is_tall = is_tall
            self._show_recent()

    def _show_recent(self) -> None:
        service = self._bridge.service
        if self._status and self._is_tall:
            self._query_recent(
                partial(service.history.entries, self._status.plan.id, RUNS_SHOWN),
                lambda entries: self._recent.show_entries(entries, service.now()),
            )
        else:
            self._query_recent.cancel()
            self._recent.hide()

    def _show_status(self, status: PlanStatus) -> None:
        service = self._bridge.service
        self.status.set_status(status)
        self.banners.say(self._advice.messages(status))
        self._sheet.set_status(status)
        self.destinations.set_status(status)
        self.destinations.show()
        self._show_recent()
        tab_as_laid_out(self.body)
        if status.plan.role is Role.ACTIVE:
            self._query_growth(
                partial(service.status.growth, status.plan),
                lambda growth: self.growth.show_growth(growth, service.now()),
            )

    def _back_up_now(self) -> None:
        if self._plan:
            back_up(self, self._bridge, self._plan.id, None)

"""One plan's tabs. A page is imported and built when it is first shown."""

from datetime import date
from enum import IntEnum
from functools import partial
from typing import TYPE_CHECKING, cast

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from app.domain.backup import Located
from app.domain.mass_change import MassChange
from app.domain.plan import Plan, Role
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.plan_menu import PlanMenu
from ui.gui.widgets.buttons import icon_button
from ui.gui.widgets.layout import GAP, STRETCH, column, divider, row
from ui.text.translate import _

if TYPE_CHECKING:
    from ui.gui.pages.files.page import FilesPage
    from ui.gui.pages.history.page import HistoryPage
    from ui.gui.pages.overview.page import OverviewPage
    from ui.gui.pages.restore.page import RestorePage
    from ui.gui.pages.schedule.page import SchedulePage

    Page = OverviewPage | RestorePage | FilesPage | SchedulePage | HistoryPage


class Tab(IntEnum):
    OVERVIEW = 0
    RESTORE = 1
    FILES = 2
    SCHEDULE = 3
    HISTORY = 4


_SETTINGS = (Tab.FILES, Tab.SCHEDULE)


class PlanView(QWidget):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._plan: Plan | None = None
        self._status: PlanStatus | None = None
        self._pages: dict[Tab, Page] = {}
        self.tabs = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.tabs.setAccessibleName(_("Pages"))
        for name in (
            _("Overview"),
            _("Restore"),
            _("Files to back up"),
            _("Schedule"),
            _("History"),
        ):
            number = self.tabs.addTab(name)
            keys = QShortcut(QKeySequence(f"Alt+{number + 1}"), self)
            keys.activated.connect(partial(self._jump, Tab(number)))
        self.menu = PlanMenu(bridge, self)
        more = icon_button("ellipsis", _("More for this plan"))
        more.setMenu(self.menu)
        self._stack = QStackedWidget()
        header = column(row(self.tabs, STRETCH, more), divider(), spacing=0)
        self.setLayout(column(header, self._stack, spacing=GAP))
        self.tabs.currentChanged.connect(self._show_current)

    @property
    def page(self) -> "Page":
        return self._pages[Tab(self.tabs.currentIndex())]

    def set_plan(self, plan: Plan, tab: Tab | None = None) -> None:
        if plan != self._plan:
            if self._plan is None or plan.id != self._plan.id:
                self._status = None
            self._plan = plan
            self.menu.set_plan(plan)
            for page in self._pages.values():
                page.set_plan(plan)
        if tab is None and plan.role is Role.FOREIGN and self.tabs.currentIndex() in _SETTINGS:
            tab = Tab.OVERVIEW
        self.show_tab(Tab(self.tabs.currentIndex()) if tab is None else tab)
        for settings in _SETTINGS:
            self.tabs.setTabVisible(settings, plan.role is not Role.FOREIGN)

    def set_status(self, status: PlanStatus) -> None:
        self._status = status
        for tab in (Tab.OVERVIEW, Tab.HISTORY):
            if page := self._pages.get(tab):
                cast("OverviewPage | HistoryPage", page).set_status(status)

    def show_progress(self) -> None:
        if overview := self._pages.get(Tab.OVERVIEW):
            cast("OverviewPage", overview).status.refresh()

    def show_tab(self, tab: Tab) -> None:
        self.tabs.setCurrentIndex(tab)
        self._show_current()

    def show_run(self, run_id: int) -> None:
        self.show_tab(Tab.HISTORY)
        cast("HistoryPage", self.page).show_run(run_id)

    def show_added(self, repository_id: str, day: date) -> None:
        self._restore_page().show_added(repository_id, day)

    def show_file(self, found: Located) -> None:
        self._restore_page().show_file(found)

    def show_changes(self, change: MassChange) -> None:
        self._restore_page().show_changes(change.repository_id, change.good, change.changed)

    def show_before(self, change: MassChange) -> None:
        self._restore_page().show_backup(change.repository_id, change.good)

    def _restore_page(self) -> "RestorePage":
        """Switches to it first."""
        self.show_tab(Tab.RESTORE)
        return cast("RestorePage", self.page)

    def _jump(self, tab: Tab) -> None:
        if self.tabs.isTabVisible(tab):
            self.show_tab(tab)

    def _show_current(self) -> None:
        if self._plan is None:
            return
        tab = Tab(self.tabs.currentIndex())
        if tab not in self._pages:
            self._pages[tab] = self._build(tab)
            self._pages[tab].set_plan(self._plan)
            self._stack.addWidget(self._pages[tab])
            if self._status:
                self.set_status(self._status)
        left, focused = self._stack.currentWidget(), self.window().focusWidget()
        if left and focused and left is not self._pages[tab] and left.isAncestorOf(focused):
            # Qt would hand the focus to the new page's first field, which a stray key then changes.
            self._stack.setFocus()
        self._stack.setCurrentWidget(self._pages[tab])

    def _build(self, tab: Tab) -> "Page":
        match tab:
            case Tab.OVERVIEW:
                from ui.gui.pages.overview.advice import Navigation
                from ui.gui.pages.overview.page import OverviewPage

                navigation = Navigation(
                    restore=partial(self.show_tab, Tab.RESTORE),
                    files=partial(self.show_tab, Tab.FILES),
                    free_space=partial(self.show_tab, Tab.SCHEDULE),
                    run=self.show_run,
                    added=self.show_added,
                    changes=self.show_changes,
                    before=self.show_before,
                )
                return OverviewPage(self._bridge, navigation)
            case Tab.RESTORE:
                from ui.gui.pages.restore.page import RestorePage

                return RestorePage(self._bridge)
            case Tab.FILES:
                from ui.gui.pages.files.page import FilesPage

                return FilesPage(self._bridge)
            case Tab.SCHEDULE:
                from ui.gui.pages.schedule.page import SchedulePage

                return SchedulePage(self._bridge)
            case Tab.HISTORY:
                from ui.gui.pages.history.page import HistoryPage

                return HistoryPage(self._bridge)

"""One plan's pages. Each is imported and built when it is first shown."""

from datetime import date
from functools import partial
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QStackedWidget

from app.domain.backup import Located
from app.domain.mass_change import MassChange
from app.domain.plan import Plan
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.navigation import LINKS, Page
from ui.gui.widgets.fields import finish_typing

if TYPE_CHECKING:
    from ui.gui.pages.destinations.page import DestinationsPage
    from ui.gui.pages.files.page import FilesPage
    from ui.gui.pages.history.page import HistoryPage
    from ui.gui.pages.overview.page import OverviewPage
    from ui.gui.pages.restore.page import RestorePage
    from ui.gui.pages.schedule.page import SchedulePage
    from ui.gui.pages.storage.page import StoragePage

    PageWidget = (
        OverviewPage
        | RestorePage
        | FilesPage
        | DestinationsPage
        | SchedulePage
        | StoragePage
        | HistoryPage
    )

_RESTORE_PAGES = (Page.FOLDERS, Page.PHOTOS, Page.DELETED, Page.CHANGES)
"""They share one widget, and with it the backup in view and a restore that is running."""


class PlanView(QStackedWidget):
    page_changed = Signal(object)

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._plan: Plan | None = None
        self._status: PlanStatus | None = None
        self._widgets: dict[Page, PageWidget] = {}
        self.current = Page.OVERVIEW
        for link in LINKS.values():
            keys = QShortcut(QKeySequence(link.keys), self)
            keys.activated.connect(partial(self._jump_to, link.page))

    @property
    def page(self) -> "PageWidget":
        return cast("PageWidget", self.currentWidget())

    def set_plan(self, plan: Plan, page: Page | None = None) -> None:
        is_other = self._plan is None or plan.id != self._plan.id
        if is_other:
            finish_typing(self.window())  # While the page still saves to the plan that it shows.
            self._status = None
        if plan != self._plan:
            self._plan = plan
            for widget in self._widgets.values():
                widget.set_plan(plan)
        if not self.current.is_offered_for(plan):
            self.current = Page.OVERVIEW
        if page or is_other:
            self.show_page(page or self.current)

    def set_status(self, status: PlanStatus) -> None:
        self._status = status
        for page in (Page.OVERVIEW, Page.DESTINATIONS, Page.HISTORY):
            if widget := self._widgets.get(page):
                cast("OverviewPage | DestinationsPage | HistoryPage", widget).set_status(status)

    def show_progress(self) -> None:
        if overview := self._widgets.get(Page.OVERVIEW):
            cast("OverviewPage", overview).status.refresh()
        if destinations := self._widgets.get(Page.DESTINATIONS):
            cast("DestinationsPage", destinations).show_progress()

    def offer_recovery_sheet(self) -> None:
        self.show_page(Page.OVERVIEW)
        cast("OverviewPage", self.page).offer_recovery_sheet()

    def show_page(self, page: Page) -> None:
        if self._plan is None or not page.is_offered_for(self._plan):
            return
        widget = self._widget_of(page, self._plan)
        left, focused = self.currentWidget(), self.window().focusWidget()
        if left and focused and left is not widget and left.isAncestorOf(focused):
            # Qt would hand the focus to the new page's first field, which a stray key then changes.
            self.setFocus()
        if page in _RESTORE_PAGES:
            cast("RestorePage", widget).show_page(page)
        self.setCurrentWidget(widget)
        self._mark(page)

    def show_run(self, run_id: int) -> None:
        self.show_page(Page.HISTORY)
        cast("HistoryPage", self.page).show_run(run_id)

    def show_added(self, repository_id: str, day: date) -> None:
        self.show_page(Page.STORAGE)
        cast("StoragePage", self.page).show_added(repository_id, day)

    def show_storage(self, repository_id: str) -> None:
        self.show_page(Page.STORAGE)
        cast("StoragePage", self.page).feed.choose(repository_id)

    def show_file(self, found: Located) -> None:
        self._restore_page().show_file(found)

    def show_changes(self, change: MassChange) -> None:
        self._restore_page().show_changes(change.repository_id, change.good, change.changed)

    def show_before(self, change: MassChange) -> None:
        self.show_backup(change.repository_id, change.good)

    def show_backup(self, repository_id: str, name: str) -> None:
        self._restore_page().show_backup(repository_id, name)

    def _jump_to(self, page: Page) -> None:
        if page in _RESTORE_PAGES:
            self.setFocus()  # Out of the sidebar, which would keep it and the keys that follow.
        self.show_page(page)

    def _restore_page(self) -> "RestorePage":
        """Switches to it first."""
        self.show_page(Page.FOLDERS)
        return cast("RestorePage", self.page)

    def _mark(self, page: Page) -> None:
        self.current = page
        self.page_changed.emit(page)

    def _follow_restore_page(self, page: Page) -> None:
        if self.current in _RESTORE_PAGES:
            self._mark(page)

    def _widget_of(self, page: Page, plan: Plan) -> "PageWidget":
        key = Page.FOLDERS if page in _RESTORE_PAGES else page
        if key not in self._widgets:
            widget = self._widgets[key] = self._build(key)
            widget.set_plan(plan)
            self.addWidget(widget)
            if self._status:
                self.set_status(self._status)
        return self._widgets[key]

    def _build(self, page: Page) -> "PageWidget":
        match page:
            case Page.OVERVIEW:
                from ui.gui.pages.overview.advice import Navigation
                from ui.gui.pages.overview.page import OverviewPage

                navigation = Navigation(
                    restore=partial(self.show_page, Page.FOLDERS),
                    files=partial(self.show_page, Page.FILES),
                    free_space=self.show_storage,
                    run=self.show_run,
                    added=self.show_added,
                    changes=self.show_changes,
                    before=self.show_before,
                )
                return OverviewPage(self._bridge, navigation)
            case Page.FILES:
                from ui.gui.pages.files.page import FilesPage

                return FilesPage(self._bridge)
            case Page.DESTINATIONS:
                from ui.gui.pages.destinations.page import DestinationsPage

                return DestinationsPage(self._bridge, partial(self.show_page, Page.OVERVIEW))
            case Page.SCHEDULE:
                from ui.gui.pages.schedule.page import SchedulePage

                return SchedulePage(self._bridge)
            case Page.STORAGE:
                from ui.gui.pages.storage.page import StoragePage

                return StoragePage(self._bridge)
            case Page.HISTORY:
                from ui.gui.pages.history.page import HistoryPage

                history = HistoryPage(self._bridge)
                history.backup_chosen.connect(self.show_backup)
                return history
            case _:
                from ui.gui.pages.restore.page import RestorePage

                restore_page = RestorePage(self._bridge)
                restore_page.browser.page_changed.connect(self._follow_restore_page)
                return restore_page

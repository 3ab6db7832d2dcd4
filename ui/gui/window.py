"""The main window: the sidebar beside a plan's page, or set-up in their place."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QMargins, Qt, Signal
from PySide6.QtGui import QAction, QCloseEvent, QHideEvent, QKeySequence, QShowEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget
from shiboken6 import isValid

from app.domain.backup import Located
from app.domain.mass_change import MassChange
from app.domain.notices import NoticeAction
from app.domain.plan import Plan, Role
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.dialogs.actions import confirm_mass_change
from ui.gui.mount_bar import MountBar
from ui.gui.navigation import LINKS, TEXT_PAGES, Page, topic_for
from ui.gui.plan_feed import PlanFeed
from ui.gui.plan_view import PlanView
from ui.gui.preloading import preload_pages
from ui.gui.restart import restart
from ui.gui.sidebar import Sidebar
from ui.gui.sizes import SMALLEST_WINDOW, Sizes
from ui.gui.splitter import Splitter
from ui.gui.theme import Tone, icon
from ui.gui.widgets.banner import Banner
from ui.gui.widgets.buttons import Action
from ui.gui.widgets.dialog import show_problem
from ui.gui.widgets.labels import title
from ui.gui.widgets.layout import column
from ui.gui.widgets.reading_width import ReadingWidth
from ui.text.problems import only_restores
from ui.text.translate import _

if TYPE_CHECKING:
    from ui.gui.help.manual import ManualWindow
    from ui.gui.pages.setup.wizard import Wizard

_LEAST_PAGE_WIDTH = 680
_PAGES_WITHOUT_HEADING = (Page.FILES, Page.SCHEDULE, Page.HISTORY)


class MainWindow(QMainWindow):
    quit_requested = Signal()
    closed = Signal()

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self.plan_id = ""
        self._first_page: Page | None = None
        self._first_file: Located | None = None
        self._sizes = Sizes.of(bridge)
        self.wizard: Wizard | None = None
        self.feed = PlanFeed(bridge, self)
        self.manual: ManualWindow | None = None
        new_plan = self._action(_("New plan"), "Ctrl+N", self.new_plan)
        new_plan.setIcon(icon("plus"))
        more = (
            self._action(_("Manual"), "Shift+F1", self.open_manual),
            self._action(_("Keyboard shortcuts"), "Ctrl+?", self._open_shortcuts),
            None,
            self._action(_("Preferences"), "Ctrl+,", self._open_preferences),
            self._action(_("About"), "F1", self._open_about),
            self._action(_("Quit"), "Ctrl+Q", self.quit_requested.emit),
        )
        self.sidebar = Sidebar(bridge, new_plan, more)
        self.view = PlanView(bridge)
        self.mounts = MountBar(bridge, self.feed)

        self.home_banner = Banner()
        if problem := bridge.service.home_problem:
            self.home_banner.say(only_restores(problem), Tone.BAD, [(_("Try again"), restart)])

        self._title = title()
        self._title.setContentsMargins(0, 4, 0, 6)
        self._title.hide()
        parts = column(self.home_banner, self._title, self.view, self.mounts, grow=self.view)
        self._content = content = ReadingWidth(parts, QMargins(14, 14, 20, 16))
        self._plans = Splitter(bridge, "window", gap=6)
        self._plans.add("sidebar", self.sidebar, self.sidebar.usual_width, least=150)
        self._plans.add("page", content, 900, least=_LEAST_PAGE_WIDTH)
        self._plans.set_growing(content)
        self._screens = QStackedWidget()
        self._screens.addWidget(QWidget())
        self._screens.addWidget(self._plans)
        self.setCentralWidget(self._screens)
        self.setMinimumSize(SMALLEST_WINDOW)

        self.sidebar.plan_chosen.connect(self.show_plan)
        self.sidebar.pages.chosen.connect(self.view.show_page)
        self.view.page_changed.connect(self._show_page)
        self.feed.plans_changed.connect(self._show_plans)
        self.feed.statuses_changed.connect(self._show_statuses)
        self.feed.progressed.connect(self._fill_sidebar)
        self.feed.progressed.connect(self.view.show_progress)
        self.feed.failed.connect(partial(show_problem, self))
        self._action(_("Next plan"), "Ctrl+PgDown", partial(self.sidebar.step, 1))
        self._action(_("Previous plan"), "Ctrl+PgUp", partial(self.sidebar.step, -1))
        self._action(_("Close the window"), "Ctrl+W", self.close)

    @property
    def is_in_use(self) -> bool:
        """Whether it or a window of its own shows, or set-up is half done."""
        shows = any(each.isVisible() for each in (self, *self.findChildren(QWidget)))
        return shows or self.wizard is not None

    def present(self) -> None:
        """The first time, it shows once its size has been read, so that it does not jump."""
        if not self._sizes.is_loaded:
            self._sizes.loaded.connect(self.present)
            return
        if not self.testAttribute(Qt.WidgetAttribute.WA_WState_Created):
            self._sizes.apply_to(self)
        _bring_forward(self)

    def show_plan(self, plan_id: str, page: Page | None = None) -> None:
        """Works also for a new plan that the window has not loaded yet."""
        self.plan_id = plan_id
        self._first_page = page
        if plan_id in self.feed.plans:
            self._show_plans()
        else:
            self.feed.reload()

    def show_file(self, path: bytes) -> None:
        def show(found: Located) -> None:
            self._first_file = found
            self.show_plan(found.plan_id, Page.FOLDERS)

        self._bridge.call(self, partial(self._bridge.service.browse.locate, path), show)

    def follow_notice(self, plan_id: str, action: NoticeAction) -> None:
        """Opens what a notification's button promised."""
        pages = {NoticeAction.SHOW_FILES: Page.HISTORY, NoticeAction.FREE_SPACE: Page.STORAGE}
        self.show_plan(plan_id, pages.get(action, Page.OVERVIEW))
        that_was_me = partial(confirm_mass_change, self, self._bridge, plan_id)
        answers: dict[NoticeAction, Callable[[MassChange], None]] = {
            NoticeAction.SHOW_CHANGES: self.view.show_changes,
            NoticeAction.RESTORE_FROM_BEFORE: self.view.show_before,
            NoticeAction.THAT_WAS_ME: lambda _change: that_was_me(),
        }

        def answer(status: PlanStatus) -> None:
            # The window may have only just opened, and the warning may be answered already.
            if status.mass_change:
                self.show_plan(plan_id)
                self.view.set_plan(status.plan)
                answers[action](status.mass_change)

        if action in answers:
            self._bridge.call(self, partial(self._bridge.service.status.of, plan_id), answer)

    def new_plan(self) -> None:
        if self.wizard is None:
            from ui.gui.pages.setup.wizard import Wizard

            self.wizard = Wizard(self._bridge, [plan.name for plan in self.feed.plans.values()])
            self.wizard.finished.connect(self._finish_set_up)
            self.wizard.cancelled.connect(self._leave_set_up)
            self._screens.addWidget(self.wizard)
            self._screens.setCurrentWidget(self.wizard)

    def open_manual(self) -> None:
        from ui.gui.help.manual import ManualWindow

        if not (self.manual and isValid(self.manual)):
            self.manual = ManualWindow(self._bridge, self)
        self.manual.reader.open("user/set-up.md" if self.wizard else topic_for(self.view.current))
        _bring_forward(self.manual)

    def showEvent(self, event: QShowEvent) -> None:
        self.feed.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self.feed.stop()
        self._sizes.note(self)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() is QEvent.Type.ActivationChange and self.isActiveWindow():
            self.feed.reload()
        super().changeEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        # With no plan there is no reason to stay in the background.
        if self.wizard and not self.wizard.busy and not self.feed.plans:
            self.quit_requested.emit()
        self.closed.emit()

    def _action(self, text: str, keys: str, chosen: Action) -> QAction:
        action = QAction(text, self)
        action.setShortcut(QKeySequence(keys))
        action.triggered.connect(lambda: chosen())
        self.addAction(action)
        return action

    def _show_plans(self) -> None:
        plans = self.feed.plans
        if not plans:
            self.new_plan()
            return
        if self.wizard and self.wizard.is_unasked_and_untouched:
            self._drop_wizard()
        if self.plan_id not in plans:
            self.plan_id = next(iter(plans))
        self.view.set_plan(plans[self.plan_id], self._first_page)
        if self._first_file:
            self.view.show_file(self._first_file)
        self._first_page = self._first_file = None
        self._show_statuses()
        if self.wizard is None and self._screens.currentWidget() is not self._plans:
            self._screens.setCurrentWidget(self._plans)
            self.sidebar.pages.setFocus()
            preload_pages(self)

    def _show_page(self, page: Page) -> None:
        self.sidebar.pages.mark(page)
        self._content.set_bounded(page in TEXT_PAGES)
        self._title.say(LINKS[page].title if page in _PAGES_WITHOUT_HEADING else "")

    def _show_statuses(self) -> None:
        self._fill_sidebar()
        if status := self.feed.statuses.get(self.plan_id):
            self.view.set_status(status)

    def _fill_sidebar(self) -> None:
        self.sidebar.show_plans(self.feed.plans, self.feed.statuses, self.plan_id)

    def _finish_set_up(self, plan: Plan) -> None:
        self.feed.plans[plan.id] = plan
        self.plan_id = plan.id
        self._first_page = Page.FOLDERS if plan.role is Role.FOREIGN else Page.OVERVIEW
        is_new = self.wizard is not None and self.wizard.has_made_plan
        self._leave_set_up()
        if is_new:
            self.view.offer_recovery_sheet()
        self.feed.reload()

    def _leave_set_up(self) -> None:
        self._drop_wizard()
        self._show_plans()

    def _drop_wizard(self) -> None:
        if self.wizard:
            self._screens.removeWidget(self.wizard)
            self._screens.setCurrentIndex(0)
            self.wizard.deleteLater()
            self.wizard = None

    def _open_preferences(self) -> None:
        from ui.gui.dialogs.preferences import PreferencesDialog

        PreferencesDialog(self._bridge, self).open()

    def _open_shortcuts(self) -> None:
        from ui.gui.help.shortcuts import ShortcutsDialog

        ShortcutsDialog(self).open()

    def _open_about(self) -> None:
        from ui.gui.dialogs.about import AboutDialog

        AboutDialog(self._bridge, self, self.open_manual).open()


def _bring_forward(window: QWidget) -> None:
    window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
    window.show()
    window.raise_()
    window.activateWindow()

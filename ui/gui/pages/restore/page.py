"""The restore page, put together."""

from datetime import date

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QHideEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QTabBar, QWidget

from app.domain.backup import Located
from app.domain.errors import Reason
from app.domain.events import JobKind
from app.domain.plan import Plan, Role
from app.domain.restore import Existing
from ui.gui.bridge import Bridge
from ui.gui.pages.restore.actions import EraseAction, MountButton
from ui.gui.pages.restore.browser import Browser
from ui.gui.pages.restore.chosen_files import Choice
from ui.gui.pages.restore.compare import ComparePane
from ui.gui.pages.restore.destination import DestinationChooser, FresherLine, Notices
from ui.gui.pages.restore.folders import FolderPane
from ui.gui.pages.restore.footer import Footer
from ui.gui.pages.restore.pane import shortcut
from ui.gui.pages.restore.restoring import Restoring
from ui.gui.pages.restore.selection import Shelf
from ui.gui.pages.restore.space import SpacePane
from ui.gui.widgets.empty_state import EmptyState
from ui.gui.widgets.layout import STRETCH, column, panel, row, tab_as_laid_out
from ui.text.translate import _


class RestorePage(QWidget):
    def __init__(self, bridge: Bridge):
        super().__init__()
        self.shelf = shelf = Shelf(bridge, self)
        self.footer = Footer(shelf)
        self.erase = EraseAction(self, shelf)
        self.browser = Browser(shelf, self._menu(), self)
        self.destination = DestinationChooser(shelf)
        self.notices = Notices(shelf)
        self.mount_button = MountButton(shelf)
        self.empty = EmptyState("archive-restore")
        self.restoring = Restoring(shelf)
        search = self.browser.search
        self._tools = panel(
            column(
                row(search, self.mount_button, grow=search),
                row(self.browser.modes, STRETCH, self.destination),
                spacing=6,
            )
        )
        parts = (self._tools, FresherLine(shelf), self.notices, self.browser, self.empty)
        self._layout = layout = column(
            *parts, self.restoring.report, self.footer, self.restoring, spacing=8
        )
        layout.setStretchFactor(self.browser, 1)
        layout.setStretchFactor(self.empty, 1)
        self.setLayout(layout)
        self._connect()
        self._show_state()

    def set_plan(self, plan: Plan) -> None:
        self.shelf.set_plan(plan)

    def show_added(self, repository_id: str, day: date) -> None:
        """What the backups of that day added."""
        self.shelf.go_to_day(repository_id, day)
        self.browser.switch_to(SpacePane)
        self.browser.pane_of(SpacePane).show_added()

    def show_backup(self, repository_id: str, name: str) -> None:
        self.shelf.go_to_named(repository_id, name)
        self.browser.switch_to(FolderPane)

    def show_file(self, found: Located) -> None:
        self.browser.show_path(found.path, found.is_folder)
        QTimer.singleShot(0, self, self.browser.folders.table.setFocus)  # After the search's turn.

    def show_changes(self, repository_id: str, old: str, new: str) -> None:
        self.shelf.go_to_named(repository_id, new)
        self.browser.pane_of(ComparePane).wanted = old
        self.browser.switch_to(ComparePane)

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self.shelf.wake()
            # Whoever walks the tabs with the arrow keys keeps the focus there.
            on_tabs = isinstance(self.window().focusWidget(), QTabBar)
            if not on_tabs or QApplication.mouseButtons() != Qt.MouseButton.NoButton:
                QTimer.singleShot(0, self, self._offer_search)

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self.shelf.sleep()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Buttons come and go, so the order is settled when Tab is pressed."""
        tab_as_laid_out(self._layout)
        return super().focusNextPrevChild(forward)

    def _connect(self) -> None:
        footer, restoring, browser = self.footer, self.restoring, self.browser
        browser.chose.connect(self._take_choice)
        browser.chose.connect(self.erase.take_choice)
        footer.restore.connect(lambda: restoring.in_place(footer.choice))
        footer.replace.connect(lambda: restoring.in_place(footer.choice, Existing.REPLACE))
        footer.restore_elsewhere.connect(lambda: restoring.elsewhere(footer.choice))
        restoring.started.connect(self._restore_started)
        restoring.ended.connect(self._restore_ended)
        self.shelf.state_changed.connect(self._show_state)
        self.mount_button.clicked.connect(self._open_in_file_manager)
        shortcut(self, _("Search"), ["Ctrl+F"], self._focus_search)
        shortcut(self, _("Clear the search"), ["Escape"], browser.search.clear)
        shortcut(self, _("Older backup"), ["Alt+Left"], lambda: browser.timeline_bar.step(-1))
        shortcut(self, _("Newer backup"), ["Alt+Right"], lambda: browser.timeline_bar.step(1))

    def _menu(self) -> list[QAction]:
        separator = QAction(self)
        separator.setSeparator(True)
        return [
            shortcut(self, _("Restore"), ["Ctrl+R"], self.footer.restore_button.click),
            shortcut(self, _("Restore to…"), ["Ctrl+Shift+R"], self.footer.elsewhere_button.click),
            self.erase,
            separator,
        ]

    def _take_choice(self, choice: Choice) -> None:
        self.shelf.holding = self.isVisible() and choice.count > 0 and not choice.whole_folder
        self.footer.show_choice(choice)

    def _offer_search(self) -> None:
        if isinstance(self.browser.pane, SpacePane):
            self.browser.pane.table.setFocus()
        else:
            self._focus_search()

    def _focus_search(self) -> None:
        self.browser.search.setFocus(Qt.FocusReason.ShortcutFocusReason)

    def _open_in_file_manager(self) -> None:
        pane = self.browser.pane
        folder = pane.folder if isinstance(pane, SpacePane) else self.browser.folders.folder
        if self.shelf.backup:
            self.mount_button.open(self.shelf.backup, folder)

    def _restore_started(self) -> None:
        self.browser.preview.hold()
        if self.footer.isAncestorOf(self.focusWidget()):
            self.browser.pane.table.setFocus()
        self._show_state()

    def _restore_ended(self) -> None:
        self.browser.preview.resume()
        self.footer.show_choice(self.footer.choice)
        self._show_state()

    def _show_state(self) -> None:
        shelf, busy = self.shelf, self.restoring.job is not None
        browsing = bool(shelf.backups) or not (shelf.loaded or shelf.problem)
        self.browser.setVisible(browsing)
        self.empty.setVisible(not browsing)
        self.mount_button.setEnabled(bool(shelf.backups))
        self.restoring.setVisible(busy)
        self.footer.setVisible(browsing and not busy)
        self.footer.setEnabled(not busy)
        if not browsing:
            self._explain_emptiness()

    def _explain_emptiness(self) -> None:
        shelf, say = self.shelf, self.empty.say
        if shelf.running(JobKind.BACKUP):
            say(_("A backup is running"), _("Its files are listed here as soon as it ends."))
        elif shelf.refreshing:
            say(_("Looking for backups…"), _("You can browse as soon as the newest has been read."))
        elif shelf.problem and shelf.problem.reason is Reason.DESTINATION_ABSENT:
            say(
                _("“{destination}” is not connected").format(destination=shelf.name),
                _("Connect it to see its backups. After that, you can browse them without it."),
                (_("Look again"), shelf.refresh),
            )
        elif shelf.problem:
            say(_("The backups cannot be listed yet"), _("The message above says what is needed."))
        elif shelf.plan.role is Role.ACTIVE:
            say(
                _("No backups yet"),
                _("After the first backup, every version of your files can be found here."),
                (_("Back up now"), lambda: shelf.bridge.service.backups.start(shelf.plan)),
            )
        else:
            say(_("No backups here"), _("This destination holds none for this plan."))

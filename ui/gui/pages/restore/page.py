"""Lays out the parts of the restore page, and connects them."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QHideEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QWidget

from app.domain.backup import Located
from app.domain.errors import Reason
from app.domain.events import JobKind
from app.domain.plan import Plan, Role
from app.domain.restore import Existing
from ui.gui.bridge import Bridge
from ui.gui.navigation import Page
from ui.gui.page_list import PageList
from ui.gui.pages.restore.actions import EraseAction, MountButton
from ui.gui.pages.restore.browser import Browser
from ui.gui.pages.restore.chosen_files import ChosenFiles
from ui.gui.pages.restore.compare import ComparePane
from ui.gui.pages.restore.destination import (
    DestinationChooser,
    DestinationMessages,
    NewerBackupBanner,
)
from ui.gui.pages.restore.file_actions import FileActions
from ui.gui.pages.restore.footer import Footer
from ui.gui.pages.restore.pane import shortcut
from ui.gui.pages.restore.restoring import RestoreRunner
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.widgets.empty_state import EmptyState
from ui.gui.widgets.layout import column, panel, row, tab_as_laid_out
from ui.text.translate import _


class RestorePage(QWidget):
    def __init__(self, bridge: Bridge):
        super().__init__()
        self.selection = selection = BackupSelection(bridge, self)
        self.footer = Footer(selection)
        self.restoring = RestoreRunner(selection, self)
        self.erase = EraseAction(self, selection)
        self.file_actions = FileActions(self, selection)
        self.browser = Browser(selection, self._menu(), self)
        self.destination = DestinationChooser(selection)
        self.messages = DestinationMessages(selection)
        self.mount_button = MountButton(selection)
        self.empty = EmptyState("archive-restore")
        search = self.browser.search
        tools = panel(row(search, self.destination, self.mount_button, grow=search))
        newer_backup_banner = NewerBackupBanner(selection)
        parts = (tools, newer_backup_banner, self.messages, self.browser, self.empty)
        self._layout = layout = column(
            *parts, self.restoring.report, self.footer, self.restoring, spacing=8
        )
        layout.setStretchFactor(self.browser, 1)
        layout.setStretchFactor(self.empty, 1)
        self.setLayout(layout)
        self._starts_in_list = False
        self._focusing = QTimer(self, singleShot=True, interval=0)
        self._focusing.timeout.connect(self._give_first_focus)
        self._connect()
        self._show_state()

    def set_plan(self, plan: Plan) -> None:
        self.selection.set_plan(plan)
        if self.isVisible() and not self.restoring.job:
            self.restoring.undo_offer.refresh()

    def show_page(self, page: Page) -> None:
        self.browser.show_page(page)
        tab_as_laid_out(self._layout)  # For a Tab that comes from the sidebar.
        if self.isVisible():
            self._take_focus()

    def show_backup(self, repository_id: str, name: str) -> None:
        self.selection.go_to_named(repository_id, name)
        self.browser.switch_to(Page.FOLDERS)

    def show_file(self, found: Located) -> None:
        self.browser.show_path(found.path, found.is_folder)
        self._starts_in_list = True
        if self.isVisible():
            self._take_focus()

    def show_changes(self, repository_id: str, old: str, new: str) -> None:
        self.selection.go_to_named(repository_id, new)
        self.browser.pane_of(ComparePane).wanted = old
        self.browser.switch_to(Page.CHANGES)

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self.selection.activate()
            self._take_focus()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self.selection.deactivate()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Buttons come and go, so the order is settled when Tab is pressed."""
        tab_as_laid_out(self._layout)
        return super().focusNextPrevChild(forward)

    def _connect(self) -> None:
        footer, restoring, browser = self.footer, self.restoring, self.browser
        browser.files_chosen.connect(self._on_files_chosen)
        browser.files_chosen.connect(self.erase.set_choice)
        browser.files_chosen.connect(self.file_actions.set_choice)
        self.file_actions.opened.connect(browser.open_entry)
        browser.restore_wanted.connect(footer.restore_button.click)
        footer.restore.connect(lambda: restoring.in_place(footer.choice))
        footer.replace.connect(lambda: restoring.in_place(footer.choice, Existing.REPLACE))
        footer.restore_elsewhere.connect(lambda: restoring.elsewhere(footer.choice))
        restoring.undo_offer.take_key_from(browser.search)
        restoring.started.connect(self._restore_started)
        restoring.ended.connect(self._restore_ended)
        self.selection.state_changed.connect(self._show_state)
        self.mount_button.clicked.connect(self._open_in_file_manager)
        search = shortcut(self, _("Search"), ["Ctrl+F"], self._focus_search)
        search.setShortcutContext(Qt.ShortcutContext.WindowShortcut)
        shortcut(self, _("Clear the search"), ["Escape"], browser.search.clear)
        shortcut(self, _("Older backup"), ["Alt+Left"], lambda: browser.timeline_bar.step(-1))
        shortcut(self, _("Newer backup"), ["Alt+Right"], lambda: browser.timeline_bar.step(1))
        shortcut(self, _("Go to a date"), ["Ctrl+D"], browser.timeline_bar.pick_date)

    def _menu(self) -> tuple[list[QAction], list[QAction]]:
        first, second = QAction(self), QAction(self)
        for separator in (first, second):
            separator.setSeparator(True)
        files = self.file_actions
        return [
            files.open,
            shortcut(self, _("Restore"), ["Ctrl+R"], self.footer.restore_button.click),
            shortcut(self, _("Restore to…"), ["Ctrl+Shift+R"], self.footer.elsewhere_button.click),
            self.restoring.undo_offer.action,
            first,
            files.show,
            files.copy_path,
        ], [second, self.erase]

    def _on_files_chosen(self, choice: ChosenFiles) -> None:
        self.selection.keeps_position = self.isVisible() and choice.has_selected_rows
        self.footer.show_choice(choice)

    def _take_focus(self) -> None:
        # It stays in the sidebar while the user moves along that with the arrow keys.
        in_sidebar = isinstance(self.window().focusWidget(), PageList)
        is_clicked = QApplication.mouseButtons() != Qt.MouseButton.NoButton
        if self._starts_in_list or is_clicked or not in_sidebar:
            self._focusing.start()

    def _give_first_focus(self) -> None:
        if self._starts_in_list:
            self._starts_in_list = False
            self.browser.folders.table.setFocus()
        else:
            self._focus_search()

    def _focus_search(self) -> None:
        self.browser.search.setFocus(Qt.FocusReason.ShortcutFocusReason)

    def _open_in_file_manager(self) -> None:
        if self.selection.backup:
            self.mount_button.open(self.selection.backup, self.browser.folders.folder)

    def _restore_started(self) -> None:
        self.browser.preview.suspend()
        if self.footer.isAncestorOf(self.focusWidget()):
            self.browser.pane.table.setFocus()
        self._show_state()

    def _restore_ended(self) -> None:
        self.browser.preview.resume()
        self.footer.show_choice(self.footer.choice)
        self.browser.look_again()
        self._show_state()

    def _show_state(self) -> None:
        selection, busy = self.selection, self.restoring.job is not None
        browsing = bool(selection.backups) or not (selection.loaded or selection.problem)
        self.browser.setVisible(browsing)
        self.empty.setVisible(not browsing)
        self.mount_button.setEnabled(bool(selection.backups))
        self.restoring.setVisible(busy)
        self.footer.setVisible(browsing and not busy)
        self.footer.setEnabled(not busy)
        if not browsing:
            self._show_empty_state()

    def _show_empty_state(self) -> None:
        selection, say = self.selection, self.empty.say
        if selection.running(JobKind.BACKUP):
            say(_("A backup is running"), _("Its files are listed here as soon as it ends."))
        elif selection.refreshing:
            say(_("Looking for backups…"), _("You can browse as soon as the newest has been read."))
        elif selection.problem and selection.problem.reason is Reason.DESTINATION_ABSENT:
            say(
                _("“{destination}” is not connected").format(destination=selection.name),
                _("Connect it to see its backups. After that, you can browse them without it."),
                (_("Look again"), selection.refresh),
            )
        elif selection.problem:
            say(_("The backups cannot be listed yet"), _("The message above says what is needed."))
        elif selection.plan.role is Role.ACTIVE:
            say(
                _("No backups yet"),
                _("After the first backup, every version of your files can be found here."),
                (_("Back up now"), lambda: selection.bridge.service.backups.start(selection.plan)),
            )
        else:
            say(_("No backups here"), _("This destination holds none for this plan."))

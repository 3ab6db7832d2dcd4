"""The first step: a drive that is plugged in, a folder, or the way on to a cloud or a NAS."""

from collections.abc import Callable, Collection
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent

from app.domain.errors import Problem, Reason
from app.domain.events import DrivesChanged, Event
from app.domain.location import Drive, Inspection
from ui.gui.bridge import Bridge
from ui.gui.dialogs.steps import disk_space
from ui.gui.dialogs.steps.step import AddressStep, Goal
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Message
from ui.gui.widgets.buttons import Action, Button
from ui.gui.widgets.labels import SMALL, ElidedLabel, IconLabel, hint
from ui.gui.widgets.layout import STRETCH, add_to, clear, column, row, tab_as_laid_out
from ui.gui.widgets.pickers import pick_folder
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _

_SPACING = 8


class WhereStep(AddressStep):
    nas_wanted = Signal()
    cloud_wanted = Signal()

    def __init__(
        self,
        bridge: Bridge,
        goal: Goal,
        inspect: Callable[[bytes], Inspection] | None = None,
        without_drives: Collection[str] = (),
    ) -> None:
        super().__init__(goal)
        self._bridge = bridge
        self._service = bridge.service
        self._query_drives = bridge.latest(self)
        self._query_address = bridge.latest(self)
        self._inspect = inspect
        self._without_drives = without_drives
        self._drives: dict[str, Drive] = {}
        self._drive_buttons: dict[str, DestinationButton] = {}
        self._chosen: str | bytes | None = None
        """A drive's UUID, or a folder."""
        self._needed: int | None = None
        self.touched = False
        self.heading = {
            Goal.NEW_PLAN: _("Where should your backups go?"),
            Goal.ADD: _("Where else should your backups go?"),
            Goal.RESTORE: _("Where is your backup?"),
            Goal.MOVE: _("Where are these backups now?"),
        }[goal]
        self._list = column(spacing=_SPACING)
        self._other = DestinationButton("folder", self._pick_folder)
        self._other.confirmed.connect(self.submitted)
        cloud = DestinationButton("cloud", self.cloud_wanted.emit)
        cloud.say(_("Cloud storage"), _("Nextcloud, S3, Backblaze B2 and others"))
        nas = DestinationButton("server", self.nas_wanted.emit)
        nas.say(_("A NAS or another computer"), _("A Windows share, SFTP, or a server with Borg"))
        self._no_drives = hint(_("To use an external drive, plug it in and it will appear here."))
        add_to(self.body, self._list, cloud, nas, self._other)
        add_to(self.body, self._no_drives, self.banners, STRETCH)
        self.body.setSpacing(_SPACING)
        self.setFocusProxy(cloud)
        tab_as_laid_out(self.body)
        self.verticalScrollBar().rangeChanged.connect(self._reveal_banners)
        self._show()
        bridge.service_event.connect(self._on_event)
        self._query_drives(self._service.drives.list, self._on_drives)

    def set_needed(self, needed: int | None) -> None:
        self._needed = needed
        self._show()

    def inspect_then_submit(self) -> None:
        self._inspect_chosen(then_submit=True)

    def _reveal_banners(self) -> None:
        if self.banners.isVisible():
            self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())

    def _on_event(self, event: Event) -> None:
        if isinstance(event, DrivesChanged):
            self._query_drives(self._service.drives.list, self._on_drives)

    def _on_drives(self, drives: list[Drive]) -> None:
        drives = [drive for drive in drives if drive.uuid not in self._without_drives]
        self._drives = {drive.uuid: drive for drive in drives}
        if list(self._drives) != list(self._drive_buttons):
            self._build_drive_buttons()
        if isinstance(self._chosen, str) and self._chosen not in self._drives:
            self._query_address.cancel()
            self._forget()
            self._chosen = None
        # Preselect a drive only while this step shows, or a later step would use it unseen.
        if self._chosen is None and drives and not self.is_passed:
            largest = max(drives, key=lambda drive: drive.size)
            self._chosen, self.ready = largest.uuid, True
            if self.isVisible():
                self._drive_buttons[largest.uuid].setFocus()
            if largest.mount_point:
                self._inspect_chosen()
        self._show()

    def _build_drive_buttons(self) -> None:
        clear(self._list)
        self._drive_buttons = {
            uuid: DestinationButton("usb", partial(self._choose, uuid)) for uuid in self._drives
        }
        for choice in self._drive_buttons.values():
            self._list.addWidget(choice)
            choice.confirmed.connect(self.submitted)
        tab_as_laid_out(self.body)

    def _pick_folder(self) -> None:
        title = (
            _("Choose the folder of your backup")
            if self.goal.finds_backups
            else _("Choose a folder for your backups")
        )
        pick_folder(self, title, self._choose)

    def _choose(self, chosen: str | bytes) -> None:
        self._chosen, self.touched = chosen, True
        (self._drive_buttons[chosen] if isinstance(chosen, str) else self._other).setFocus()
        self._inspect_chosen()

    def _forget(self) -> None:
        self.address, self.inspection, self.ready = None, None, False
        self.banners.say([])

    def _inspect_chosen(self, then_submit: bool = False) -> None:
        chosen, drives, inspect = self._chosen, self._service.drives, self._inspect
        if chosen is None:
            return

        def work() -> tuple[bytes, Inspection | None]:
            folder = drives.mount(chosen) if isinstance(chosen, str) else chosen
            return folder, inspect(folder) if inspect else None

        self._forget()
        self._show()
        self._query_address(work, partial(self._on_inspected, then_submit), self._show_problem)

    def _on_inspected(self, then_submit: bool, found: tuple[bytes, Inspection | None]) -> None:
        self.address, self.inspection = found
        self.ready = True
        messages = self._about_backups_here()
        if not messages and self.inspection and self.inspection.shares_disk_with_sources:
            messages = [disk_space.same_disk()]
        self.banners.say(messages)
        self._show()
        if then_submit and not messages:
            self.submitted.emit()

    def _show_problem(self, problem: Problem) -> None:
        if problem.reason is Reason.DRIVE_NOT_YOURS:
            fix = (_("Take ownership"), partial(self._take_ownership, problem.path))
        else:
            fix = (_("Try again"), partial(self._inspect_chosen))
        self.banners.say([Message(describe(problem), Tone.BAD, [fix])])

    def _take_ownership(self, path: bytes) -> None:
        chosen, drives = self._chosen, self._service.drives

        def take() -> None:
            if uuid := chosen if isinstance(chosen, str) else drives.uuid_at(path):
                drives.take_ownership(uuid)

        self._bridge.call(self, take, lambda _none: self._inspect_chosen())

    def _show(self) -> None:
        space = self.inspection.space if self.inspection else None
        for uuid, choice in self._drive_buttons.items():
            drive, chosen = self._drives[uuid], uuid == self._chosen
            facts = disk_space.drive_facts(
                drive, drive.space or (space if chosen else None), self._needed
            )
            choice.say(formats.text(drive.label), *facts)
            choice.setChecked(chosen)
        self._other.setChecked(isinstance(self._chosen, bytes))
        if isinstance(self._chosen, bytes):
            facts = disk_space.summary(space, self._needed) if space else (_("Folder"), Tone.MUTED)
            self._other.say(formats.path(self._chosen), *facts)
        else:
            name = _("Another folder") if self._drives else _("A folder")
            self._other.say(name, _("On a second disk or a mounted network share"))
        self._no_drives.setVisible(not self._drives)
        self.button_text = self._button_text()
        self.changed.emit()


class DestinationButton(Button):
    confirmed = Signal()
    """Enter was pressed while the button is checked."""

    def __init__(self, icon_name: str, action: Action) -> None:
        super().__init__("", action, "choice")
        self.setCheckable(True)
        self.name = ElidedLabel(bold=True)
        self.facts = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self._mark = IconLabel("chevron-right", Tone.MUTED)
        words = column(self.name, self.facts, spacing=1)
        self._row = row(IconLabel(icon_name, side=24), words, self._mark, spacing=14, grow=words)
        self._row.setContentsMargins(16, 11, 16, 11)
        self.setLayout(self._row)
        self.toggled.connect(self._show_mark)

    def say(self, name: str, facts: str, tone: Tone = Tone.MUTED) -> None:
        self.name.setText(name)
        self.facts.setText(facts)
        self.facts.set_tone(tone)
        self.setAccessibleName(name)
        self.setAccessibleDescription(facts)

    def nextCheckState(self) -> None:
        """The step decides which button is checked, so a click must not toggle it."""

    def sizeHint(self) -> QSize:
        return self._row.sizeHint()

    def minimumSizeHint(self) -> QSize:
        return self._row.minimumSize()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.isChecked() and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.confirmed.emit()
        else:
            super().keyPressEvent(event)

    def _show_mark(self, chosen: bool) -> None:
        self._mark.set_icon(*(("check", Tone.ACCENT) if chosen else ("chevron-right", Tone.MUTED)))

"""The first step: a drive that is plugged in, a folder, or the way on to a server."""

from collections.abc import Callable, Collection
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent

from app.domain.errors import Problem, Reason
from app.domain.events import DrivesChanged, Event
from app.domain.location import Drive, Inspection
from ui.gui.bridge import Bridge
from ui.gui.dialogs.steps import disk_space
from ui.gui.dialogs.steps.step import Aim, PlaceStep
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Message
from ui.gui.widgets.buttons import Action, Button
from ui.gui.widgets.labels import SMALL, ElidedLabel, IconLabel, hint
from ui.gui.widgets.layout import GAP, STRETCH, add_to, clear, column, row, tab_as_laid_out
from ui.gui.widgets.pickers import pick_folder
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _


class WhereStep(PlaceStep):
    server_wanted = Signal()

    def __init__(
        self,
        bridge: Bridge,
        aim: Aim,
        inspect: Callable[[bytes], Inspection] | None = None,
        without_drives: Collection[str] = (),
    ) -> None:
        super().__init__(aim)
        self._bridge = bridge
        self._service = bridge.service
        self._ask_drives = bridge.latest(self)
        self._ask_place = bridge.latest(self)
        self._inspect = inspect
        self._without_drives = without_drives
        self._drives: dict[str, Drive] = {}
        self._choices: dict[str, DestinationButton] = {}
        self._chosen: str | bytes | None = None
        """A drive's UUID, or a folder."""
        self._needed: int | None = None
        self.touched = False
        self.heading = {
            Aim.NEW_PLAN: _("Where should your backups go?"),
            Aim.ADD: _("Where else should your backups go?"),
            Aim.RESTORE: _("Where is your backup?"),
            Aim.MOVE: _("Where are these backups now?"),
        }[aim]
        self._list = column(spacing=GAP)
        self._other = DestinationButton("folder", self._pick_folder)
        self._other.confirmed.connect(self.submitted)
        server = DestinationButton("server", self.server_wanted.emit)
        server.say(_("A server"), _("Any machine with Borg that you reach over SSH"))
        self._no_drives = hint(_("To use an external drive, plug it in and it will appear here."))
        add_to(self.body, self._list, self._other, server, self._no_drives, self.banners, STRETCH)
        self.setFocusProxy(self._other)
        self._show()
        bridge.happened.connect(self._hear)
        self._ask_drives(self._service.drives.list, self._take_drives)

    def set_needed(self, needed: int | None) -> None:
        self._needed = needed
        self._show()

    def look_then_submit(self) -> None:
        self._look(then_submit=True)

    def _hear(self, event: Event) -> None:
        if isinstance(event, DrivesChanged):
            self._ask_drives(self._service.drives.list, self._take_drives)

    def _take_drives(self, drives: list[Drive]) -> None:
        drives = [drive for drive in drives if drive.uuid not in self._without_drives]
        self._drives = {drive.uuid: drive for drive in drives}
        if list(self._drives) != list(self._choices):
            self._build_choices()
        if isinstance(self._chosen, str) and self._chosen not in self._drives:
            self._ask_place.cancel()
            self._forget()
            self._chosen = None
        # Never behind the user's back: a later step would go on with a drive that nobody chose.
        if self._chosen is None and drives and not self.is_behind:
            largest = max(drives, key=lambda drive: drive.size)
            self._chosen, self.ready = largest.uuid, True
            if self.isVisible():
                self._choices[largest.uuid].setFocus()
            if largest.mount_point:
                self._look()
        self._show()

    def _build_choices(self) -> None:
        clear(self._list)
        self._choices = {
            uuid: DestinationButton("usb", partial(self._choose, uuid)) for uuid in self._drives
        }
        for choice in self._choices.values():
            self._list.addWidget(choice)
            choice.confirmed.connect(self.submitted)
        tab_as_laid_out(self.body)

    def _pick_folder(self) -> None:
        title = (
            _("Choose the folder of your backup")
            if self.aim.finds_backups
            else _("Choose a folder for your backups")
        )
        pick_folder(self, title, self._choose)

    def _choose(self, chosen: str | bytes) -> None:
        self._chosen, self.touched = chosen, True
        self._look()

    def _forget(self) -> None:
        self.location, self.place, self.ready = None, None, False
        self.banners.say([])

    def _look(self, then_submit: bool = False) -> None:
        chosen, drives, inspect = self._chosen, self._service.drives, self._inspect
        if chosen is None:
            return

        def look() -> tuple[bytes, Inspection | None]:
            folder = drives.mount(chosen) if isinstance(chosen, str) else chosen
            return folder, inspect(folder) if inspect else None

        self._forget()
        self._show()
        self._ask_place(look, partial(self._take_place, then_submit), self._refuse)

    def _take_place(self, then_submit: bool, found: tuple[bytes, Inspection | None]) -> None:
        self.location, self.place = found
        self.ready = True
        messages = self._about_backups_here()
        if not messages and self.place and self.place.shares_disk_with_sources:
            messages = [disk_space.same_disk()]
        self.banners.say(messages)
        self._show()
        if then_submit and not messages:
            self.submitted.emit()

    def _refuse(self, problem: Problem) -> None:
        if problem.reason is Reason.DRIVE_NOT_YOURS:
            fix = (_("Take ownership"), partial(self._take_ownership, problem.path))
        else:
            fix = (_("Try again"), partial(self._look))
        self.banners.say([Message(describe(problem), Tone.BAD, [fix])])

    def _take_ownership(self, path: bytes) -> None:
        chosen, drives = self._chosen, self._service.drives

        def take() -> None:
            if uuid := chosen if isinstance(chosen, str) else drives.uuid_at(path):
                drives.take_ownership(uuid)

        self._bridge.call(self, take, lambda _none: self._look())

    def _show(self) -> None:
        space = self.place.space if self.place else None
        for uuid, choice in self._choices.items():
            drive, chosen = self._drives[uuid], uuid == self._chosen
            facts = disk_space.drive_facts(
                drive, drive.space or (space if chosen else None), self._needed
            )
            choice.say(formats.text(drive.label), *facts)
            choice.setChecked(chosen)
        self._other.setChecked(isinstance(self._chosen, bytes))
        if isinstance(self._chosen, bytes):
            facts = disk_space.room(space, self._needed) if space else (_("Folder"), Tone.MUTED)
            self._other.say(formats.path(self._chosen), *facts)
        else:
            name = _("Another folder") if self._drives else _("A folder")
            self._other.say(name, _("On a second disk or a mounted network share"))
        self._no_drives.setVisible(not self._drives)
        self.verb = self._verb()
        self.changed.emit()


class DestinationButton(Button):
    confirmed = Signal()
    """Enter was pressed on the place that is already chosen."""

    def __init__(self, icon_name: str, action: Action) -> None:
        super().__init__("", action, "choice")
        self.setCheckable(True)
        self.name = ElidedLabel(bold=True)
        self.facts = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self._mark = IconLabel("chevron-right", Tone.MUTED)
        words = column(self.name, self.facts, spacing=1)
        self._row = row(IconLabel(icon_name, side=24), words, self._mark, spacing=14, grow=words)
        self._row.setContentsMargins(16, 12, 16, 12)
        self.setLayout(self._row)
        self.toggled.connect(self._show_mark)

    def say(self, name: str, facts: str, tone: Tone = Tone.MUTED) -> None:
        self.name.setText(name)
        self.facts.setText(facts)
        self.facts.set_tone(tone)
        self.setAccessibleName(name)
        self.setAccessibleDescription(facts)

    def nextCheckState(self) -> None:
        """The step marks its choice; a click alone does not."""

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

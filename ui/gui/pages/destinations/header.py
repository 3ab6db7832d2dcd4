"""A destination in one row: its name, its state, its free space, Eject and its menu."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QWidget

from app.domain.errors import Problem
from app.domain.location import Cloud, DriveFolder, Folder, Server
from app.domain.plan import Plan
from app.domain.status import DestinationStatus
from ui.gui.bridge import Bridge
from ui.gui.pages.destinations.menu import DestinationMenu
from ui.gui.theme import Tone, restyle
from ui.gui.widgets.buttons import button, icon_button
from ui.gui.widgets.dialog import show_problem
from ui.gui.widgets.labels import SMALL, ElidedLabel, IconLabel, plain_tooltip
from ui.gui.widgets.layout import GAP, STRETCH, column, row
from ui.gui.widgets.progress import Meter
from ui.text.destination_facts import own_space, room, title
from ui.text.translate import _

_ICONS = {Folder: "folder", DriveFolder: "usb", Server: "server", Cloud: "cloud"}
ICON_SIDE = 22
# Ejecting switches a drive off, after which nothing tells when it is unplugged.
_SAFE_MILLISECONDS = 60_000


class DestinationHeader(QWidget):
    def __init__(
        self, bridge: Bridge, page: QWidget, line: Callable[[DestinationStatus, datetime], str]
    ) -> None:
        """`line` words what goes under the name."""
        super().__init__()
        self._bridge = bridge
        self._words = line
        self._drive_uuid = ""
        self._just_ejected = QTimer(self, singleShot=True, interval=_SAFE_MILLISECONDS)
        self._icon = IconLabel("folder", side=ICON_SIDE)
        self._name = ElidedLabel(bold=True)
        self.line = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self._meter = Meter(_("Space used"))
        self._free = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self._meter.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 22)
        self._free.setFixedWidth(self._meter.width())
        self._eject = button(_("Eject"), self._eject_now)
        self.menu = DestinationMenu(bridge, self, page)
        self._more = icon_button("ellipsis", "")
        self._more.setMenu(self.menu)
        words = column(self._name, self.line, spacing=1)
        measure = column(STRETCH, self._meter, self._free, STRETCH, spacing=4)
        parts = (self._icon, words, self._eject, measure, self._more)
        self.setLayout(row(*parts, spacing=GAP, grow=words))

    def set_status(self, plan: Plan, status: DestinationStatus) -> None:
        destination, space = status.destination, status.space
        drive = destination.drive
        self._drive_uuid = drive.uuid if drive else ""
        icon = _ICONS[type(destination.location)]
        self._icon.set_icon(icon, Tone.TEXT if status.present else Tone.FAINT)
        name = title(destination, plan)
        self._name.setText(name)
        self._more.setAccessibleName(_("More for {destination}").format(destination=name))
        self._more.setToolTip(plain_tooltip(self._more.accessibleName()))
        self.menu.set_status(plan, status)
        line = self._words(status, self._bridge.service.now())
        safe = self._just_ejected.isActive() and space is None and not status.working
        self.line.say(_("Safe to unplug") if safe else line)
        self._show_room(status)
        self._eject.setVisible(bool(drive and space))
        self._eject.setEnabled(not status.working)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.menu.popup(event.globalPos())

    def _show_room(self, status: DestinationStatus) -> None:
        space = own_space(status)
        self._meter.setVisible(space is not None)
        if space:
            self._meter.set_fraction(1 - space.free / max(space.total, 1))
            restyle(self._meter, "tone", "warning" if status.filling_up else "")
        self._free.say(room(status))

    def _eject_now(self) -> None:
        self._eject.setEnabled(False)
        self.line.say(_("Ejecting. Do not unplug it yet."))
        eject = partial(self._bridge.service.drives.eject, self._drive_uuid)
        self._bridge.call(self, eject, self._say_ejected, self._say_refused)

    def _say_ejected(self, _nothing: None) -> None:
        self._just_ejected.start()
        self._eject.hide()
        self.line.say(_("Safe to unplug"))

    def _say_refused(self, problem: Problem) -> None:
        self._eject.setEnabled(True)
        self.line.say(_("Not ejected"))
        show_problem(self, problem, [(_("Try again"), self._eject_now)])

"""The card that lists a plan's destinations, each with its state and its free space."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QWidget

from app.domain.destination import Destination
from app.domain.errors import Problem
from app.domain.location import Cloud, DriveFolder, Folder, Server
from app.domain.plan import Plan, Role
from app.domain.status import DestinationStatus, PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.dialogs.actions import check_now
from ui.gui.pages.overview.destination_menu import DestinationMenu
from ui.gui.theme import Tone, restyle
from ui.gui.widgets.buttons import button, icon_button, link_button
from ui.gui.widgets.dialog import show_problem
from ui.gui.widgets.labels import SMALL, ElidedLabel, IconLabel, heading, plain_tooltip
from ui.gui.widgets.layout import GAP, STRETCH, Card, add_to, clear, column, panel, row
from ui.gui.widgets.progress import Meter
from ui.text import formats
from ui.text.checks import budget_used
from ui.text.status import destination_line, schedule_line
from ui.text.translate import _


class DestinationsCard(Card):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self.setAccessibleName(_("Destinations"))
        self._bridge = bridge
        self._status: PlanStatus
        self._list = column(spacing=GAP)
        self._rows: dict[tuple[str, str], DestinationRow] = {}
        self._add = link_button(_("Add destination"), self._add_one)
        self._check = link_button(_("Check now"), self._check_all)
        header = row(heading(_("Destinations")), STRETCH, self._check, self._add, spacing=GAP)
        add_to(self.body, header, self._list)

    def set_status(self, status: PlanStatus) -> None:
        self._status = status
        keys = [(status.plan.id, each.destination.repository_id) for each in status.destinations]
        if keys != list(self._rows):
            clear(self._list)
            self._rows = {key: DestinationRow(self._bridge, self) for key in keys}
            for one in self._rows.values():
                self._list.addWidget(one)
        for one, each in zip(self._rows.values(), status.destinations, strict=True):
            one.set_status(status.plan, each)
        active = status.plan.role is Role.ACTIVE
        self._add.setVisible(active)
        self._check.setVisible(status.last_backup is not None or not active)

    def _add_one(self) -> None:
        from ui.gui.dialogs.add_destination import add_destination

        last = self._status.last_backup
        add_destination(self, self._bridge, self._status.plan, last.totals.size if last else None)

    def _check_all(self) -> None:

        check_now(self, self._bridge, self._status.plan, None)


_ICONS = {Folder: "folder", DriveFolder: "usb", Server: "server", Cloud: "cloud"}
_ICON_SIDE = 22
_SPACING = 12
# Ejecting switches a drive off, after which nothing tells when it is unplugged.
_SAFE_MILLISECONDS = 60_000


class DestinationRow(QWidget):
    def __init__(self, bridge: Bridge, card: QWidget) -> None:
        super().__init__()
        self._bridge = bridge
        self._plan_id = self._repository_id = self._drive_uuid = ""
        self._just_ejected = QTimer(self, singleShot=True, interval=_SAFE_MILLISECONDS)
        self._icon = IconLabel("folder", side=_ICON_SIDE)
        self._name = ElidedLabel(bold=True)
        self._line = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self._schedule = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self._budget = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self._meter = Meter(_("Space used"))
        self._free = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self._meter.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 20)
        self._free.setFixedWidth(self._meter.width())
        self._eject = button(_("Eject"), self._eject_now)
        self._auto_eject = QCheckBox(_("Eject after each backup"))
        self._auto_eject.clicked.connect(self._save_auto_eject)
        self._menu = DestinationMenu(bridge, self, card)
        self._more = icon_button("ellipsis", "")
        self._more.setMenu(self._menu)
        words = column(self._name, self._line, self._schedule, self._budget, spacing=1)
        measure = column(STRETCH, self._meter, self._free, STRETCH, spacing=4)
        option = row(self._auto_eject, STRETCH)
        option.setContentsMargins(_ICON_SIDE + _SPACING, 0, 0, 0)
        self._option = panel(option)
        top = row(self._icon, words, self._eject, measure, self._more, spacing=_SPACING, grow=words)
        self.setLayout(column(top, self._option, spacing=6))

    def set_status(self, plan: Plan, status: DestinationStatus) -> None:
        destination, space = status.destination, status.space
        drive = destination.drive
        self._plan_id, self._repository_id = plan.id, destination.repository_id
        self._drive_uuid = drive.uuid if drive else ""
        icon = _ICONS[type(destination.location)]
        self._icon.set_icon(icon, Tone.TEXT if status.present else Tone.FAINT)
        name = _title(destination, plan)
        self._name.setText(name)
        self._more.setAccessibleName(_("More for {destination}").format(destination=name))
        self._more.setToolTip(plain_tooltip(self._more.accessibleName()))
        self._menu.set_status(plan, status)
        now = self._bridge.service.now()
        self._schedule.say(schedule_line(plan, status, now))
        self._budget.say(budget_used(destination, status.check_state, now))
        line = destination_line(status, now)
        safe = self._just_ejected.isActive() and space is None and not status.working
        self._line.say(_("Safe to unplug") if safe else line)
        self._show_measure(status)
        self._eject.setVisible(bool(drive and space))
        self._eject.setEnabled(not status.working)
        self._option.setVisible(bool(drive) and plan.role is Role.ACTIVE)
        self._auto_eject.setChecked(destination.eject_after_backup)

    def _show_measure(self, status: DestinationStatus) -> None:
        """A server, like a drive that is away, does not tell how large it is."""
        space, text = None if status.destination.location.is_remote else status.space, ""
        self._meter.setVisible(space is not None)
        if space:
            self._meter.set_fraction(1 - space.free / max(space.total, 1))
            restyle(self._meter, "tone", "warning" if status.filling_up else "")
            text = _("{free} free of {total}").format(
                free=formats.size(space.free), total=formats.size(space.total)
            )
        elif status.stored is not None:
            text = _("{size} used").format(size=formats.size(status.stored))
        self._free.say(text)

    def _eject_now(self) -> None:
        self._eject.setEnabled(False)
        self._line.say(_("Ejecting. Do not unplug it yet."))
        eject = partial(self._bridge.service.drives.eject, self._drive_uuid)
        self._bridge.call(self, eject, self._say_ejected, self._say_refused)

    def _say_ejected(self, _nothing: None) -> None:
        self._just_ejected.start()
        self._eject.hide()
        self._line.say(_("Safe to unplug"))

    def _say_refused(self, problem: Problem) -> None:
        self._eject.setEnabled(True)
        self._line.say(_("Not ejected"))
        show_problem(self, problem, [(_("Try again"), self._eject_now)])

    def _save_auto_eject(self, wanted: bool) -> None:
        change = partial(replace, eject_after_backup=wanted)
        save = self._bridge.service.destinations.change
        self._bridge.save(self, partial(save, self._plan_id, self._repository_id, change))


def _title(destination: Destination, plan: Plan) -> str:
    """Its given name. Or a drive's label or a server's name, unless another has the same."""
    is_unique = sum(each.name == destination.name for each in plan.destinations) == 1
    if destination.nickname or (
        is_unique and (destination.drive or destination.location.is_remote)
    ):
        return formats.name(destination.name)
    if destination.drive:
        # Twin drives mount at the same path, too.
        return f"{formats.name(destination.name)} ({formats.text(destination.drive.uuid[:9])})"
    return formats.path(destination.address)

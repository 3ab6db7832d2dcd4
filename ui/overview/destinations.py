"""A row for each destination, all with the same measure: how full its disk is."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QWidget

from app.errors import Problem
from app.model.plan import Plan, Role
from app.model.status import DestinationStatus, PlanStatus
from ui.bridge import Bridge
from ui.theme import Tone, restyle
from ui.widgets.buttons import button
from ui.widgets.dialogs import show_problem
from ui.widgets.labels import SMALL, ElidedLabel, IconLabel
from ui.widgets.layout import STRETCH, Card, clear, column, row
from ui.widgets.progress import Meter
from ui.wording import formats
from ui.wording.status import destination_line
from ui.wording.translate import _

_ICON_SIDE = 22
_SPACING = 12
# Ejecting switches a drive off, after which nothing tells when it is unplugged.
_SAFE_MILLISECONDS = 60_000


class DestinationsCard(Card):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__(_("Destinations"))
        self._bridge = bridge
        self._list = column(spacing=_SPACING)
        self._rows: dict[tuple[str, str], DestinationRow] = {}
        self.body.addLayout(self._list)

    def set_status(self, status: PlanStatus) -> None:
        keys = [(status.plan.id, each.destination.repository_id) for each in status.destinations]
        if keys != list(self._rows):
            clear(self._list)
            self._rows = {key: DestinationRow(self._bridge, *key) for key in keys}
            for one in self._rows.values():
                self._list.addWidget(one)
        for one, each in zip(self._rows.values(), status.destinations, strict=True):
            one.set_status(status.plan, each)


class DestinationRow(QWidget):
    def __init__(self, bridge: Bridge, plan_id: str, repository_id: str) -> None:
        super().__init__()
        self._bridge = bridge
        self._plan_id = plan_id
        self._repository_id = repository_id
        self._drive_uuid = ""
        self._just_ejected = QTimer(self, singleShot=True, interval=_SAFE_MILLISECONDS)
        self._icon = IconLabel("folder", side=_ICON_SIDE)
        self._name = ElidedLabel(bold=True)
        self._line = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self._meter = Meter(_("Space used"))
        self._free = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self._meter.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 20)
        self._free.setFixedWidth(self._meter.width())
        self._eject = button(_("Eject"), self._eject_now)
        self._auto_eject = QCheckBox(_("Eject after each backup"))
        self._auto_eject.clicked.connect(self._save_auto_eject)
        words = column(self._name, self._line, spacing=1)
        measure = column(STRETCH, self._meter, self._free, STRETCH, spacing=4)
        self._option = QWidget()
        option = row(self._auto_eject, STRETCH)
        option.setContentsMargins(_ICON_SIDE + _SPACING, 0, 0, 0)
        self._option.setLayout(option)
        top = row(self._icon, words, self._eject, measure, spacing=_SPACING, grow=words)
        self.setLayout(column(top, self._option, spacing=6))

    def set_status(self, plan: Plan, status: DestinationStatus) -> None:
        destination, space = status.destination, status.space
        drive = destination.drive
        self._drive_uuid = drive.uuid if drive else ""
        self._icon.set_icon(
            "usb" if drive else "folder", Tone.TEXT if status.present else Tone.FAINT
        )
        self._name.setText(
            formats.name(destination.name) if drive else formats.path(destination.folder)
        )
        line = destination_line(status, self._bridge.service.now())
        safe = self._just_ejected.isActive() and space is None and not status.working
        self._line.say(_("Safe to unplug") if safe else line)
        self._meter.setVisible(space is not None)
        self._free.setVisible(space is not None)
        if space:
            self._meter.set_fraction(1 - space.free / max(space.total, 1))
            restyle(self._meter, "tone", "warning" if status.filling_up else "")
            self._free.setText(
                _("{free} free of {total}").format(
                    free=formats.size(space.free), total=formats.size(space.total)
                )
            )
        self._eject.setVisible(bool(drive and space))
        self._eject.setEnabled(not status.working)
        self._option.setVisible(bool(drive) and plan.role is Role.ACTIVE)
        self._auto_eject.setChecked(destination.eject_after_backup)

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
        repository_id = self._repository_id

        def change(plan: Plan) -> Plan:
            destinations = tuple(
                replace(one, eject_after_backup=wanted)
                if one.repository_id == repository_id
                else one
                for one in plan.destinations
            )
            return replace(plan, destinations=destinations)

        self._bridge.save(self, partial(self._bridge.service.plans.update, self._plan_id, change))

"""All about one destination, with its usual actions in sight."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from app.domain.plan import Plan, Role
from app.domain.status import DestinationStatus
from ui.gui.bridge import Bridge
from ui.gui.pages.destinations.header import ICON_SIDE, DestinationHeader
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banners, Message
from ui.gui.widgets.buttons import Action, button
from ui.gui.widgets.labels import ElidedLabel, Label
from ui.gui.widgets.layout import GAP, STRETCH, Card, add_to, clear, column, row
from ui.gui.widgets.progress import ProgressRow
from ui.text import formats
from ui.text.destination_facts import facts, state, title, trouble
from ui.text.translate import _


class DestinationCard(Card):
    def __init__(self, bridge: Bridge, page: QWidget, show_overview: Action) -> None:
        super().__init__()
        self._bridge = bridge
        self._plan_id = self._repository_id = ""
        self._shown: list[tuple[str, str]] = []
        self._header = DestinationHeader(bridge, page, lambda status, _now: state(status))
        menu = self._header.menu
        self._facts = QGridLayout()
        self._facts.setColumnStretch(1, 1)
        self._facts.setHorizontalSpacing(20)
        self._facts.setVerticalSpacing(6)
        self._show_overview = show_overview
        self._address = ElidedLabel(tone=Tone.MUTED)
        self._trouble = Banners()
        self._progress = ProgressRow()
        self._auto_eject = QCheckBox(_("Eject after each backup"))
        self._auto_eject.clicked.connect(self._save_auto_eject)
        self._back_up = button(_("Back up here now"), menu.back_up)
        self._check = button(_("Check…"), menu.check)
        self._sheet = button(_("Recovery sheet…"), menu.export_key)
        actions = row(self._back_up, self._check, self._sheet, STRETCH)
        parts = (self._address, self._trouble, self._facts, self._auto_eject, self._progress)
        below = column(*parts, actions, spacing=GAP)
        below.setContentsMargins(ICON_SIDE + GAP, 2, 0, 2)
        add_to(self.body, self._header, below)

    def set_status(self, plan: Plan, status: DestinationStatus) -> None:
        destination, is_active = status.destination, plan.role is Role.ACTIVE
        self._plan_id, self._repository_id = plan.id, destination.repository_id
        self._header.set_status(plan, status)
        self._header.line.set_tone(_tone(status))
        address, text = formats.path(destination.address), trouble(status)
        self._address.say("" if address == title(destination, plan) else address)
        what_to_do = [(_("What to do"), self._show_overview)]
        self._trouble.say([Message(text, Tone.BAD, what_to_do)] if text else [])
        self._show_facts(facts(plan, status, self._bridge.service.now()))
        self._auto_eject.setVisible(bool(destination.drive) and is_active)
        self._auto_eject.setChecked(destination.eject_after_backup)
        self._back_up.setVisible(is_active)
        self._back_up.setEnabled(not status.working)
        self._check.setEnabled(not status.checking)
        self._sheet.setVisible(destination.encrypted)
        self.show_progress()

    def show_progress(self) -> None:
        jobs = self._bridge.service.jobs.at(self._repository_id, self._plan_id)
        job = next((job for job in jobs if job.activity.kind.is_run), None)
        self._progress.setVisible(job is not None)
        if job:
            self._progress.follow(job)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._header.menu.popup(event.globalPos())

    def _show_facts(self, lines: list[tuple[str, str]]) -> None:
        if lines != self._shown:
            self._shown = lines
            clear(self._facts)
            for number, (name, text) in enumerate(lines):
                self._facts.addWidget(Label(name, Tone.MUTED), number, 0, Qt.AlignmentFlag.AlignTop)
                self._facts.addWidget(Label(text, wrap=True), number, 1)

    def _save_auto_eject(self, wanted: bool) -> None:
        change = partial(replace, eject_after_backup=wanted)
        save = self._bridge.service.destinations.change
        self._bridge.save(self, partial(save, self._plan_id, self._repository_id, change))


def _tone(status: DestinationStatus) -> Tone:
    if status.working or status.checking:
        return Tone.ACCENT
    if status.problem or status.overdue or status.check_state.alarm:
        return Tone.BAD
    if status.filling_up or status.unfinished:
        return Tone.WARNING
    return Tone.GOOD if status.present and not status.waiting else Tone.MUTED

"""Set-up: where, what, password. Nothing is written before its last button."""

from collections.abc import Collection
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QWidget

from app.domain.destination import PasswordStorage
from app.domain.errors import Problem, Reason
from app.domain.importing import Caveat, ImportCandidate
from app.domain.location import Address, Inspection
from app.domain.plan import Plan, Role
from ui.gui.bridge import Bridge
from ui.gui.dialogs.fixes import export_key
from ui.gui.dialogs.steps.flow import Flow, S
from ui.gui.dialogs.steps.password import KnownPasswordStep, PasswordStep, password_step_for
from ui.gui.dialogs.steps.step import AddressStep, Goal, Step
from ui.gui.dialogs.steps.where import WhereStep
from ui.gui.pages.setup.what import WhatStep
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.labels import IconLabel, Label, hint
from ui.gui.widgets.layout import STRETCH, column, panel, row
from ui.text.translate import _


class Wizard(Flow):
    def __init__(self, bridge: Bridge, taken_names: Collection[str]) -> None:
        offer = ImportOffer(bridge)
        existing = link_button(_("I already have a backup"), self._ask_for_backup)
        other_ways = panel(column(row(existing, STRETCH), offer, spacing=2))
        super().__init__(bridge, export_key, other_ways, can_cancel=bool(taken_names))
        self._margins.setContentsMargins(20, 20, 20, 20)
        self.has_made_plan = False
        self._welcome = _welcome()
        self._header.insertWidget(0, self._welcome)
        offer.imported.connect(lambda plans: self.finished.emit(plans[0]))
        self.what = self._add_step(WhatStep(bridge, taken_names))
        self._kept.append(self.what)
        self.where = WhereStep(bridge, Goal.NEW_PLAN, self._inspect)
        self.what.measurer.changed.connect(lambda: self.where.set_needed(self.what.needed))
        self._go_to(self._add_step(self.where))

    @property
    def is_unasked_and_untouched(self) -> bool:
        in_use = self._can_cancel or self.where.touched or self.busy
        return self.step is self.where and not (in_use or QApplication.activeModalWidget())

    @property
    def _restoring(self) -> bool:
        asks_password = isinstance(self.step, PasswordStep) and self.what not in self._visited
        return asks_password or self._chosen.goal is Goal.RESTORE

    def showEvent(self, event: QShowEvent) -> None:
        self.what.measurer.measure(self.what.settings.selection)
        super().showEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        self.what.measurer.stop()

    def _inspect(self, folder: bytes) -> Inspection:
        return self._service.plans.inspect(folder, self.what.sources)

    def _caption(self) -> str:
        if self._restoring:
            return _("Restore from a backup")
        number = 1 + sum(isinstance(step, WhatStep | PasswordStep) for step in self._visited)
        return _("Step {number} of 3").format(number=number)

    def _show_step(self) -> None:
        welcomes = self.step is self.where and not self._can_cancel
        self._welcome.setVisible(welcomes)
        self._titles.setVisible(not welcomes)
        super()._show_step()

    def _go_on(self, step: Step) -> None:
        if isinstance(step, PasswordStep):
            (self._connect if self._restoring else self._create)(
                step.password, PasswordStorage.KEYRING
            )
        elif step is self.what:
            self._ask_last()
        elif self._chosen.holds_backups:
            self._connect(None, PasswordStorage.KEYRING)
        else:
            self._ask_what()

    def _ask_for_backup(self) -> None:
        self._go_to(self._add_step(WhereStep(self._bridge, Goal.RESTORE)))

    def _add_step(self, step: S) -> S:
        if isinstance(step, AddressStep):
            step.back_up_anyway.connect(self._ask_what)
        return super()._add_step(step)

    def _ask_what(self) -> None:
        self.what.set_address(self._chosen.address)
        self._go_to(self.what)

    def _ask_last(self) -> None:
        step = password_step_for(self._chosen.inspection)
        what_follows = _(
            "The first backup starts now. After that Haypile backs up every hour, thins out old "
            "backups, and starts when you log in."
        )
        step.more.addWidget(hint(what_follows))
        self._go_to(self._add_step(step))

    def _ask_password(self) -> None:
        self._go_to(self._add_step(KnownPasswordStep(restoring=True)))

    def _create(self, password: str | None, storage: PasswordStorage) -> None:
        service = self._service
        settings = self.what.settings

        def create(address: Address) -> Plan:
            plan = service.plans.create(
                settings, [address], password, storage, password is not None
            )
            service.backups.start(plan)
            return plan

        failed = partial(self._fail, partial(self._create, password))
        self._run(_("Preparing the destination…"), create, self._created, failed)

    def _created(self, plan: Plan) -> None:
        self.has_made_plan = True
        self._bridge.save(self.window(), self._service.preferences.enable_start_at_login)
        self._finish(plan, protect=plan.destinations[0])

    def _connect(self, password: str | None, storage: PasswordStorage) -> None:
        connect = partial(self._service.recovery.connect, password=password, storage=storage)
        failed = partial(self._not_connected, password)
        self._run(_("Opening the backup…"), connect, self._connected, failed)

    def _connected(self, plans: list[Plan]) -> None:
        for plan in plans:
            if plan.role is not Role.ACTIVE:
                self._service.browse.refresh(plan, plan.destinations[-1].repository_id)
        self._finish(plans[0])

    def _not_connected(self, password: str | None, problem: Problem) -> None:
        address = self._chosen.address
        if problem.reason in (Reason.KEY_MISSING, Reason.CONFIG_DAMAGED) and address:
            from ui.gui.dialogs.key_import import connect_with_key

            connect_with_key(self, self._bridge, address, self._connected)
        else:
            self._fail(partial(self._connect, password), problem)


def _welcome() -> QWidget:
    greeting = Label(_("Welcome to Haypile"), bold=True, scale=1.7)
    question = Label(_("Where should your backups go?"), Tone.MUTED, scale=1.1)
    parts = (IconLabel("haypile", side=60), greeting, question)
    lines = column(*(row(STRETCH, part, STRETCH) for part in parts), spacing=6)
    lines.setContentsMargins(0, 4, 0, 8)
    return panel(lines)


class ImportOffer(QWidget):
    imported = Signal(object)
    """With the list of new plans."""

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._found = Label(tone=Tone.MUTED)
        self._found.hide()
        link = link_button(_("Import from Vorta, Pika or borgmatic"), self._open)
        self.setLayout(column(row(link, STRETCH), self._found, spacing=2))
        bridge.call(self, lambda: bridge.service.imports.find(), self._announce)

    def _announce(self, found: tuple[list[ImportCandidate], list[Problem]]) -> None:
        new = (c for c in found[0] if all(n.caveat is not Caveat.ALREADY_HERE for n in c.notes))
        if tools := ", ".join(dict.fromkeys(each.tool.value for each in new)):
            self._found.say(_("Found on this computer: {tools}.").format(tools=tools))

    def _open(self) -> None:
        from ui.gui.dialogs.import_plans import ImportDialog

        ImportDialog(self, self._bridge, self.imported.emit).open()

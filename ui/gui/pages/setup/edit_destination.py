"""Tells a plan where a destination is now, or how its server is reached."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.destination import Destination
from app.domain.location import Address, Server
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.pages.setup.flow import Flow
from ui.gui.pages.setup.flow_dialog import FlowDialog
from ui.gui.pages.setup.step import Aim, Step
from ui.gui.pages.setup.where import WhereStep
from ui.gui.widgets.buttons import Action, link_button
from ui.gui.widgets.dialogs import show_problem
from ui.text import formats
from ui.text.translate import _


def edit_destination(
    parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str, done: Action | None = None
) -> None:
    dialog = FlowDialog(parent, _("Edit a destination"), _Editing(bridge, plan, repository_id))
    if done:
        dialog.accepted.connect(done)
    dialog.open()


class _Editing(Flow):
    def __init__(self, bridge: Bridge, plan: Plan, repository_id: str) -> None:
        old = plan.at(repository_id)
        moved = link_button(_("These backups are now on a drive or in a folder"), self._ask_where)
        super().__init__(bridge, moved if old.location.is_remote else None)
        self._plan_id = plan.id
        self._old = old
        if isinstance(old.location, Server):
            self._ask_server(Aim.MOVE, old.location)
        else:
            self._ask_where()

    def _ask_where(self) -> None:
        self._go_to(self._adopt(WhereStep(self._bridge, Aim.MOVE)))

    def _position(self) -> str:
        text = _("Haypile knows the backups from {place} by themselves, wherever they are moved.")
        return text.format(place=formats.path(self._old.address))

    def _go_on(self, step: Step) -> None:
        self._work(
            _("Looking for the backups…"), self._save, self._saved, partial(show_problem, self)
        )

    def _save(self, location: Address) -> Plan:
        destinations, old = self._service.destinations, self._old
        if isinstance(location, Server) and location.is_same_place(old.location):
            change = partial(replace, location=location)
            destinations.change(self._plan_id, old.repository_id, change)
        else:
            destinations.move(self._plan_id, old.repository_id, location)
        return self._service.plans.get(self._plan_id)

    def _saved(self, plan: Plan) -> None:
        new = plan.at(self._old.repository_id)
        self._finish(plan, protect=None if _is_append_only(self._old) else new)


def _is_append_only(destination: Destination) -> bool:
    return destination.location.append_only

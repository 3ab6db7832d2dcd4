"""Reads the list of files, after bringing it up to date where that is possible."""

from collections.abc import Callable
from typing import TypeVar

from app.domain.backup import Backup
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Problem, Reason, Remedy
from app.domain.plan import Plan
from app.service import BackupsView
from ui.cli import console, exits, passwords
from ui.cli.context import Session
from ui.cli.exits import Exit
from ui.cli.waiting import wait_unless_busy
from ui.text.translate import _

T = TypeVar("T")


class Catalog:
    def __init__(
        self,
        session: Session,
        plan: Plan,
        destination: Destination,
        needs_destination: bool = False,
    ) -> None:
        self._session = session
        self._plan = plan
        self._destination = destination
        self._needs_destination = needs_destination
        self.exit = Exit.SUCCESS
        """ATTENTION once the destination was there but could not be read."""

    def backups(self) -> list[Backup]:
        return self.read(BackupsView.backups)

    def read(self, query: Callable[[BackupsView], T]) -> T:
        try:
            return query(self._current_view())
        except HaypileError as error:
            if error.reason is not Reason.CATALOG_DAMAGED:
                raise
        return query(self._current_view())

    def _current_view(self) -> BackupsView:
        problem = self._refresh()
        view = self._session.service.browse.view(self._plan, self._destination.repository_id)
        if problem is None:
            return view
        if problem.reason.needs_password:
            view.backups()  # The user has been asked already. This may be locked too.
        if problem.reason is Reason.STOPPED or not passwords.retrying(
            self._session, self._plan, self._destination, view.backups
        ):
            raise HaypileError.of(problem)
        if problem.reason is Reason.DESTINATION_BUSY:
            return view
        # Damage to one backup must not keep the others from being restored.
        if self._needs_destination and problem.reason.remedy is not Remedy.REPAIR:
            raise HaypileError.of(problem)
        exits.explain(problem)
        console.message(_("Going by the list of files that is saved on this computer."))
        self.exit = Exit.attention_if(problem.reason.remedy is not Remedy.WAIT)
        return view

    def _refresh(self) -> Problem | None:
        plan, destination, browse = self._plan, self._destination, self._session.service.browse
        try:
            passwords.retrying(
                self._session,
                plan,
                destination,
                lambda: wait_unless_busy(browse.refresh(plan, destination.repository_id)),
            )
        except HaypileError as error:
            return error.problem
        return None

"""Reads the list of files, after bringing it up to date where that is possible."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from app.domain.backup import Backup
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Problem, Reason, Remedy
from app.domain.plan import Plan
from app.service import BackupsView
from ui.cli import console, exits, passwords
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.waiting import wait_unless_busy
from ui.text.translate import _

if TYPE_CHECKING:
    from app.service import Whereabouts

T = TypeVar("T")


@dataclass
class FreshCatalog:
    cli: CliContext
    plan: Plan
    destination: Destination
    needs_destination: bool = False
    """Otherwise the saved catalog will do when the destination cannot be read."""
    exit_code: Exit = Exit.SUCCESS
    """ATTENTION if the destination was connected but could not be read."""

    def backups(self) -> list[Backup]:
        return self.read(BackupsView.backups)

    def whereabouts(self) -> "Whereabouts":
        """To be asked within `read`."""
        return self.cli.service.browse.whereabouts(self.plan, self.destination.repository_id)

    def read(self, query: Callable[[BackupsView], T]) -> T:
        try:
            return query(self._current_view())
        except HaypileError as error:
            if error.reason is not Reason.CATALOG_DAMAGED:
                raise
        return query(self._current_view())

    def _current_view(self) -> BackupsView:
        problem = self._refresh()
        view = self.cli.service.browse.view(self.plan, self.destination.repository_id)
        if problem is None:
            return view
        if problem.reason is Reason.DESTINATION_ROLLED_BACK:
            self.exit_code = Exit.ATTENTION
            if not self.needs_destination:  # Otherwise the work itself says so.
                exits.explain(problem)
            return view
        if problem.reason is Reason.LOCAL_STATE_UNWRITABLE:
            raise HaypileError.of(problem)  # The command then starts again, in a scratch place.
        if problem.reason.needs_password:
            view.backups()  # Raises if the catalog is locked too, without asking again.
        if problem.reason is Reason.STOPPED or not self._with_password(view.backups):
            raise HaypileError.of(problem)
        if problem.reason is Reason.DESTINATION_BUSY:
            return view
        # Damage to one backup must not keep the others from being restored.
        if self.needs_destination and problem.reason.remedy is not Remedy.REPAIR:
            raise HaypileError.of(problem)
        exits.explain(problem)
        console.message(_("Using the list of files that is saved on this computer."))
        self.exit_code = Exit.attention_if(problem.reason.remedy is not Remedy.WAIT)
        return view

    def _refresh(self) -> Problem | None:
        start = partial(self.cli.service.browse.refresh, self.plan, self.destination.repository_id)
        try:
            self._with_password(lambda: wait_unless_busy(start()))
        except HaypileError as error:
            return error.problem
        return None

    def _with_password(self, work: Callable[[], T]) -> T:
        return passwords.retrying(self.cli, self.plan, self.destination, work)

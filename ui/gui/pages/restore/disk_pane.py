"""The base of the panes whose rows also depend on a disk, which may be slow or may hang."""

from collections.abc import Callable
from enum import Enum, auto
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from ui.gui.bridge import LatestCall
from ui.gui.pages.restore.pane import Pane, T
from ui.text.translate import _

if TYPE_CHECKING:
    from app.service import Whereabouts

R = TypeVar("R")
QUICK_SECONDS = 0.2
PATIENT_SECONDS = 30.0


class Disks(Enum):
    ANSWERED = auto()
    AWAITED = auto()
    SILENT = auto()


UNANSWERED = {
    Disks.AWAITED: _("Still looking for what was deleted since the last backup…"),
    Disks.SILENT: _("A disk does not answer, so its latest deletions are not listed."),
}


class DiskPane(Pane[T]):
    def ask(self, work: Callable[["Whereabouts"], R], show: Callable[[R, Disks], object]) -> None:
        """Shows what is known at once. If a disk was slow, it shows the full answer later."""
        selection = self.selection
        whereabouts = partial(
            selection.bridge.service.browse.whereabouts, selection.plan, selection.repository_id
        )

        def attempt(seconds: float, otherwise: Disks) -> tuple[R, Disks]:
            asked = whereabouts(seconds)
            found = work(asked)
            return found, Disks.ANSWERED if asked.is_complete else otherwise

        def answered(answer: tuple[R, Disks]) -> None:
            show(*answer)
            if answer[1] is Disks.AWAITED:
                again = partial(attempt, PATIENT_SECONDS, Disks.SILENT)
                self._patiently(again, answered, selection.fail)

        self._patiently.cancel()
        self.query(partial(attempt, QUICK_SECONDS, Disks.AWAITED), answered, selection.fail)

    def clear(self) -> None:
        self._patiently.cancel()
        super().clear()

    @cached_property
    def _patiently(self) -> LatestCall:
        """Apart from `query`, which it must not hold up."""
        return self.selection.bridge.latest(self)

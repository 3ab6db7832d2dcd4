"""A check's budget of time and of download, its progress, and how far it has come."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from app.domain.checks import CheckPosition
from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import Check, CheckProgress, Downloaded

T = TypeVar("T")

_STEPS = 10**9
_NEARLY_ALL = 0.99
_SECONDS_BETWEEN_POSITIONS = 10


class CheckBudget:
    def __init__(self, task: Check, parent: ParentConnection):
        self._task, self._parent = task, parent
        self._began = self._last_sent = time.monotonic()
        self._reached: tuple[CheckPosition | None, float] | None = None
        self._first_share: float | None = None
        self._size = self._told = 0
        self._downloaded: Callable[[], int] = lambda: 0
        self.requested = 0
        """The bytes of segments that were asked of a cloud, including those under way."""
        self.meter = ProgressMeter(parent, Phase.PREPARING)
        self.has_unreported_damage = False
        """Once set, no position is sent, so that a check after a crash finds the damage again."""

    @contextlib.contextmanager
    def counting(self, downloaded: Callable[[], int]) -> Iterator[None]:
        self._downloaded = downloaded
        try:
            yield
        finally:
            self._tell_downloads()

    def _tell_downloads(self) -> None:
        if (more := self._downloaded() - self._told) > 0:
            self._told += more
            self._parent.send(Downloaded(more))

    def enter(self, phase: Phase) -> None:
        self.meter, self._first_share = ProgressMeter(self._parent, phase), None
        self.meter.total_work = _STEPS

    def tick(self) -> None:
        if self.meter.is_due():
            self.meter.report()
            is_time = time.monotonic() - self._last_sent >= _SECONDS_BETWEEN_POSITIONS
            if is_time and not self.has_unreported_damage and self._reached:
                self._last_sent = time.monotonic()
                self._parent.send(self.reached)
                self._tell_downloads()
            self._parent.listen(lambda _: self._parent.request_stop())
            if self._parent.stopping:
                raise HaypileError(Reason.STOPPED)

    @property
    def is_over(self) -> bool:
        """Never true before the first step, so that every check makes progress."""
        return self._reached is not None and self._share_used >= 1

    def in_time(self, steps: Iterable[T]) -> Iterator[T]:
        for number, step in enumerate(steps):
            if self._share_used >= 1 and (number or self._reached):
                return
            yield step

    def count(self, size: int) -> None:
        self._size += size

    def show(self, share: float) -> None:
        """With a budget, the bar fills with whichever runs out first: the time or the data."""
        if self._first_share is None:
            self._first_share = share
        if self._task.seconds is not None and share < 1:
            share = (share - self._first_share) / (1 - self._first_share)
        self.meter.work = int(max(share, self._share_used) * _STEPS)

    def reach(self, position: CheckPosition | None, share: float = _NEARLY_ALL) -> None:
        self._reached = position, min(share, _NEARLY_ALL)

    @property
    def reached(self) -> CheckProgress | None:
        seconds = time.monotonic() - self._began
        return CheckProgress(*self._reached, seconds, self._size) if self._reached else None

    @property
    def _share_used(self) -> float:
        if self._task.seconds is None:
            return 0
        used = self._task.seconds_used + time.monotonic() - self._began
        share = used / self._task.seconds
        if (allowance := self._task.allowance) is None:
            return share
        return max(share, max(self.requested, self._downloaded()) / max(allowance, 1))

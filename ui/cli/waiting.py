"""Waits for jobs. One Ctrl-C stops them in order, and a second one by force."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from types import FrameType
from typing import TypeVar

from app.domain.errors import HaypileError, Reason
from app.domain.events import Activity, Job, Phase
from ui.cli import console
from ui.cli.signals import LEFT_UNDONE, STOP_SIGNALS, STOPPED, handling, stop_flags, was_stopped
from ui.text import runs
from ui.text.translate import _

T = TypeVar("T")
_Show = Callable[[Sequence[Activity]], None]
_POLL_SECONDS = 0.1


def wait(job: Job[T]) -> T:
    return wait_for_all([job])[0]


def wait_for_all(jobs: Sequence[Job[T]]) -> list[T]:
    """The results, in order. Jobs that were stopped before they began are left out."""
    _JobWaiter(jobs, unless_busy=False).until_ended()
    results = []
    for job in jobs:
        try:
            results.append(job.wait())
        except HaypileError as error:
            if error.reason is not Reason.STOPPED:
                raise
            stop_flags()[LEFT_UNDONE] = True
    if jobs and not results:
        raise HaypileError(Reason.STOPPED)
    return results


def wait_unless_busy(job: Job[None]) -> None:
    """For a step before the command's real work, which must not start after a Ctrl-C."""
    _JobWaiter([job], unless_busy=True).until_ended()
    if was_stopped():
        raise HaypileError(Reason.STOPPED)
    job.wait()


class _JobWaiter:
    def __init__(self, jobs: Sequence[Job[object]], unless_busy: bool) -> None:
        self._unfinished = list(jobs)
        self._unless_busy = unless_busy
        self._stops = 0
        self._signals = int(was_stopped())

    def until_ended(self) -> None:
        with handling(STOP_SIGNALS, self._note_signal), _display() as show:
            while self._unfinished:
                self._follow(self._unfinished[0], show)
        if self._signals:
            stop_flags()[STOPPED] = True

    def _note_signal(self, number: int, frame: FrameType | None) -> None:
        # Only counts: the interrupted code may hold a lock that stopping needs.
        self._signals += 1

    def _follow(self, job: Job[object], show: _Show) -> None:
        while not _has_ended(job):
            if self._stops < self._signals:
                self._stop()
            if self._unless_busy and job.activity.progress.phase is Phase.WAITING_FOR_LOCK:
                job.stop()
                raise HaypileError(Reason.DESTINATION_BUSY)
            show([each.activity for each in self._unfinished])
        self._unfinished.remove(job)

    def _stop(self) -> None:
        self._stops += 1
        for job in self._unfinished:
            job.stop()


def _has_ended(job: Job[object]) -> bool:
    try:
        with suppress(HaypileError):
            job.wait(_POLL_SECONDS)
    except TimeoutError:
        return False
    return True


@contextmanager
def _display() -> Iterator[_Show]:
    if not console.shows_progress():
        yield _PlainDisplay().show
        return
    from ui.cli.progress import ProgressBars

    bars = ProgressBars()
    try:
        yield bars.show
    finally:
        bars.close()


class _PlainDisplay:
    """Without a terminal, it prints only that a job is stopping or waits for a lock."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def show(self, activities: Sequence[Activity]) -> None:
        for activity in activities:
            if activity.stopping:
                self._say_once(_("Stopping"))
            elif activity.progress.phase is Phase.WAITING_FOR_LOCK:
                self._say_once(runs.phase(Phase.WAITING_FOR_LOCK))

    def _say_once(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            console.message(line)

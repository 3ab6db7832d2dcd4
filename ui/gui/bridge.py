"""The one crossing between the service's threads and the GUI thread."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal, Slot
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from app.domain.destination import Destination
from app.domain.errors import Problem, Reason
from app.domain.events import Event, Job
from app.shortages import problem_of, problem_of_exception
from ui.gui.widgets.dialog import show_problem
from ui.text.places import told_apart

if TYPE_CHECKING:
    from app.service import Service

T = TypeVar("T")
Done = Callable[[T], object] | None
Failed = Callable[[Problem], object] | None
"""With None, the problem is shown in a dialog."""


class Bridge(QObject):
    service_event = Signal(object)
    """Every event of the service, on the GUI thread."""

    _posted = Signal(object)

    def __init__(self, service: "Service") -> None:
        super().__init__()
        self.service = service
        self._unanswered = 0
        self._closed = False
        self._writer = ThreadPoolExecutor(max_workers=1, thread_name_prefix="save")
        self._posted.connect(self._run_posted, Qt.ConnectionType.QueuedConnection)
        self._unsubscribe = service.subscribe(self._relay)

    @property
    def idle(self) -> bool:
        """Whether every call has been called back."""
        return not self._unanswered

    def post(self, action: Callable[[], object]) -> None:
        """From any thread: run the action on the GUI thread."""
        if not self._closed:
            self._posted.emit(action)

    def call(
        self, owner: QObject, work: Callable[[], T], done: Done[T] = None, failed: Failed = None
    ) -> None:
        """Runs `work` on a thread, then `done` or `failed` on the GUI thread if the owner lives."""
        # A daemon thread of its own: one hung disk or keyring holds up neither others nor Quit.
        task = self._task(owner, work, done, failed)
        try:
            threading.Thread(target=task, daemon=True).start()
        except RuntimeError as error:
            self._unanswered -= 1
            self.post(partial(failed or partial(_show, owner), problem_of_exception(error)))

    def save(
        self, owner: QObject, work: Callable[[], T], done: Done[T] = None, failed: Failed = None
    ) -> None:
        """Like `call`, but one at a time and in order, and finished before Haypile quits."""
        if not self._closed:
            self._writer.submit(self._task(owner, work, done, failed))

    def watch(
        self, owner: QObject, job: Job[T], done: Done[T] = None, failed: Failed = None
    ) -> None:
        self.call(owner, job.wait, done, failed)

    def latest(self, owner: QObject) -> "LatestCall":
        return LatestCall(self, owner)

    def show_problem(self, owner: QObject, problem: Problem) -> None:
        """In a dialog. A destination whose address it has is called by its name."""

        def concerned() -> tuple[Destination, ...]:
            for plan in self.service.plans.all():
                for each in plan.destinations:
                    if each.address == problem.path:
                        return told_apart(plan, each.repository_id)
            return ()

        show = partial(_show, owner, problem)
        self.call(owner, concerned, show, lambda _unreadable: show())

    def close(self) -> None:
        """Waits for the saves, and calls nothing back from now on."""
        self._unsubscribe()
        self._closed = True
        self._writer.shutdown()

    def _relay(self, event: Event) -> None:
        self.post(partial(self.service_event.emit, event))

    @Slot(object)
    def _run_posted(self, action: Callable[[], object]) -> None:
        if not self._closed:
            action()

    def _task(
        self, owner: QObject, work: Callable[[], T], done: Done[T], failed: Failed
    ) -> Callable[[], None]:
        self._unanswered += 1
        on_failure = failed or partial(self.show_problem, owner)

        def answer(callback: Done[Any], value: object) -> None:
            self._unanswered -= 1
            if callback and isValid(owner):
                callback(value)

        def run() -> None:
            try:
                result = work()
            except Exception as error:
                self.post(partial(answer, on_failure, problem_of(error)))
            else:
                self.post(partial(answer, done, result))

        return run


class LatestCall:
    """Runs one call at a time, and calls back only for the newest. Older ones are dropped."""

    def __init__(self, bridge: Bridge, owner: QObject) -> None:
        self._bridge = bridge
        self._owner = owner
        self._generation = 0
        self._running = False
        self._waiting: Callable[[], None] | None = None

    def __call__(self, work: Callable[[], T], done: Done[T] = None, failed: Failed = None) -> None:
        self._generation += 1
        failed = failed or partial(self._bridge.show_problem, self._owner)
        self._waiting = partial(
            self._bridge.call,
            self._owner,
            work,
            partial(self._answer, self._generation, done),
            partial(self._answer, self._generation, failed),
        )
        self._start_waiting()

    def cancel(self) -> None:
        self._generation += 1
        self._waiting = None

    def _start_waiting(self) -> None:
        if self._waiting and not self._running:
            start, self._waiting, self._running = self._waiting, None, True
            start()

    def _answer(self, generation: int, callback: Done[Any], value: object) -> None:
        self._running = False
        self._start_waiting()
        if callback and generation == self._generation:
            callback(value)


def _show(owner: QObject, problem: Problem, at: Sequence[Destination] = ()) -> None:
    if problem.reason is not Reason.STOPPED:
        show_problem(owner if isinstance(owner, QWidget) else None, problem, at=at)

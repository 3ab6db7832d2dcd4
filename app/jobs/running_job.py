"""A job as its own work sees it: progress, the repository's lock, and tasks for the engine."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent import futures
from dataclasses import replace
from typing import Any, TypeVar

from app.desktop.folders import Folders
from app.desktop.hanging import in_background
from app.domain.errors import HaypileError, Reason
from app.domain.events import Activity, Event, JobChanged, Phase, Progress
from app.jobs.locks import RepositoryLock
from app.jobs.process import EngineProcess
from app.jobs.tasks import Control, DeleteBackups, LogLine, Task

R = TypeVar("R")

MAX_LOG_LINES = 2000
POLL_SECONDS = 0.1


class RunningJob:
    def __init__(self, folders: Folders, activity: Activity, announce: Callable[[Event], None]):
        self.activity = activity
        self.created = time.monotonic()
        self.scheduled = False
        """The scheduler started it, so nobody is there to answer a dialog."""
        self.log: deque[str] = deque(maxlen=MAX_LOG_LINES)
        self.interrupted = False
        """Stopped for an outside reason, such as quitting. The work is to be resumed later."""
        self.forced = False
        """Stopped a second time, which also ends the command after a backup."""
        self._folders = folders
        self._announce = announce
        self._guard = threading.RLock()
        self._engine: EngineProcess[Any] | None = None
        self._waiting: EngineProcess[Any] | None = None
        self._lock: int | None = None

    def report(self, progress: Progress) -> None:
        self._change(progress=progress)

    def learn_repository(self, repository_id: str) -> None:
        """Gives the real id to a job queued under a placeholder. Call before taking the lock."""
        self._change(repository_id=repository_id)

    def raise_if_stopped(self) -> None:
        if self.activity.stopping:
            raise HaypileError(Reason.STOPPED)

    def unless_stopped(self, call: Callable[[], R]) -> R:
        """Runs a call that may hang on another thread. Stopping the job abandons the call."""
        answer = in_background(call)
        while not futures.wait([answer], POLL_SECONDS).done:
            self.raise_if_stopped()
        return answer.result()

    def sleep(self, seconds: float = POLL_SECONDS) -> None:
        """Raises as soon as the job is stopped."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.raise_if_stopped()
            time.sleep(POLL_SECONDS)

    @contextlib.contextmanager
    def locked(self, exclusive: bool) -> Iterator[None]:
        """Holds the repository's lock. If the job holds it already, this does nothing."""

        def wait() -> None:
            if self.activity.progress.phase is not Phase.WAITING_FOR_LOCK:
                self.report(Progress(Phase.WAITING_FOR_LOCK))
            self.raise_if_stopped()

        if self._lock is not None:
            yield
            return
        lock = RepositoryLock(self._folders.lock(self.activity.repository_id))
        try:
            with lock.held(exclusive, wait) as self._lock:
                self.report(Progress(Phase.PREPARING))
                try:
                    yield
                finally:
                    with contextlib.suppress(HaypileError):
                        self.dismiss_engine()
        finally:
            self._lock = None

    def run(
        self,
        task: Task[R],
        gives_way: Callable[[object], bool] = lambda _: False,
        in_foreground: bool = False,
        listen: Callable[[object], None] = lambda _: None,
    ) -> R:
        """Runs a task in the engine. It is stopped once `gives_way` is true for a message."""
        self.raise_if_stopped()
        if self._waiting and isinstance(task, DeleteBackups) and not task.is_short:
            engine, self._waiting = self._waiting, None
            engine.send(task)
        else:
            self.dismiss_engine()
            engine = EngineProcess(task, self._lock, in_foreground)
        result: R = self._follow(engine, gives_way, listen)
        return result

    def dismiss_engine(self) -> None:
        """Lets an engine that waits after a backup close the repository."""
        if engine := self._waiting:
            self._waiting = None
            engine.send(None)
            self._follow(engine, lambda _: False, lambda _: None)

    def _follow(
        self,
        engine: EngineProcess[Any],
        gives_way: Callable[[object], bool],
        listen: Callable[[object], None],
    ) -> Any:
        has_given_way = False

        def on_message(message: object) -> None:
            nonlocal has_given_way
            if isinstance(message, Progress):
                self.report(message)
            elif isinstance(message, LogLine):
                self.log.append(message.text.encode(errors="backslashreplace").decode())
            elif isinstance(message, Event):
                self._announce(message)
            else:
                listen(message)
            # Only once: if the engine is not reading, its socket would fill and block us.
            if gives_way(message) and not has_given_way:
                has_given_way = True
                engine.send(Control.STOP)

        with self._guard:
            self._engine = engine
            if self.activity.stopping or self.activity.paused:
                engine.send(Control.STOP if self.activity.stopping else Control.PAUSE)
        try:
            return engine.run(on_message)
        except HaypileError as error:
            if error.reason is Reason.ENGINE_DIED:
                self.raise_if_stopped()
            raise
        finally:
            self._engine, self._waiting = None, engine if engine.is_waiting else None

    def answer(self, answer: object) -> None:
        """To the question that the engine has just sent."""
        if engine := self._engine:
            engine.send(answer)

    @property
    def is_running_user_code(self) -> bool:
        """A command of the plan's, or Borg's command line on the terminal."""
        if engine := self._engine:
            return engine.in_foreground
        return self.activity.progress.phase is Phase.RUNNING_COMMAND

    def kill_engine(self) -> None:
        if engine := self._engine or self._waiting:
            engine.kill()

    def _command(self, command: Control, **changes: bool) -> None:
        with self._guard:
            self.forced |= command is Control.STOP and self.activity.stopping
            if self._engine and self.forced:
                self._engine.kill()
            elif self._engine:
                self._engine.send(command)
            self._change(**changes)

    def _change(self, **changes: Any) -> None:
        with self._guard:
            self.activity = replace(self.activity, **changes)
            self._announce(JobChanged(self.activity))

"""Keeps the books in a process of its own, which spares the writer nearly half its work."""

import contextlib
import logging
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from app.domain.errors import HaypileError, Reason
from app.engine.backup.catalog_worker import Books
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.workers import Channel, Worker
from app.jobs.tasks import BackUp

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)

_FILES_IN_A_MESSAGE, _MESSAGES_AHEAD = 2000, 4


class Clerk(contextlib.AbstractContextManager["Clerk"]):
    """One that dies fails no backup: its transactions are undone, and the rest goes on."""

    def __init__(self, task: BackUp, parent: ParentConnection):
        self.worker = Worker(parent, lambda channel: _serve(Books(task), channel))
        self._calls: list[tuple[Callable[..., object], tuple[object, ...]]] = []
        self._files = self._unanswered = 0
        self._is_open = self._has_complained = False

    def __exit__(self, *_: object) -> None:
        try:
            self._calls.clear()
            self.ask(Books.close)
        finally:
            self.worker.close()

    def open(self) -> set[bytes]:
        self._is_open = True
        return self.ask(Books.open) or set()

    def tell(
        self,
        files: int,
        method: Callable[Concatenate[Books, P], None],
        *args: P.args,
        **_: P.kwargs,
    ) -> None:
        """Without waiting. The arguments, which concern that many files, must stay as they are."""
        self._calls.append((method, args))
        self._files += files + 1
        if self._files >= _FILES_IN_A_MESSAGE:
            self._send(_MESSAGES_AHEAD)

    def ask(
        self, method: Callable[Concatenate[Books, P], T], *args: P.args, **_: P.kwargs
    ) -> T | None:
        """After all that it was told. None once the clerk is gone."""
        self._calls.append((method, args))
        answer: T | None = self._send(0)
        return answer

    def hand_over(self) -> None:
        self._send(_MESSAGES_AHEAD)

    def _send(self, may_stay_unanswered: int) -> Any:
        calls, self._calls, self._files = self._calls, [], 0
        answer = None
        if not self._is_open:
            return None
        try:
            self.worker.send(calls)
            self._unanswered += 1
            while self._unanswered > may_stay_unanswered:
                answer, complaint = self.worker.receive()
                self._unanswered -= 1
                self.complain(complaint)
        except HaypileError as error:
            self._is_open = False
            if error.reason is not Reason.ENGINE_DIED:
                raise
            self.complain(str(error))
            return None
        return answer

    def complain(self, about_the_catalog: str) -> None:
        if about_the_catalog and not self._has_complained:
            self._has_complained = True
            log.warning("The list of files will be rebuilt: %s", about_the_catalog)


def _serve(books: Books, channel: Channel) -> None:
    while True:
        answer = None
        for method, args in channel.receive():
            answer = method(books, *args)
        channel.send((answer, books.complaint))

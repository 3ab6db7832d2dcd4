"""The bytes of the files that previews show. They stay in memory briefly, and within a bound."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, QTimer

from app.domain.errors import HaypileError
from app.domain.events import Event, Job, JobEnded, JobKind
from app.domain.viewing import Read
from ui.gui.pages.restore.selection import BackupSelection

MAX_SPARE_BYTES = 30_000_000
_KEPT_MS = 30_000


class Contents(QObject):
    def __init__(self, selection: BackupSelection):
        super().__init__(selection)
        self._selection = selection
        self._jobs: dict[Read, Job[bytes]] = {}
        """The least recently wanted first. One that has ended holds its bytes."""
        self._wanted: dict[int, Sequence[Read]] = {}
        self._forgetting = QTimer(self, singleShot=True, interval=_KEPT_MS)
        self._forgetting.timeout.connect(self._forget)
        selection.bridge.service_event.connect(self._on_event)

    @staticmethod
    def of(selection: BackupSelection) -> "Contents":
        """All previews of the page share one, so that the large view opens at once."""
        return selection.findChild(Contents) or Contents(selection)

    def has(self, read: Read) -> bool:
        """Whether it has been read, or is being read."""
        return read in self._jobs and _has_succeeded(self._jobs[read]) is not False

    def want(self, owner: object, reads: Sequence[Read]) -> list[Job[bytes]]:
        """Replaces what the owner wanted before. Reading stops for what nobody wants."""
        selection = self._selection
        self._wanted[id(owner)] = reads
        if not reads:
            del self._wanted[id(owner)]
        for read in reads:
            self._jobs[read] = (
                self._jobs.pop(read)
                if self.has(read)
                else selection.bridge.service.browse.read(
                    selection.plan, selection.repository_id, *read
                )
            )
        self._keep_spare(MAX_SPARE_BYTES)
        self._forgetting.start()
        return [self._jobs[read] for read in reads]

    def _forget(self) -> None:
        self._keep_spare(0)

    def _keep_spare(self, room: int) -> None:
        wanted = {read for reads in self._wanted.values() for read in reads}
        for read in [read for read in reversed(self._jobs) if read not in wanted]:
            has_succeeded = _has_succeeded(self._jobs[read])
            if has_succeeded is None:
                self._jobs.pop(read).stop()
            elif has_succeeded and read[1] < room:
                room -= read[1]
            else:
                del self._jobs[read]

    def _on_event(self, event: Event) -> None:
        if isinstance(event, JobEnded) and event.activity.kind is JobKind.ERASE:
            self._forget()


def _has_succeeded(job: Job[bytes]) -> bool | None:
    """None until it has ended."""
    try:
        job.wait(0)
    except TimeoutError:
        return None
    except HaypileError:
        return False
    return True

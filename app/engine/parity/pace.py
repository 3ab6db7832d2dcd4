"""Progress over a list of files, each of which takes a while."""

from app.domain.events import Phase
from app.engine.runtime.meter import ProgressMeter
from app.engine.runtime.parent import ParentConnection


class Pace:
    def __init__(self, parent: ParentConnection, phase: Phase):
        self._parent = parent
        self._meter = ProgressMeter(parent, phase)
        self._done = self._in_hand = 0

    def expect(self, size: int) -> None:
        self._meter.total_bytes = self._meter.total_work = size

    def begin(self, size: int) -> None:
        self._done, self._in_hand = self._done + self._in_hand, size
        self.show(0)

    def show(self, share: float) -> None:
        """Of the file in hand."""
        self._meter.bytes = self._meter.work = self._done + int(share * self._in_hand)
        self.tick()

    def tick(self) -> None:
        """Raises if the job is to stop."""
        if self._meter.is_due():
            self._meter.report()
            self._parent.check()

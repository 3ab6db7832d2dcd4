"""Progress over a list of segments, each of which takes a while."""

from app.engine.runtime.meter import ProgressMeter


class SegmentProgress(ProgressMeter):
    _done = _in_hand = 0

    def expect(self, size: int) -> None:
        self.total_bytes = self.total_work = size

    def begin(self, size: int) -> None:
        self._done, self._in_hand = self._done + self._in_hand, size
        self.show(0)

    def show(self, share: float) -> None:
        """Reports the fraction of the current segment that is done."""
        self.bytes = self.work = self._done + int(share * self._in_hand)
        self.tick()

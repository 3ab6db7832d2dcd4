"""Turns counts into progress reports, a few times a second."""

import time
from collections import deque

from app.domain.events import Phase, Progress
from app.engine.runtime.parent import ParentConnection

SECONDS_BETWEEN_REPORTS = 0.25
_SPEED_SECONDS, _PACE_SECONDS = 5, 60
_SECONDS_BEFORE_ESTIMATES = 1.0


class ProgressMeter:
    """`work` is measured in bytes, with something added for each file's fixed cost."""

    def __init__(self, parent: ParentConnection, phase: Phase):
        self._parent = parent
        self._phase = phase
        self._next = 0.0
        self._samples: deque[tuple[float, int, int]] = deque()
        self.files = self.bytes = self.work = 0
        self.files_at_least = 0
        """Shown while `files` is behind it."""
        self.total_bytes: int | None = None
        self.total_work: int | None = None
        self.path = b""

    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    def tick(self) -> None:
        """Reports if that is due. Then it also waits while paused, and raises if stopped."""
        if self.is_due():
            self.report()
            self._parent.raise_if_stopped()

    def report(self) -> None:
        self._next = time.monotonic() + SECONDS_BETWEEN_REPORTS
        now = time.monotonic() - self._parent.seconds_paused
        self._samples.append((now, self.bytes, self.work))
        while len(self._samples) > 2 and now - self._samples[0][0] > _PACE_SECONDS:
            self._samples.popleft()
        fraction = speed = left = None
        if self.total_work:
            # Files may have grown since they were counted.
            fraction = min(self.work / self.total_work, 0.99)
        began, _, work_then = self._samples[0]
        if now - began >= _SECONDS_BEFORE_ESTIMATES:
            then, bytes_then, _ = next(
                (s for s in self._samples if 0 < now - s[0] <= _SPEED_SECONDS), self._samples[0]
            )
            speed = max(0, self.bytes - bytes_then) / (now - then)
            if self.total_work and self.work > work_then:
                left = max(0, self.total_work - self.work) * (now - began) / (self.work - work_then)
        total = None if self.total_bytes is None else max(self.total_bytes, self.bytes)
        files = max(self.files, self.files_at_least)
        self._parent.send(
            Progress(self._phase, fraction, files, self.bytes, total, speed, left, self.path)
        )

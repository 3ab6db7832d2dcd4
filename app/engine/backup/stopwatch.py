"""Splits the main process's time in a backup into scanning, reading and writing."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from app.domain.run import Bottleneck, Timing
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.workers import Worker

_SATURATED = 0.75


@dataclass
class Stopwatch:
    _parent: ParentConnection
    _scanner: Worker
    _readers: Sequence[Worker]
    _catalog_worker: Worker

    def __post_init__(self) -> None:
        self._began, self._cpu_before = time.monotonic(), time.process_time()

    def timing(self) -> Timing:
        """Writing is the time in which the main process waited for neither scan nor reads."""
        total = max(time.monotonic() - self._began - self._parent.seconds_paused, 1e-6)
        scanning = self._scanner.seconds_waited
        reading = sum(reader.seconds_waited for reader in self._readers)
        writing = max(0.0, total - scanning - reading)
        main_cpu = time.process_time() - self._cpu_before
        reader_cpu = sum(reader.cpu_seconds() for reader in self._readers)
        catalog_worker_cpu = self._catalog_worker.cpu_seconds()
        cpu = main_cpu + reader_cpu + catalog_worker_cpu + self._scanner.cpu_seconds()
        if scanning >= max(reading, writing):
            limit = Bottleneck.SCANNING
        elif cpu >= _SATURATED * total * len(self._readers):
            limit = Bottleneck.PROCESSOR
        elif reading >= writing:
            limit = Bottleneck.PROCESSOR if reader_cpu >= _SATURATED * total else Bottleneck.SOURCE
        else:
            is_busy = max(main_cpu, catalog_worker_cpu) >= _SATURATED * writing
            limit = Bottleneck.PROCESSOR if is_busy else Bottleneck.DESTINATION
        return Timing(scanning, reading, writing, limit, main_cpu / cpu)

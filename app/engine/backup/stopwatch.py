"""Where a backup's time went, as the main process saw it: every second is in exactly one share."""

import time
from collections.abc import Sequence

from app.domain.run import Bottleneck, Timing
from app.engine.runtime.parent import ParentConnection
from app.engine.runtime.workers import Worker

_SATURATED = 0.75


class Stopwatch:
    def __init__(
        self,
        parent: ParentConnection,
        scanner: Worker,
        readers: Sequence[Worker],
        catalog_worker: Worker,
    ):
        self._parent, self._scanner, self._readers = parent, scanner, readers
        self._catalog_worker = catalog_worker
        self._began, self._cpu_before = time.monotonic(), time.process_time()

    def timing(self) -> Timing:
        """Writing is the time in which the writer waited neither for the scan nor for reads."""
        total = max(time.monotonic() - self._began - self._parent.seconds_paused, 1e-6)
        scanning = self._scanner.seconds_waited
        reading = sum(reader.seconds_waited for reader in self._readers)
        writing = max(0.0, total - scanning - reading)
        writer_cpu = time.process_time() - self._cpu_before
        reader_cpu = sum(reader.cpu_seconds() for reader in self._readers)
        catalog_worker_cpu = self._catalog_worker.cpu_seconds()
        cpu = writer_cpu + reader_cpu + catalog_worker_cpu + self._scanner.cpu_seconds()
        if scanning >= max(reading, writing):
            limit = Bottleneck.SCANNING
        elif cpu >= _SATURATED * total * len(self._readers):
            limit = Bottleneck.PROCESSOR
        elif reading >= writing:
            limit = Bottleneck.PROCESSOR if reader_cpu >= _SATURATED * total else Bottleneck.SOURCE
        else:
            is_busy = max(writer_cpu, catalog_worker_cpu) >= _SATURATED * writing
            limit = Bottleneck.PROCESSOR if is_busy else Bottleneck.DESTINATION
        return Timing(scanning, reading, writing, limit, writer_cpu / cpu)

"""Compresses a sample in each way, and scales the result up to the whole plan."""

import hmac
import logging
import os
import time
from collections import defaultdict
from collections.abc import Callable

from app.domain.advice import BALANCED, COMPARED, SMALLER, CompressionAdvice, Forecast, recommend
from app.domain.errors import HaypileError, Reason
from app.engine.advisor.sample import Sample
from app.engine.repository.compression import Compression
from app.engine.repository.kinds import repository_for
from app.engine.runtime.capacity import worker_count
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import AdviseCompression, RepoSpec

_SECONDS_TO_WRITE, _MOST_BYTES, _LARGEST_WRITE = 1.5, 128 << 20, 16 << 20
_SECONDS_TO_SAMPLE, _FEWEST_BLOCKS = 4, 100
_SLOWEST_TRIES_ONE_IN = 5
# A chunk's headers, its entry in the index, and the file's compressed item.
_BYTES_FOR_A_FILE = 170
# Borg's other costs, as multiples of two that are measured here: hashing, and walking.
_CHUNKING, _ENCRYPTING, _HANDLING_A_FILE, _MAIN_PROCESS_SHARE = 1.75, 2.5, 8, 0.2
_HASHING = "hashing"

log = logging.getLogger(__name__)


class _Trials:
    """Compresses each sample in every way, and sums up size and time per byte of input."""

    def __init__(self) -> None:
        self._compressions = {name: Compression(name) for name in COMPARED}
        self.blocks = 0
        self._stored = defaultdict[str, float](float)
        self._seconds = defaultdict[str, float](float)
        self._balanced_beside_smaller = 0.0

    def add(self, data: bytes, share: float) -> None:
        began = time.process_time()
        hmac.digest(b"key", data, "sha256")
        self._note(_HASHING, 0, (time.process_time() - began) / len(data))
        tries_all = not self.blocks % _SLOWEST_TRIES_ONE_IN
        self.blocks += 1
        for name in COMPARED if tries_all else COMPARED[:-1]:
            began = time.process_time()
            stored = share * len(self._compressions[name].compress(data)) / len(data)
            self._note(name, stored, (time.process_time() - began) / len(data) if share else 0)
            if tries_all and name == BALANCED:
                self._balanced_beside_smaller += stored

    def ratio(self, name: str) -> float:
        if name == SMALLER and self._balanced_beside_smaller:
            return self.ratio(BALANCED) * self._stored[name] / self._balanced_beside_smaller
        return self._stored[name] / max(self.blocks, 1)

    def seconds_a_byte(self, name: str) -> float:
        tried = self.blocks / (_SLOWEST_TRIES_ONE_IN if name == SMALLER else 1)
        return self._seconds[name] / max(tried, 1)

    def _note(self, name: str, stored: float, seconds: float) -> None:
        self._stored[name] += stored
        self._seconds[name] += seconds


def advise(task: AdviseCompression, parent: ParentConnection) -> CompressionAdvice:
    sample, trials = Sample(task.scope, parent), _Trials()
    deadline = time.monotonic() + _SECONDS_TO_SAMPLE
    for block in sample.blocks():
        trials.add(*block)
        if trials.blocks >= _FEWEST_BLOCKS and time.monotonic() > deadline:
            break
    speed = _destination_speed(task.repo, parent) if task.repo else None
    workers = min(worker_count(task.threads, task.gentle), worker_count(None))
    forecasts = tuple(_forecast(name, sample, trials, workers, speed) for name in COMPARED)
    return CompressionAdvice(sample.files, sample.size, speed, forecasts, recommend(forecasts))


def _forecast(
    name: str, sample: Sample, trials: _Trials, workers: int, speed: float | None
) -> Forecast:
    size = sample.size * trials.ratio(name) + sample.entries * _BYTES_FOR_A_FILE
    hashing, handling = trials.seconds_a_byte(_HASHING), sample.seconds_to_walk * _HANDLING_A_FILE
    encrypting = size * hashing * _ENCRYPTING
    reading = sample.size * (hashing + trials.seconds_a_byte(name))
    chunking = sample.size_of_large_files * hashing * _CHUNKING
    all_cores = (handling + reading + chunking + encrypting) / workers
    main_process = (handling + encrypting) * _MAIN_PROCESS_SHARE
    return Forecast(name, round(size), max(all_cores, main_process, size / speed if speed else 0))


def _destination_speed(repo: RepoSpec, parent: ParentConnection) -> float | None:
    """The test leaves nothing at the destination."""
    try:
        with repository_for(repo).speed_test() as write:
            return _time_writes(write, parent) if write else None
    except (OSError, HaypileError) as error:
        if isinstance(error, HaypileError) and error.reason is Reason.STOPPED:
            raise
        log.warning("The destination was not measured: %s", error)
        return None


def _time_writes(write: Callable[[bytes], None], parent: ParentConnection) -> float:
    """Bytes a second. Writes double in size, to suit both a slow line and a fast disk."""
    size, written, seconds = 64 << 10, 0, 0.0
    while True:
        parent.raise_if_stopped()
        data, began = os.urandom(size), time.monotonic()
        write(data)
        took = time.monotonic() - began
        written, seconds = written + size, seconds + took
        if seconds > _SECONDS_TO_WRITE or written > _MOST_BYTES:
            return written / seconds if size == _LARGEST_WRITE else size / took
        size = min(2 * size, _LARGEST_WRITE)

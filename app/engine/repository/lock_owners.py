"""Recognises Borg locks that one of our engine processes left when it died.

Borg clears a dead process's lock itself, unless the host name has changed since or another
process has the same id, as can happen after a power cut. Setting BORG_HOST_ID would cure the
first, but then neither stock Borg nor we could clear the other's locks. So each engine leaves a
record while it may hold a lock, and only a lock with such a record is judged here.
"""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from borg import platform

from app.desktop.folders import private_folder
from app.domain.errors import HaypileError

_borg_says_alive = platform.process_alive
_NO_PROCESS = (FileNotFoundError, ProcessLookupError, PermissionError)


def _start_stamp(process_id: int) -> str | None:
    """The boot id and start time, which tell a process from any other with the same process id."""
    try:
        state, *fields = Path(f"/proc/{process_id}/stat").read_bytes().rpartition(b")")[2].split()
    except _NO_PROCESS:
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return None if state == b"Z" else f"{boot} {int(fields[18])}"


def _may_be_stock_borg(process_id: int) -> bool:
    try:
        words = Path(f"/proc/{process_id}/cmdline").read_bytes().split(b"\0")
    except _NO_PROCESS:
        return False
    return any(b"borg" in os.path.basename(word) or word == b"--engine" for word in words[:6])


class LockOwners:
    def __init__(self, lock: Path):
        self._folder = lock.with_suffix(".holders")
        platform.process_alive = self._is_alive

    @contextlib.contextmanager
    def recorded(self) -> Iterator[None]:
        """Records this process. After a failure the record stays, since Borg's lock may too."""
        host, process_id, _ = platform.get_process_id()
        started = _start_stamp(process_id)
        path = self._folder / f"{process_id} {started}"
        if path.exists():  # An outer block made it, and needs it for longer.
            yield
            return
        # Without the record, Borg's own rule applies. That must not prevent a restore.
        with contextlib.suppress(OSError, HaypileError):
            private_folder(self._folder)
            with path.open("w") as file:
                json.dump([host, process_id, started], file)
                file.flush()
                os.fsync(file.fileno())
        yield
        with contextlib.suppress(OSError):
            path.unlink()

    def forget_dead_processes(self) -> None:
        """Call while holding Borg's exclusive locks, which proves that no stale locks remain."""
        for path, _, process_id, started in self._records():
            if _start_stamp(process_id) != started:
                path.unlink(missing_ok=True)

    def _records(self) -> Iterator[tuple[Path, str, int, str]]:
        for path in self._folder.glob("*"):
            with contextlib.suppress(OSError, ValueError):
                host, process_id, started = json.loads(path.read_text())
                yield path, host, process_id, started

    def _is_alive(self, host: str, process_id: int, thread: int) -> bool:
        stamps = [started for _, h, p, started in self._records() if (h, p) == (host, process_id)]
        if not stamps:
            return bool(_borg_says_alive(host, process_id, thread))
        return _start_stamp(process_id) in stamps or (
            process_id != os.getpid() and _may_be_stock_borg(process_id)
        )

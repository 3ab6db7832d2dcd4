"""How much of the machine the engine takes: how many workers, and at what priority."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

MAX_DEFAULT_WORKERS = 8
_MEMORY_FOR_THE_REST, _MEMORY_FOR_A_WORKER = 200 << 20, 100 << 20


def worker_count(threads: int | None, gentle: bool = False, root: Path = Path("/")) -> int:
    """A number that the user gave is used as it is. `gentle` leaves half the cores free."""
    if threads:
        return threads
    groups = list(_control_groups(root))
    cores = min([len(os.sched_getaffinity(0)), *_core_limits(groups)])
    memory = min([_available_memory(root), *_memory_limits(groups)])
    affordable = (memory - _MEMORY_FOR_THE_REST) // _MEMORY_FOR_A_WORKER
    return max(1, min(cores // 2 if gentle else cores, affordable, MAX_DEFAULT_WORKERS))


def _control_groups(root: Path) -> Iterator[Path]:
    """Our cgroup and its ancestors, since each may set a limit. v1 has a tree per controller."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        yield from (root / "sys/fs/cgroup" / controllers / g for g in (group, *group.parents))


def _core_limits(groups: list[Path]) -> Iterator[int]:
    for group in groups:
        text = _read(group / "cpu.max", group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        if limit := re.fullmatch(r"(\d+)\s+(\d+)\s*", text):
            yield math.ceil(int(limit[1]) / int(limit[2]))


def _memory_limits(groups: list[Path]) -> Iterator[int]:
    for group in groups:
        text = _read(group / "memory.max", group / "memory.high", group / "memory.limit_in_bytes")
        yield from map(int, re.findall(r"\d+", text))


def _available_memory(root: Path) -> int:
    found = re.search(r"MemAvailable:\s*(\d+) kB", _read(root / "proc/meminfo"))
    return int(found[1]) << 10 if found else 1 << 62


def _read(*paths: Path) -> str:
    """The joined contents of the files that exist."""
    text = ""
    for path in paths:
        with contextlib.suppress(OSError):
            text += path.read_text(errors="surrogateescape")
    return text


_NICENESS, _LOWEST_DISK_PRIORITY = 10, 7


def lower_priority() -> None:
    import psutil

    os.nice(_NICENESS)
    with contextlib.suppress(OSError, psutil.Error):
        psutil.Process().ionice(psutil.IOPRIO_CLASS_BE, _LOWEST_DISK_PRIORITY)
    # With autogrouping, niceness counts only within our own session unless the group gets it.
    with contextlib.suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(_NICENESS))

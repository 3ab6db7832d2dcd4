import os

import pytest

from app.engine.runtime.capacity import worker_count
from tests.support.files import write

PLENTY = b"MemAvailable: 64000000 kB\n"
GROUP = {"proc/self/cgroup": b"0::/user/app\n", "proc/meminfo": PLENTY}
OLD_GROUP = {"proc/self/cgroup": b"3:cpu,cpuacct:/box\n2:memory:/box\n", "proc/meminfo": PLENTY}


@pytest.fixture(autouse=True)
def six_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)))


@pytest.mark.parametrize(
    ("files", "workers"),
    [
        ({}, 6),
        (GROUP | {"sys/fs/cgroup/user/app/cpu.max": b"max 100000\n"}, 6),
        (GROUP | {"sys/fs/cgroup/user/cpu.max": b"150000 100000\n"}, 2),
        (GROUP | {"sys/fs/cgroup/memory.max": b"%d\n" % (512 << 20)}, 3),
        (GROUP | {"proc/meminfo": b"MemAvailable: 90000 kB\n"}, 1),
        (
            OLD_GROUP
            | {
                "sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_quota_us": b"400000\n",
                "sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_period_us": b"100000\n",
            },
            4,
        ),
    ],
)
def test_workers_follow_the_limits(tmp_path, files, workers):
    write(tmp_path, files)
    assert worker_count(None, root=tmp_path) == workers
    assert worker_count(7, gentle=True, root=tmp_path) == 7


def test_gentle_leaves_half_the_cores(tmp_path):
    assert worker_count(None, gentle=True, root=tmp_path) == 3

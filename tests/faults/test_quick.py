"""A few faults of each kind. docs/development/reliability.md describes the long run."""

import os
import subprocess
import sys

import pytest

CASES = [
    "backup:kill-window:1",
    "backup:unplug-and-kill:3",
    "backup:crowd:5",
    "restore:kill-worker:270",
    "prune:delete-segment:138",
    "compact:fill-destination:9",
    "erase:read-only:10",
    "repair:truncate-parity:12",
    "migration:flip-settings:14",
    "backup:empty-borg-cache:15",
    "restore:delete-catalog:822",
    "restore:few-descriptors:16",
    "repair:little-memory:913",
    "server-backup:kill-server:17",
    "server-restore:unplug:452",
    "server-lossy-repair:delete-index:181",
    "webdav-prune:kill-all:18",
    "webdav-backup:rival-during-sleep:19",
    "s3-checkpoints:kill-late-in-next-run:20",
    "s3-repair:lasting-404:21",
]


@pytest.mark.skipif(os.geteuid() != 0 and not os.environ.get("CI"), reason="it mounts disks")
@pytest.mark.slow
@pytest.mark.timeout(600)
def test_faults_leave_every_finished_backup_whole(pytestconfig):
    command = [sys.executable, "-m", "tests.faults", *CASES]
    ended = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert f"{len(CASES)} faults, 0 findings" in ended.stdout

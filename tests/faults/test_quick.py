"""A few faults of each kind. docs/reliability.md describes the long run."""

import os
import subprocess
import sys

import pytest

CASES = [
    "backup:kill-window:1",
    "backup:kill-worker:2",
    "backup:unplug-and-kill:3",
    "backup:fill-destination:4",
    "backup:crowd:5",
    "restore:fill-target:6",
    "restore:flip-catalog:7",
    "prune:read-only:8",
    "compact:kill-child:9",
    "erase:kill-command:10",
    "erase:delete-index:11",
    "repair:truncate-parity:12",
    "lossy-repair:kill-child:13",
    "migration:kill-command:14",
    "backup:flip-settings:15",
    "prune:flip-segment:16",
]


@pytest.mark.skipif(os.geteuid() != 0 and not os.environ.get("CI"), reason="it mounts disks")
@pytest.mark.timeout(600)
def test_faults_leave_every_finished_backup_whole(pytestconfig):
    command = [sys.executable, "-m", "tests.faults", *CASES]
    ended = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert f"{len(CASES)} faults, 0 findings" in ended.stdout

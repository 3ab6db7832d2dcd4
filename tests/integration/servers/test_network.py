"""Connections that are distant, narrow, broken or frozen, and a repository that is shared."""

import os
import random
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from app.domain.events import Phase
from app.domain.run import Outcome
from app.operations.backup import reconnect, run
from tests.support import stock
from tests.support.relay import Relay
from tests.support.trees import snapshot
from tests.support.waiting import wait_for


def test_round_trips_do_not_grow_with_the_number_of_files(
    sshd, source, plan_on, back_up, restore, tmp_path
):
    trips = {}
    with Relay(sshd.port, delay=0.05) as relay:
        plan = plan_on(sshd.server(port=relay.port))
        for count in (1000, 4000):  # Either keeps two workers busy.
            for number in range(count):
                (source / str(number)).write_text(f"{number} of {count}")
            relay.take_round_trips()
            assert back_up(plan).run.outcome is Outcome.SUCCEEDED
            trips["backup", count] = relay.take_round_trips()
            assert restore(plan, tmp_path / str(count)).run.outcome is Outcome.SUCCEEDED
            trips["restore", count] = relay.take_round_trips()
    assert snapshot(tmp_path / "4000/source") == snapshot(source)
    # Waiting for each file would take 3,000 more. A steady stream also looks like a trip every
    # 50 ms, so the exact figure is the benchmark's.
    for step in ("backup", "restore"):
        assert 0 < trips[step, 4000] <= trips[step, 1000] + 200, trips


@pytest.mark.parametrize("freeze", [False, True], ids=["dropped", "frozen"])
def test_a_lost_connection_is_taken_up_from_the_last_checkpoint(
    sshd, home, source, plan_on, back_up, restore, tmp_path, monkeypatch, freeze
):
    def with_checkpoints(job, task):
        return reconnect.run_reconnecting(job, replace(task, checkpoint_seconds=0))

    monkeypatch.setattr(run, "run_reconnecting", with_checkpoints)
    monkeypatch.setattr(reconnect, "RETRY_DELAYS", (0.1, 1, 1))
    if freeze:
        sshd.introduce(home, settings="ServerAliveInterval 1\nServerAliveCountMax 2")
    noise, size = random.Random(1), 8_000_000
    for number in range(16):
        (source / str(number)).write_bytes(noise.randbytes(size // 16))
    with Relay(sshd.port) as relay:
        # The limit leaves time for checkpoints.
        plan = plan_on(sshd.server(port=relay.port, upload_limit=4_000_000))
        relay.fail_when(lambda: relay.moved["up"] > size * 0.7, freeze)
        details = back_up(plan)
        assert (relay.faults, details.run.outcome) == (1, Outcome.SUCCEEDED), details
        assert size < relay.moved["up"] < size * 1.5
        if not freeze:
            relay.fail_when(lambda: relay.moved["down"] > size / 2)
        assert restore(plan, tmp_path / "back").run.outcome is Outcome.SUCCEEDED
        assert relay.faults == (1 if freeze else 2)
    assert snapshot(tmp_path / "back/source") == snapshot(source)
    stock.borg(sshd.home / "repository", "check")


@pytest.mark.parametrize(("files", "has_workers"), [(1, False), (700, True)])
def test_a_restore_connects_again_for_workers_only_if_it_is_large_and_after_a_loss(
    sshd, source, plan_on, back_up, restore, tmp_path, files, has_workers
):
    noise, size = random.Random(1), 2_100_000
    for number in range(files):
        (source / str(number)).write_bytes(noise.randbytes(size // files))
    with Relay(sshd.port) as relay:
        back_up(plan := plan_on(sshd.server(port=relay.port)))
        before = relay.connections
        restore(plan, tmp_path / "calm")
        assert (relay.connections - before > 1) is has_workers
        halfway = relay.moved["down"] + size / 2
        relay.fail_when(lambda: relay.moved["down"] > halfway)
        assert restore(plan, tmp_path / "back").run.outcome is Outcome.SUCCEEDED
        assert relay.faults == 1
    assert snapshot(tmp_path / "back/source") == snapshot(source)


def test_a_backup_waits_for_another_computer_and_keeps_to_its_limit(
    service, sshd, source, plan_on, tmp_path
):
    (source / "noise").write_bytes(random.Random(1).randbytes(1_500_000))
    with Relay(sshd.port) as relay:
        plan = plan_on(sshd.server(port=relay.port, upload_limit=1_000_000))
        holding = [sys.executable, "-c", "print(flush=True); input()"]
        with subprocess.Popen(
            [stock.BORG_1_4, "with-lock", sshd.home / "repository", *holding],
            env=os.environ | {"BORG_BASE_DIR": str(tmp_path), "BORG_HOST_ID": "other@1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as other:
            other.stdout.readline()
            (job,) = service.backups.start(plan)
            wait_for(lambda: job.activity.progress.phase is Phase.WAITING_FOR_LOCK)
            with pytest.raises(TimeoutError):
                job.wait(0.05)
            other.communicate(b"\n")
        assert other.returncode == 0
        wait_for(lambda: relay.moved["up"] >= 100_000)
        began, sent = time.monotonic(), relay.moved["up"]
        assert job.wait().run.outcome is Outcome.SUCCEEDED
        assert time.monotonic() - began > (1_500_000 - sent - 200_000) / 1_000_000

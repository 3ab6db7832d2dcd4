"""Counters are never reused, and neither the key nor the password goes where it is not needed."""

import itertools
import os
from pathlib import Path

import pytest
from borg.crypto.key import RepoKey

from app.domain.errors import Reason
from app.domain.run import Outcome
from app.engine.repository.key_copy import KeyCopy
from app.service import Service
from tests.support import PASSWORD, segments
from tests.support.endless import Endless
from tests.support.files import MIB, fill, noise
from tests.support.processes import engine_process


def test_no_counter_is_used_twice_by_backups_checkpoints_or_borgs_own_commands(driver):
    for number in range(6):
        (driver.source / str(number)).write_bytes(noise(MIB // 2, number))
    endless = Endless(driver.source / "endless")
    driver.create()
    job = driver.start_backup()
    endless.wait_for(job)
    job.stop()
    driver.finish(job, Outcome.CANCELLED)
    endless.path.unlink()
    driver.back_up()
    fill(driver.source, "new")
    driver.back_up(stock_borg=True)

    rechunk = ["recreate", "--chunker-params=buzhash,14,18,16,4095", f"::{driver.newest}"]
    assert driver.service.run_borg(driver.plan, driver.id, rechunk) == 0

    ranges = segments.counter_ranges(driver.repository)
    assert len(ranges) > 40
    assert [(a, b) for a, b in itertools.pairwise(ranges) if a.stop > b.start] == []
    driver.assert_restores()


@pytest.mark.usefixtures("real_start")
def test_workers_hold_neither_repository_nor_cache_and_no_process_shows_the_password(driver):
    endless = Endless(driver.source / "endless")
    driver.create()
    job = driver.start_backup()
    endless.wait_for(job)
    job.pause()
    child = engine_process()
    workers = child.children()

    def holds_borgs_files(process):
        folders = (driver.repository, driver.folders.borg_cache)
        return any(Path(f.path).is_relative_to(d) for f in process.open_files() for d in folders)

    assert holds_borgs_files(child)
    assert len(workers) >= 2
    assert not any(map(holds_borgs_files, workers))
    assert os.environ["BORG_PASSPHRASE"] == PASSWORD
    for process in (child, *workers):
        assert PASSWORD not in repr((process.cmdline(), process.environ()))
    assert PASSWORD not in repr(driver.task())


def test_a_workers_key_hashes_but_cannot_encrypt():
    key = RepoKey(None)
    key.init_from_random_data()

    copy = KeyCopy.for_hashing(key)

    assert copy.build().id_hash(b"data") == key.id_hash(b"data")
    assert not {key.enc_key, key.enc_hmac_key} & set(copy.secrets.values())
    with pytest.raises(AttributeError):
        copy.build().encrypt(b"data")


def test_a_wrong_or_absent_password_is_named_and_nothing_is_written(driver, monkeypatch):
    driver.create()
    before = list(segments.payloads(driver.repository))
    driver.service = Service(interactive=False)  # One that was never told the password.
    try:
        monkeypatch.setenv("BORG_PASSPHRASE", "not this one")
        wrong = driver.back_up(Outcome.FAILED)
        monkeypatch.delenv("BORG_PASSPHRASE")
        absent = driver.back_up(Outcome.FAILED)
    finally:
        driver.service.close()

    assert wrong.run.problem.reason is Reason.PASSWORD_WRONG
    assert absent.run.problem.reason is Reason.PASSWORD_NEEDED
    assert "not this one" not in repr(wrong)
    assert list(segments.payloads(driver.repository)) == before

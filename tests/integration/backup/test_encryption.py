"""Counters are never reused, and neither the key nor the password goes where it is not needed."""

import contextlib
import itertools
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from borg.crypto.key import Blake2RepoKey, RepoKey

from app.domain.errors import HaypileError, Reason
from app.domain.events import Progress
from app.domain.run import Outcome
from app.engine.repository.key_copy import KeyCopy
from app.engine.repository.sealer import Sealer
from app.jobs.process import EngineProcess
from app.service import Service
from tests.support import PASSWORD, segments, stock
from tests.support.cloud_plans import CloudDriver
from tests.support.endless import ENDLESS_HEAD, Endless
from tests.support.files import MIB, fill, noise
from tests.support.processes import engine_process
from tests.support.trees import snapshot
from tests.support.waiting import wait_for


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
def test_no_counter_is_used_twice_by_several_workers_whatever_befalls_them(driver):
    def add_files(seed):
        (driver.source / str(seed)).mkdir()
        for number, size in enumerate([*range(1, 1200), 18 * MIB]):
            (driver.source / f"{seed}/{number}").write_bytes(noise(size, f"{seed} {number}"))

    def kill_in_the_endless_file(message):
        if isinstance(message, Progress) and message.bytes_done > 4 * ENDLESS_HEAD:
            child.kill()

    driver.create(threads=3)
    endless = Endless(driver.source / "endless")
    for seed, seconds in enumerate([0, 3600]):  # With checkpoints, and with nothing committed.
        add_files(seed)
        child = EngineProcess(driver.task(checkpoint_seconds=seconds))
        with pytest.raises(HaypileError):
            child.run(kill_in_the_endless_file)
        shutil.copytree(driver.repository, driver.scratch / f"killed {seed}")
    endless.path.unlink()
    driver.back_up()

    segments.assert_no_counter_is_reused(driver.repository, *driver.scratch.glob("killed *"))
    assert_manifest_has_the_highest_counter(driver)
    driver.assert_sound()
    driver.assert_restores()


@pytest.mark.parametrize("kind", ["ssh", "cloud"])
@pytest.mark.usefixtures("real_start")
def test_no_counter_is_used_twice_far_away_either(service, source, tmp_path, request, kind):
    if kind == "ssh":
        sshd = request.getfixturevalue("sshd")
        stored, place = sshd.home / "backups", replace(sshd.server(), path="/./backups")
        driver = CloudDriver(service, None, source, tmp_path).create(place)
    else:
        driver = CloudDriver(service, request.getfixturevalue("webdav"), source, tmp_path)
        stored = driver.create(segment_size=MIB).files
    for number in range(1, 1200):
        (source / str(number)).write_bytes(noise(number * 8, number))
    endless = Endless(source / "endless")

    job = driver.start_backup()
    endless.wait_for(job)
    wait_for(lambda: sum(1 for _ in segments.payloads(stored)) > 500)
    engine_process().kill()
    driver.finish(job, Outcome.FAILED)
    with contextlib.suppress(shutil.Error):  # The server may still be tidying up.
        shutil.copytree(stored, tmp_path / "killed")
    endless.path.unlink()
    driver.back_up()

    segments.assert_no_counter_is_reused(stored, tmp_path / "killed")
    restored = stock.extract(stored, driver.newest, tmp_path / "out", source)
    assert snapshot(restored) == snapshot(source)


def test_what_outgrows_its_counters_is_encrypted_by_the_writer(driver):
    """Files in /proc are listed as empty, so this one is like a file that has grown since."""
    secret = noise(50_000).hex().encode()
    with subprocess.Popen(["sh", "-c", "read _", secret], stdin=subprocess.PIPE) as process:
        driver.create(f"/proc/{process.pid}/cmdline", compression="none")
        driver.back_up()

    assert secret in driver.borg("extract", "--stdout", f"::{driver.newest}")
    assert not any(secret[:32] in data for *_, data in segments.payloads(driver.repository))
    segments.assert_no_counter_is_reused(driver.repository)
    assert_manifest_has_the_highest_counter(driver)


def assert_manifest_has_the_highest_counter(driver):
    """Borg goes on from there if both of its `nonce` files are lost."""
    *_, (_, _, manifest) = sorted(
        segments.payloads(driver.repository), key=lambda found: (int(found[0].name), found[1])
    )
    highest = segments.counter_ranges(driver.repository)[-1]
    assert segments.counters_of(manifest) == highest
    assert highest.stop <= int((driver.repository / "nonce").read_text(), 16)


@pytest.mark.parametrize("kind", [RepoKey, Blake2RepoKey])
def test_a_sealer_keeps_to_its_counters_on_any_number_of_threads(kind):
    key = kind(None)
    key.init_from_random_data()
    sealer, opener = Sealer(KeyCopy.for_sealing(key), "none"), KeyCopy.for_decrypting(key).build()
    chunks, allowed = [noise(size) for size in range(3000, 3400)], range(1000, 41_000)
    assert sealer.seal(b"before any are allowed")[3] == b"\0\0before any are allowed"
    sealer.allow(allowed)

    with ThreadPoolExecutor(4) as threads:
        sealed = [each for each in threads.map(sealer.seal, chunks) if len(each[3]) == each[2]]

    assert 150 < len(sealed) < len(chunks)
    assert all(opener.decrypt(chunk_id, stored) in chunks for chunk_id, *_, stored in sealed)
    used = [counter for *_, stored in sealed for counter in segments.counters_of(stored)]
    assert sorted(used) == list(allowed[: len(used)])
    with pytest.raises(ValueError, match="may have been used"):
        sealer.allow(range(allowed.stop - 1, 50_000))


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


def test_a_copy_of_the_key_hashes_but_cannot_encrypt():
    key = RepoKey(None)
    key.init_from_random_data()

    for_hashing = KeyCopy.for_hashing(key)

    assert not {key.enc_key, key.enc_hmac_key} & set(for_hashing.secrets.values())
    for copy in (for_hashing, KeyCopy.for_sealing(key)):
        assert copy.build().id_hash(b"data") == key.id_hash(b"data")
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

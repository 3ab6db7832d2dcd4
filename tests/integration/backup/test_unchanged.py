"""A file that has not changed is not opened, and one that may have changed always is."""

import mmap
import os
import time
from array import array
from types import SimpleNamespace

import pytest

from app.catalog import compressed, database
from app.catalog.files_cache import UNTRUSTED, FilesCacheReader
from app.domain.run import NoteKind
from app.engine.backup import reading
from app.engine.backup.outline import Outline
from app.engine.backup.stamps import SAMPLED_ABOVE
from tests.support import segments
from tests.support.files import MIB, fill, noise, watching_opens
from tests.support.mirror import mirrored
from tests.support.plans import let_settle
from tests.support.reading import read_files

SECOND = 10**9


@pytest.mark.quick
def test_only_changed_files_are_opened(driver):
    fill(driver.source, "same", "rewritten", "replaced", "marked", "moved", "linked", "gone")
    os.setxattr(driver.source / "same", "user.tag", b"kept")
    driver.create()
    let_settle()
    driver.back_up()
    folder, replaced = driver.source.stat(), (driver.source / "replaced").stat()
    before = (driver.source / "rewritten").stat()
    (driver.source / "rewritten").write_text("REWRITTEN")
    os.utime(driver.source / "rewritten", ns=(0, before.st_mtime_ns))
    (driver.source / "draft").write_text("REPLACED")
    os.utime(driver.source / "draft", ns=(0, replaced.st_mtime_ns))
    (driver.source / "draft").replace(driver.source / "replaced")
    os.setxattr(driver.source / "marked", "user.tag", b"new")
    (driver.source / "moved").rename(driver.source / "renamed")
    os.link(driver.source / "linked", driver.source / "linked too")
    (driver.source / "gone").unlink()
    os.utime(
        driver.source, ns=(0, folder.st_mtime_ns)
    )  # A folder is listed whatever its time says.

    with watching_opens(driver.source) as opened:
        driver.back_up()

    assert opened == {"rewritten", "replaced", "marked", "renamed", "linked"}
    driver.assert_restores()
    driver.assert_sound()


def read_later(path, monkeypatch, seconds, *meanwhile):
    now = path.stat().st_ctime_ns + int(seconds * SECOND)
    monkeypatch.setattr(reading, "time", SimpleNamespace(time_ns=lambda: now))
    return read_files(path.parent, [path.name], *meanwhile)[0]


@pytest.mark.parametrize(("age", "trusted"), [(-60, False), (0, False), (1.9, False), (2.1, True)])
def test_a_change_time_near_the_read_or_after_it_is_distrusted(source, monkeypatch, age, trusted):
    fill(source, "file")

    assert (read_later(source / "file", monkeypatch, age).stamp != UNTRUSTED) == trusted


def test_a_file_that_keeps_changing_is_not_remembered(source, monkeypatch):
    fill(source, "file")
    path, times = source / "file", iter(range(100))

    file = read_later(path, monkeypatch, 3600, lambda: os.utime(path, (0, next(times))))

    assert (file.doubt, file.stamp) == (NoteKind.CHANGED_WHILE_READ, UNTRUSTED)


def test_without_change_times_large_files_are_sampled_until_the_file_system_is_another(driver):
    share = driver.scratch / "share"
    fill(share, "same", "edited", "future")

    def write(name, text, time=1_000_000_000):
        (share / name).write_text("." * (SAMPLED_ABOVE // 3) + text + "." * SAMPLED_ABOVE)
        os.utime(share / name, (0, time))

    write("same", "first")
    write("edited", "first")
    write("future", "first", time.time() + 3600)
    with mirrored(share, driver.source):
        driver.create()
        driver.back_up()
    write("edited", "later", 1_000_000_002)
    (share / "same").chmod(0o600)
    with mirrored(share, driver.source):
        assert driver.back_up().run.totals.files_read == len(["edited", "future"])

    assert driver.item(driver.source / "same")[b"mode"] & 0o777 == 0o600

    write("same", "other")
    with mirrored(share, driver.source, name="another share"):
        driver.back_up()

    assert (driver.extract() / "same").read_text().strip(".") == "other"


def test_scheduled_runs_take_turns_at_rereading_and_reread_takes_all(driver):
    # More than the planner may run ahead, in dozens of shares.
    names = {str(number) for number in range(10_500)}
    for name in names:
        (driver.source / name).touch()
    (driver.source / "mapped").write_bytes(bytes(4096))
    driver.create(encrypt=False)
    with (driver.source / "mapped").open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:5] = b"first"
        let_settle()
        driver.back_up()
        outline = Outline.load(FilesCacheReader(driver.local.files_cache(driver.plan.id)))
        first, second, *_ = sorted(array("H", outline.folders.shares[-1]))
        rotation = driver.service._context.store.state.rotation(driver.plan.id, driver.id)
        rotation.set(first)
        with watching_opens(driver.source) as one_share:
            driver.back_up(scheduled=True)
        assert rotation.get() == first + 1
        rotation.set(second)
        with watching_opens(driver.source) as next_share:
            driver.back_up(scheduled=True)
        memory[:5] = b"later"  # The page is dirty already, so no time moves.
        totals = driver.back_up(reread=True).run.totals

    assert 0 < len(one_share) < len(names) / 2
    assert 0 < len(next_share) < len(names) / 2
    assert one_share.isdisjoint(next_share)
    assert totals.files_read == totals.files == 10_501
    mapped = os.fsencode(driver.source / "mapped")[1:]
    assert driver.borg("extract", "--stdout", f"::{driver.newest}", mapped).startswith(b"later")


def test_a_file_that_a_repair_filled_with_zeros_is_read_again(driver):
    (driver.source / "photo").write_bytes(noise(MIB // 4))
    driver.create()
    let_settle()
    driver.back_up()
    segments.damage_largest_chunk(driver.repository)
    driver.borg("check", "--repair", BORG_CHECK_I_KNOW_WHAT_I_AM_DOING="YES")
    assert b"chunks_healthy" in driver.item(driver.source / "photo")

    driver.back_up()

    assert b"chunks_healthy" not in driver.item(driver.source / "photo")
    driver.assert_restores()


def lose(path):
    path.unlink()


def overwrite_pages(path):
    data = path.read_bytes()
    path.write_bytes(data[:16384] + noise(len(data) - 16384))


def garble_schema(path):
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE ", b"CREATE \xffABLE "))


def test_lost_or_damaged_local_state_costs_a_full_read_and_nothing_else(driver, stock_borg):
    fill(driver.source, "one", "folder/two")
    driver.create(encrypt=False)
    let_settle()
    driver.back_up()
    seen, catalog = driver.local.files_cache(driver.plan.id).path, driver.local.catalog.path
    for harm in [overwrite_pages] if stock_borg else [lose, overwrite_pages, garble_schema]:
        harm(seen)
        harm(catalog)
        (driver.folders.borg_cache / driver.id / "chunks").write_bytes(b"torn by a power cut")

        totals = driver.back_up(stock_borg=stock_borg).run.totals

        assert (totals.files, totals.files_read) == (2, 2), harm
        backups = driver.view().backups()
        assert [backup.name for backup in backups] == driver.archives(), harm
        assert (
            driver.view().entry(backups[-1], os.fsencode(driver.source / "folder/two")).size == 10
        )
    driver.assert_sound()


def test_a_wrong_bit_in_what_was_seen_never_reaches_a_backup(driver):
    fill(driver.source, "one", "other/two")
    driver.create(encrypt=False)
    let_settle()
    driver.back_up()
    connection = database.connect(driver.local.files_cache(driver.plan.id))
    folder = os.fsencode(driver.source)
    where = "WHERE folder = ? AND last != x''"
    block = connection.execute(f"SELECT block FROM seen {where}", [folder]).get
    wrong = compressed.compress(compressed.decompress(block).replace(b"source/one", b"source/onf"))
    connection.execute(f"UPDATE seen SET block = ? {where}", [wrong, folder])
    connection.close()

    for files_read in (0, 1):  # The first repeats the folder, and the second writes the row again.
        assert driver.back_up().run.totals.files_read == files_read
        assert driver.stored() == ["one", "other", "other/two"]

    (seen := driver.local.files_cache(driver.plan.id).path).unlink()
    seen.mkdir()  # So that it cannot be written at all.
    assert driver.back_up().run.totals.files_read == 2

"""The source tree is the first judge of a backup, and stock Borg the second."""

import os
import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest
from borg.constants import ITEM_KEYS
from borg.helpers import safe_ns

from app.domain.restore import Pick, RestoreRequest
from app.domain.run import Outcome
from app.engine.repository.compression import Compression, Decompression
from tests.support import generated, segments, stock
from tests.support.files import MIB, noise
from tests.support.plans import delete_backups, let_settle
from tests.support.trees import snapshot

KEY_MODES = [
    *("none", "authenticated", "authenticated-blake2"),
    *("repokey", "repokey-blake2", "keyfile", "keyfile-blake2"),
]


def by_file(items):
    """Which name of a hard-linked file holds the data depends on the order of the walk."""
    names, forms = defaultdict(set), defaultdict(list)
    for item in items:
        is_later_name = b"source" in item and item[b"mode"] >> 12 != 0o12
        master = item.pop(b"source") if is_later_name else item[b"path"]
        names[master].add(item.pop(b"path"))
        forms[master].append(item)
    return {frozenset(names[master]): forms[master] for master in names}


def assert_items_equal_borgs(driver, **environment):
    """In the same repository, so that the chunks are cut and named by the same key."""
    driver.borg("create", "::theirs", driver.source, **environment)
    clamped = [item | {b"mtime": safe_ns(item[b"mtime"])} for item in driver.items()]
    assert by_file(clamped) == by_file(driver.items("theirs"))


@pytest.mark.parametrize(("seed", "threads"), [(1, 1), (2, 3)])
def test_generated_trees_survive_edits_and_the_deletion_of_older_backups(driver, seed, threads):
    generated.grow(driver.source, seed)
    driver.create(threads=threads)
    let_settle()
    first = driver.back_up().run
    driver.assert_restores()

    generated.edit(driver.source, seed + 10)
    let_settle()
    second = driver.back_up().run
    generated.edit(driver.source, seed + 20)
    assert (
        driver.service.run_borg(driver.plan, driver.id, ["delete", f"::{first.backup_name}"]) == 0
    )
    third = driver.back_up().run
    delete_backups(driver.service, driver.plan, driver.id, [second.backup_name]).wait()

    assert driver.archives() == [third.backup_name]
    assert third.totals.files_read < third.totals.files
    driver.assert_sound()
    driver.borg("check", "--verify-data", program=stock.BORG_1_2)
    driver.assert_restores(stock.BORG_1_2)
    assert_items_equal_borgs(driver)


def test_items_hold_all_that_borg_keeps_and_nothing_that_a_repair_would_drop(driver):
    generated.grow(driver.source, 3)
    for name, time in [("before 1970", -1000), ("after 2038", 2**32)]:
        (driver.source / name).touch()
        os.utime(driver.source / name, (0, time))
        os.link(driver.source / name, driver.source / f"{name} too")
    driver.create()
    driver.back_up()
    items = driver.items()

    driver.borg("check", "--repair", BORG_CHECK_I_KNOW_WHAT_I_AM_DOING="YES")

    assert driver.items() == items
    keys = {key.decode() for item in items for key in item}
    assert {"acl_access", "acl_default", "xattrs", "bsdflags", "source"} <= keys <= ITEM_KEYS
    assert_items_equal_borgs(driver)


@pytest.mark.parametrize("mode", KEY_MODES)
def test_chunks_are_cut_and_named_as_borg_does_in_every_key_mode(driver, home, mode):
    keys = {"BORG_KEYS_DIR": str(home / ".config/borg/keys")}
    driver.borg("init", f"--encryption={mode}", **keys)
    (driver.source / "large").write_bytes(noise(10 * MIB))
    (driver.source / "small").write_text("one chunk")
    driver.create(encrypt="key" in mode)

    driver.back_up()

    assert len(driver.item(driver.source / "large")[b"chunks"]) > 1
    restored = stock.extract(
        driver.repository, driver.newest, driver.scratch / "out", driver.source, **keys
    )
    assert snapshot(restored) == snapshot(driver.source)
    assert_items_equal_borgs(driver, **keys)


def test_every_compression_gives_the_right_bytes_on_many_threads(driver):
    driver.create(encrypt=False, threads=4)
    formats = {"lz4": 1, "none": 0, "zstd,1": 3, "auto": 3, "zstd,22": 3}
    for number, (setting, marker) in enumerate(formats.items()):
        size = MIB // 8 if setting in ("none", "zstd,22") else 17 * MIB
        rng = random.Random(number)
        lines = (rng.randbytes(512) * 8 for _ in range(size // 4096))
        (driver.source / setting).write_bytes(b"".join(lines))
        driver.change(compression=setting)
        before = {segment for segment, _, _ in segments.payloads(driver.repository)}

        driver.back_up()

        added = [
            data for file, _, data in segments.payloads(driver.repository) if file not in before
        ]
        assert max(added, key=len)[1] == marker, setting
    driver.assert_restores()
    driver.borg("check", "--verify-data", program=stock.BORG_1_2)


@pytest.mark.parametrize("setting", ["lz4", "auto"])
def test_threads_never_share_a_compressors_buffer(setting):
    chunks = [noise(64, seed) * 16384 for seed in range(8)] * 50
    compression = Compression(setting)

    def survives(chunk):
        return Decompression().decompress(compression.compress(chunk)) == chunk

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(survives, chunks))


def test_chunks_that_borg_compressed_in_other_ways_are_reused(driver):
    driver.borg("init", "--encryption=repokey")
    for number, setting in enumerate(["lz4", "zlib,6", "lzma,1", "obfuscate,110,zstd,3"]):
        (driver.source / setting).write_bytes(generated.text(random.Random(number), 200_000))
        driver.borg("create", f"--compression={setting}", f"::{number}", driver.source / setting)
    driver.create()
    let_settle()

    assert driver.back_up().run.totals.added < 10_000
    assert driver.back_up().run.totals.files_read == 0

    driver.assert_sound()
    assert_items_equal_borgs(driver)
    request = RestoreRequest((Pick(driver.view().at(None)),), os.fsencode(driver.scratch / "ours"))
    restored = driver.service.restores.start(driver.plan, driver.id, request).wait()
    assert restored.details.run.outcome is Outcome.SUCCEEDED
    assert snapshot(driver.scratch / "ours/source") == snapshot(driver.source)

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
from tests.integration.backup.rig import MIB, let_settle, noise
from tests.support import generated, segments, stock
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


def assert_items_equal_borgs(rig, **environment):
    """In the same repository, so that the chunks are cut and named by the same key."""
    rig.borg("create", "::theirs", rig.source, **environment)
    clamped = [item | {b"mtime": safe_ns(item[b"mtime"])} for item in rig.items()]
    assert by_file(clamped) == by_file(rig.items("theirs"))


@pytest.mark.parametrize(("seed", "threads"), [(1, 1), (2, 3)])
def test_generated_trees_survive_edits_and_the_deletion_of_older_backups(rig, seed, threads):
    generated.grow(rig.source, seed)
    rig.create(threads=threads)
    let_settle()
    first = rig.back_up().run
    rig.assert_restores()

    generated.edit(rig.source, seed + 10)
    let_settle()
    second = rig.back_up().run
    generated.edit(rig.source, seed + 20)
    assert rig.service.run_borg(rig.plan, rig.id, ["delete", f"::{first.backup_name}"]) == 0
    third = rig.back_up().run
    rig.service.pruning.delete(rig.plan, rig.id, [second.backup_name]).wait()

    assert rig.archives() == [third.backup_name]
    assert third.totals.files_read < third.totals.files
    rig.assert_sound()
    rig.borg("check", "--verify-data", program=stock.BORG_1_2)
    rig.assert_restores(stock.BORG_1_2)
    assert_items_equal_borgs(rig)


def test_items_hold_all_that_borg_keeps_and_nothing_that_a_repair_would_drop(rig):
    generated.grow(rig.source, 3)
    for name, time in [("before 1970", -1000), ("after 2038", 2**32)]:
        (rig.source / name).touch()
        os.utime(rig.source / name, (0, time))
        os.link(rig.source / name, rig.source / f"{name} too")
    rig.create()
    rig.back_up()
    items = rig.items()

    rig.borg("check", "--repair", BORG_CHECK_I_KNOW_WHAT_I_AM_DOING="YES")

    assert rig.items() == items
    keys = {key.decode() for item in items for key in item}
    assert {"acl_access", "acl_default", "xattrs", "bsdflags", "source"} <= keys <= ITEM_KEYS
    assert_items_equal_borgs(rig)


@pytest.mark.parametrize("mode", KEY_MODES)
def test_chunks_are_cut_and_named_as_borg_does_in_every_key_mode(rig, home, mode):
    keys = {"BORG_KEYS_DIR": str(home / ".config/borg/keys")}
    rig.borg("init", f"--encryption={mode}", **keys)
    (rig.source / "large").write_bytes(noise(10 * MIB))
    (rig.source / "small").write_text("one chunk")
    rig.create(encrypt="key" in mode)

    rig.back_up()

    assert len(rig.item(rig.source / "large")[b"chunks"]) > 1
    restored = stock.extract(rig.repository, rig.newest, rig.scratch / "out", rig.source, **keys)
    assert snapshot(restored) == snapshot(rig.source)
    assert_items_equal_borgs(rig, **keys)


def test_every_compression_gives_the_right_bytes_on_many_threads(rig):
    rig.create(encrypt=False, threads=4)
    formats = {"lz4": 1, "none": 0, "zstd,1": 3, "auto": 3, "zstd,22": 3}
    for number, (setting, marker) in enumerate(formats.items()):
        size = MIB // 8 if setting in ("none", "zstd,22") else 17 * MIB
        rng = random.Random(number)
        lines = (rng.randbytes(512) * 8 for _ in range(size // 4096))
        (rig.source / setting).write_bytes(b"".join(lines))
        rig.change(compression=setting)
        before = {segment for segment, _, _ in segments.payloads(rig.repository)}

        rig.back_up()

        added = [data for file, _, data in segments.payloads(rig.repository) if file not in before]
        assert max(added, key=len)[1] == marker, setting
    rig.assert_restores()
    rig.borg("check", "--verify-data", program=stock.BORG_1_2)


@pytest.mark.parametrize("setting", ["lz4", "auto"])
def test_threads_never_share_a_compressors_buffer(setting):
    chunks = [noise(64, seed) * 16384 for seed in range(8)] * 50
    compression = Compression(setting)

    def survives(chunk):
        return Decompression().decompress(b"".join(compression.compress(chunk))) == chunk

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(survives, chunks))


def test_chunks_that_borg_compressed_in_other_ways_are_reused(rig):
    rig.borg("init", "--encryption=repokey")
    for number, setting in enumerate(["lz4", "zlib,6", "lzma,1", "obfuscate,110,zstd,3"]):
        (rig.source / setting).write_bytes(generated.text(random.Random(number), 200_000))
        rig.borg("create", f"--compression={setting}", f"::{number}", rig.source / setting)
    rig.create()
    let_settle()

    assert rig.back_up().run.totals.added < 10_000
    assert rig.back_up().run.totals.files_read == 0

    rig.assert_sound()
    assert_items_equal_borgs(rig)
    request = RestoreRequest((Pick(rig.view().at(None)),), os.fsencode(rig.scratch / "ours"))
    restored = rig.service.restores.start(rig.plan, rig.id, request).wait()
    assert restored.details.run.outcome is Outcome.SUCCEEDED
    assert snapshot(rig.scratch / "ours/source") == snapshot(rig.source)

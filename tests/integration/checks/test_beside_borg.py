"""Seeded damage, judged three ways: by our check, by Borg's, and by comparing the bytes.

HAYPILE_DAMAGE_SEEDS=20 tries each kind of damage in twenty places.
"""

import os
import shutil
import struct
from random import Random

import pytest

from app.catalog import items
from app.domain.damage import Damage, Harm
from app.domain.events import JobKind
from app.operations.shared.check_state import CheckStateStore
from tests.support import crafted, damage, stock, trees
from tests.support.files import write
from tests.support.home import isolated_service
from tests.support.plans import PlanDriver
from tests.support.waiting import TIMEOUT

SEEDS = range(int(os.environ.get("HAYPILE_DAMAGE_SEEDS", "1")))
PARTS = {
    "spoil_the_manifest": "manifest",
    "delete_the_last_commit": "commit",
    "spoil_the_index": "index",
    "delete_the_index": "index",
    "drop_from_the_index": "index",
}
MENDED_BY_BORG_IN_SILENCE = {"spoil_the_index", "delete_the_index", "delete_the_last_commit"}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    top, random = tmp_path_factory.mktemp("beside"), Random(0)
    source = write(top / "source", {f"{n}/{n}.bin": random.randbytes(3000) for n in range(30)})
    write(source, {"large": random.randbytes(1_500_000), "twin": (source / "0/0.bin").read_bytes()})
    os.link(source / "large", source / "other name")
    with isolated_service(top) as service:
        driver = PlanDriver(service, top / "repository").create(source)
        driver.add_backup()
        write(source, {"1/1.bin": b"changed", "new": random.randbytes(50_000)})
        driver.add_backup()
        shutil.copytree(top / "repository", top / "pristine")
        yield driver, top


@pytest.fixture
def driver(made):
    driver, top = made
    shutil.rmtree(top / "repository")
    shutil.copytree(top / "pristine", top / "repository")
    CheckStateStore(driver.service._context).save_damage(driver.id, Damage())
    return driver


@pytest.fixture
def folder(driver):
    return driver.repository


def examine(driver, full=True):
    def work(job):
        with job.locked(exclusive=True):
            return driver.service.checks.recheck(job, driver.plan, driver.plan.at(driver.id), full)

    return driver.service.jobs.submit(JobKind.OTHER, driver.plan.id, driver.id, work).wait(TIMEOUT)


def borg_complains(folder):
    try:
        stock.borg(folder, "check", "--verify-data")
    except AssertionError:
        return True
    return False


def entry(folder, segment, offset):
    path = folder / "data" / "0" / str(segment)
    data = path.read_bytes()[offset:] if path.exists() else b""
    return data[: struct.unpack_from("<I", data, 4)[0]] if len(data) >= 8 else b""


def holders(driver, chunk_ids):
    """The backups and paths that need any of these, according to the catalog."""
    with driver.view().reading() as reader:
        folders = [path for (path,) in reader.db.execute("SELECT path FROM folder")]
        return {
            (backup.name, os.path.join(folder, name))
            for backup in reader.timeline.backups
            for folder in folders
            for name, _, _, packed in reader.items(backup.id, folder)
            if any(chunk[0] in chunk_ids for chunk in items.unpack(packed).get(b"chunks", ()))
        }


def named(found):
    return {(name, path) for each in found.files for name in each.backups for path in each.paths}


def test_a_sound_repository_passes_both(driver, folder):
    assert examine(driver) == Damage()
    assert not borg_complains(folder)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("harm", damage.HARMS)
def test_damage_is_found_and_named_and_nothing_is_touched(driver, folder, harm, seed):
    pristine = folder.with_name("pristine")
    damage.HARMS[harm](folder, Random(f"{harm} {seed}"))
    before = trees.snapshot(folder, metadata=False)

    found = examine(driver)

    assert trees.snapshot(folder, metadata=False) == before
    assert found.needs_repair
    assert driver.service.checks.state(driver.id).alarm
    lost = {
        chunk_id
        for chunk_id, place in damage.places(pristine).items()
        if entry(folder, *place) != entry(pristine, *place)
    }
    if harm == "drop_from_the_index":
        lost = set(damage.places(pristine)) - set(damage.places(folder))
    assert found.manifest == (damage.MANIFEST in lost)
    assert getattr(found, PARTS.get(harm, "segments"))
    if not found.manifest:
        assert {bytes.fromhex(each) for each in found.chunks} == lost
        unreadable = {backup.name for backup in found.backups if backup.unreadable}
        assert bool(unreadable) == any(not holders(driver, {each}) for each in lost)
        assert {each for each in named(found) if each[0] not in unreadable} == {
            each for each in holders(driver, lost) if each[0] not in unreadable
        }
    # Borg overlooks a damaged commit too, and undoes the transaction.
    assert harm in MENDED_BY_BORG_IN_SILENCE or found.commit or borg_complains(folder)


def test_a_damaged_archive_stays_known_until_it_is_mended(driver, folder):
    older = driver.view().backups()[0]
    damage.spoil_chunk(folder, bytes.fromhex(older.id))
    found = examine(driver)
    assert [(each.name, each.unreadable) for each in found.backups] == [(older.name, True)]
    assert examine(driver, full=False) == found

    shutil.copytree(folder.with_name("pristine"), folder, dirs_exist_ok=True)
    assert examine(driver, full=False) == Damage()
    assert driver.service.checks.state(driver.id).alarm is None


def test_a_wrong_index_and_a_damaged_counter_stay_known(driver, folder):
    damage.drop_from_the_index(folder, Random(1))
    (folder / "nonce").write_text("00000")
    found = examine(driver)
    assert (found.index, found.config) == (True, True)
    assert examine(driver, full=False) == found


@pytest.mark.usefixtures("clock")
def test_what_only_the_archives_show(service, tmp_path, source):
    driver = PlanDriver(service, tmp_path / "repository").create(source)
    absent = [(b"\1" * 32, 5, 5)]
    zeroed = crafted.file("zeroed", bytes(5), chunks_healthy=absent)
    crafted.write_archives(driver.repository, {"old": [crafted.file("sound"), zeroed]})
    (tmp_path / "stray").write_bytes(b"stray")
    stock.borg(driver.repository, "debug", "put-obj", "::", "02" * 32, tmp_path / "stray")
    assert examine(driver).chunks == ("02" * 32,)
    stock.borg(driver.repository, "debug", "delete-obj", "::", "02" * 32)
    crafted.write_archives(driver.repository, {"replaced": [crafted.file("orphan", b"orphan")]})
    crafted.write_archives(driver.repository, {"replaced": [crafted.file("sound")]})
    found = examine(driver)
    assert (found.paths(Harm.ZEROED), found.orphans, found.needs_repair) == ([b"/zeroed"], 3, False)

    lacking = crafted.item("lacking", 0o100644, chunks=absent)
    odd = crafted.file("odd", unknown=1)
    crafted.write_archives(
        driver.repository, {"lacking": [lacking], "odd": [odd], "listless": None}
    )
    found = examine(driver)
    assert found.paths(Harm.DAMAGED) == [b"/lacking"]
    assert {each.name for each in found.backups if each.unreadable} == {"odd", "listless"}

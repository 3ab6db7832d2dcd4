"""Unchanged folders are repeated from the last backup, and pruning follows in the same session."""

import contextlib
import json
import os
import random
import shutil
import stat
from dataclasses import replace

from app.catalog import database
from app.catalog.files_cache import FilesCacheReader
from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.plan import Selection, Settings
from app.domain.run import Outcome, RunKind
from app.engine.backup.outline import Outline
from app.engine.backup.planner import Planner
from app.engine.backup.steps import EnterFolder
from app.engine.repository.chunks import ids_in
from app.engine.source.walk import Walk
from tests.support import damage, segments
from tests.support.endless import Endless
from tests.support.files import MIB, edit_unnoticeably, fill, noise, watching_opens, write
from tests.support.plans import KEEP_ONE, SETTLING_SECONDS, PlanDriver, let_settle
from tests.support.trees import snapshot

KEEP_TWO = replace(KEEP_ONE, last=2)
HOURS = int(os.environ.get("HAYPILE_TEST_HOURS", "12"))


def grow(top, rng):
    """Folders of each size that is cut in its own way. Many files have the same contents."""
    folders = [top]
    for number, files in enumerate([200, 40, *(rng.randrange(4) for _ in range(40))]):
        folders.append(folder := rng.choice(folders) / f"folder {number}")
        folder.mkdir()
        write(folder, {f"{n}.o": b"%d" % rng.randrange(300) for n in range(files)})


def outline_of(driver):
    with contextlib.closing(FilesCacheReader(driver.local.files_cache(driver.plan.id))) as cache:
        return Outline.load(cache)


def walked(driver):
    """The folders of the source that the next backup would not repeat."""
    task = driver.task()
    task = replace(task, options=replace(task.options, settling_seconds=SETTLING_SECONDS))
    planner = Planner(task, Walk(task.scope))
    planner.unchanged.rely_on(outline_of(driver).backup_id)
    paths = (step.folder.path for step in planner.steps() if isinstance(step, EnterFolder))
    relative = (os.path.relpath(os.fsdecode(path), driver.source) for path in paths)
    return {path for path in relative if not path.startswith("..")}


def back_up(driver, outcome=Outcome.SUCCEEDED):
    let_settle()
    return driver.back_up(outcome).run


def assert_catalog_lists_the_source(driver):
    backup, listed, pending = driver.view().at(None), {}, [os.fsencode(driver.source)]
    with driver.view().reading() as reader:
        while pending:
            for name, mode, size, mtime in reader.children(backup.id, folder := pending.pop()):
                listed[os.fsdecode(folder + b"/" + name)] = mode, size, mtime
                pending += [folder + b"/" + name] * stat.S_ISDIR(mode)
    found = {str(path): path.lstat() for path in driver.source.rglob("*")}
    sizes = {path: each.st_size for path, each in found.items() if stat.S_ISREG(each.st_mode)}

    def size_within(top):
        return sum(size for path, size in sizes.items() if f"{path}/".startswith(f"{top}/"))

    assert listed == {p: (s.st_mode, size_within(p), s.st_mtime_ns) for p, s in found.items()}
    files = sum(not stat.S_ISDIR(each.st_mode) for each in found.values())
    assert (backup.files, backup.size) == (files, sum(sizes.values()))


def link_anew(top, file, new):
    """Folders with hard links are never repeated, so there is only one such file at a time."""
    os.link(file, new)
    for other in [path for path in top.rglob("*") if path.lstat().st_nlink > 1 and path.is_file()]:
        if other not in (file, new):
            other.unlink()


def edit(top, rng, new_name):
    folders = sorted(path for path in top.rglob("*") if path.is_dir() and not path.is_symlink())
    files = sorted(path for path in top.rglob("*") if path.is_file() and not path.is_symlink())
    folder, file, new = rng.choice(folders), rng.choice(files), rng.choice(folders) / new_name
    is_leaf = not any(folder in other.parents for other in folders)
    rng.choice(
        [
            lambda: file.write_bytes(b"%d" % rng.randrange(600)),
            lambda: file.chmod(rng.choice([0o600, 0o640])),
            lambda: file.rename(new),
            lambda: file.unlink(),
            lambda: link_anew(top, file, new),
            lambda: new.symlink_to("nowhere"),
            lambda: write(new, {"file": b"%d" % rng.randrange(600)}),
            lambda: os.setxattr(folder, "user.tag", new_name.encode()),
            lambda: folder in new.parents or folder.rename(new),
            lambda: is_leaf and len(os.listdir(folder)) < 5 and shutil.rmtree(folder),
        ]
    )()


class Meddler:
    """What else happens to a repository and to the local files between two backups."""

    def __init__(self, driver, rng):
        self.driver, self.rng, self.saved, self.theirs = driver, rng, {}, 0

    def borg_creates(self):
        self.theirs += 1
        self.driver.borg("create", f"::theirs {self.theirs}", self.driver.source)

    def borg_deletes(self):
        self.driver.borg("delete", f"::{self.rng.choice(self.driver.archives())}")

    def borg_cuts_the_newest_anew(self):
        self.driver.borg("recreate", "--recompress=always", f"::{self.driver.newest}")

    def catalog_is_lost(self):
        database.discard(self.driver.local.catalog.path)

    def catalog_goes_back(self):
        self.put_back(self.driver.local.catalog.path)

    def files_cache_goes_back(self):
        self.put_back(self.driver.local.files_cache(self.driver.plan.id).path)

    def counts_go_back(self):
        for name in ("chunks", "config"):
            self.put_back(self.driver.folders.borg_cache / self.driver.id / name)

    def save(self):
        local, cache = self.driver.local, self.driver.folders.borg_cache / self.driver.id
        files = local.catalog.path, local.files_cache(self.driver.plan.id).path
        self.saved = {
            path: path.read_bytes() for path in (*files, cache / "chunks", cache / "config")
        }

    def put_back(self, path):
        database.discard(path)
        path.write_bytes(self.saved[path])


MEDDLING = (
    *(Meddler.borg_creates, Meddler.catalog_goes_back, Meddler.borg_deletes),
    *(Meddler.files_cache_goes_back, Meddler.counts_go_back, Meddler.catalog_is_lost),
    Meddler.borg_cuts_the_newest_anew,
)


def test_a_long_run_of_backups_and_prunes_satisfies_both_oracles(driver):
    rng = random.Random(HOURS)
    grow(driver.source, rng)
    driver.create(retention=KEEP_TWO)
    meddler, meddling, repeats = Meddler(driver, rng), [], 0
    back_up(driver)
    meddler.save()
    for hour in range(HOURS):
        for number in range(rng.randrange(1, 4)):
            edit(driver.source, rng, f"new {hour}.{number}")
        if hour % 2:
            meddling = meddling or rng.sample(MEDDLING, len(MEDDLING))
            meddling.pop()(meddler)
        elif rng.random() < 0.3:
            meddler.save()
        driver.change(retention=replace(KEEP_ONE, last=rng.choice([1, 2, 2, 4])))
        repeats += len(walked(driver)) < 20

        back_up(driver)

        driver.assert_restores()
        driver.assert_sound()
        assert_catalog_lists_the_source(driver)
    assert repeats > HOURS // 4


def test_only_a_changed_folder_and_those_above_it_are_walked_and_stored_anew(driver):
    grow(driver.source, random.Random(1))
    fill(driver.source, "a/b/edited", "a/b/c/same", *(f"many/{n}" for n in range(600)))
    driver.create(retention=KEEP_TWO)
    first = back_up(driver)
    before = {each for pieces in outline_of(driver).folders.pieces for each in ids_in(pieces)}
    assert walked(driver) == set()
    edit_unnoticeably(driver.source / "a/b/edited", b"A/B/EDITED")
    assert walked(driver) == {".", "a", "a/b"}

    second = back_up(driver)

    after = {each for pieces in outline_of(driver).folders.pieces for each in ids_in(pieces)}
    assert len(after - before) <= len([".", "a", "a/b", "a/b/c"]) < len(after & before)
    assert (second.totals.files, second.totals.size) == (first.totals.files, first.totals.size)
    infos = (driver.borg("info", "--json", f"::{run.backup_name}") for run in (first, second))
    old, new = (json.loads(info)["archives"][0]["stats"] for info in infos)
    assert new | {"deduplicated_size": 0} == old | {"deduplicated_size": 0}
    driver.assert_restores()


def test_what_decides_besides_a_folders_own_files_is_looked_at_every_time(driver, disk):
    fill(driver.source, "a/marked/CACHEDIR.TAG", "a/marked/file", "b/c/file.log", "d/e/hidden")
    tag, covered = driver.source / "a/marked/CACHEDIR.TAG", driver.source / "d/e"
    tag.write_bytes(b"Signature: 8a477f597d28d172789f06886806bc55")
    driver.create()
    driver.select(patterns=("*.log",))
    back_up(driver)
    assert driver.stored() == ["a", "b", "b/c", "d", "d/e", "d/e/hidden"]

    tag.write_bytes(b"no longer")
    back_up(driver)
    assert "a/marked/file" in driver.stored()

    driver.select(patterns=())
    back_up(driver)
    driver.assert_restores()

    disk(covered)
    fill(covered, "shown")
    back_up(driver)
    driver.assert_restores()
    assert_catalog_lists_the_source(driver)


def test_a_file_that_moves_into_a_repeated_folder_during_the_backup_is_not_missed(driver):
    fill(driver.source, "a/deep/same", "m/busy", "z/moving")
    driver.create(threads=1)
    back_up(driver)
    endless = Endless(driver.source / "m/endless")
    fill(driver.source, "z/new")
    job = driver.start_backup()
    endless.wait_for(job)

    (driver.source / "z/moving").rename(driver.source / "a/deep/moving")
    (driver.source / "z/new").rename(driver.source / "a/deep/new")
    endless.cut()

    job.wait()
    driver.newest = driver.names()[-1]
    names = {os.path.basename(path) for path in driver.stored()}
    assert {"moving", "new"} <= names
    driver.assert_sound()


def test_a_stopped_backup_counts_the_references_of_the_folders_it_has_repeated(driver):
    grow(driver.source, random.Random(2))
    driver.create()
    first = back_up(driver)
    fill(driver.source, "last/file")
    endless = Endless(driver.source / "last/endless")
    job = driver.start_backup()
    endless.wait_for(job)
    job.stop()
    driver.finish(job, Outcome.CANCELLED)

    driver.assert_sound()
    assert (
        driver.service.run_borg(driver.plan, driver.id, ["delete", f"::{first.backup_name}"]) == 0
    )
    driver.assert_sound()


def test_rows_that_do_not_match_the_last_backup_are_not_used_and_are_written_again(driver):
    grow(driver.source, random.Random(3))
    driver.create()
    back_up(driver)
    with contextlib.closing(database.connect(driver.local.files_cache(driver.plan.id))) as db:
        db.execute("DELETE FROM seen WHERE last != x''")
    fill(driver.source, "folder 0/new")

    back_up(driver)

    assert outline_of(driver) is None
    driver.assert_restores()
    driver.assert_sound()
    assert back_up(driver).totals.files_read > 40
    assert walked(driver) == set()


def test_a_backup_and_its_pruning_write_each_index_once(driver):
    grow(driver.source, random.Random(4))
    driver.create(retention=KEEP_ONE)
    back_up(driver)
    (driver.source / "folder 0/1.o").write_bytes(b"edited")

    with (
        watching_opens(driver.repository) as there,
        watching_opens(driver.folders.borg_cache / driver.id) as here,
    ):
        run = back_up(driver)

    assert driver.archives() == driver.names() == [run.backup_name]
    assert len([name for name in there if name.startswith("index.") and "tmp" in name]) == 1
    assert "chunks.tmp" in here
    pruned = driver.service.history.runs(driver.plan.id)[0]
    assert (pruned.kind, pruned.totals.backups_removed) == (RunKind.PRUNE, 1)
    driver.assert_restores()
    driver.assert_sound()


def test_an_old_backup_that_cannot_be_read_stays_and_harms_neither_the_new_one_nor_the_counts(
    driver,
):
    grow(driver.source, random.Random(5))
    driver.create(retention=KEEP_TWO)
    first = back_up(driver)
    folders = outline_of(driver).folders
    piece = ids_in(folders.pieces[folders.paths.index(os.fsencode(driver.source / "folder 0"))])[0]
    (driver.source / "folder 0").chmod(0o700)
    back_up(driver)
    expected = snapshot(driver.source)

    with segments.damaged(driver.repository, piece):
        third = back_up(driver)

    pruned = driver.service.history.runs(driver.plan.id)[0]
    assert (pruned.kind, pruned.problem.reason) == (RunKind.PRUNE, Reason.REPOSITORY_DAMAGED)
    assert driver.archives()[::2] == [first.backup_name, third.backup_name]
    assert snapshot(driver.extract()) == expected
    driver.assert_sound()


def test_the_pieces_lie_side_by_side_so_that_a_cloud_gives_them_in_few_requests(driver):
    grow(driver.source, random.Random(1))
    driver.create()
    back_up(driver)
    pieces = set(ids_in(b"".join(outline_of(driver).folders.pieces)))
    places = [
        at for at, chunk_id in enumerate(damage.places(driver.repository)) if chunk_id in pieces
    ]
    assert len(pieces) == places[-1] - places[0] + 1 > 3


def test_a_backup_after_an_erasure_repeats_no_piece_that_has_gone(driver):
    grow(driver.source, random.Random(1))
    secret = write(driver.source, {"folder 0/secret": b"secret"}) / "folder 0/secret"
    driver.create(retention=KEEP_TWO)
    back_up(driver)
    back_up(driver)
    driver.service.erasing.start(driver.plan, [bytes(secret)], False)[0].wait()
    driver.assert_sound()
    back_up(driver)
    driver.assert_restores()
    driver.assert_sound()


def test_a_server_is_compacted_when_that_frees_enough_and_once_a_day(service, source, sshd, clock):
    settings = Settings("Home", Selection((bytes(source),)), retention=KEEP_ONE)
    plan = service.plans.create(settings, [sshd.server()], None, PasswordStorage.NOWHERE)
    driver, folder = PlanDriver.of(service, plan, source), sshd.home / "repository"
    write(source, {"stays": noise(4 * MIB), "large": b"", "small": b""})
    back_up(driver)

    def leaves_behind(name, size):
        """Whether the space of a file's old contents is still taken after its last backup went."""
        (source / name).write_bytes(noise(size, seed=len(driver.service.history.runs(plan.id))))
        back_up(driver)
        before = set(folder.glob("data/*/*"))
        (source / name).write_bytes(b"other")
        back_up(driver)
        return before <= set(folder.glob("data/*/*"))

    assert leaves_behind("small", 1000)
    assert not leaves_behind("large", MIB)
    before = set(folder.glob("data/*/*"))
    clock.advance(days=1)
    back_up(driver)
    assert not before <= set(folder.glob("data/*/*"))
    driver.repository, driver.scratch = folder, source.parent
    driver.assert_restores()
    driver.assert_sound()

"""With no encryption and no compression, whatever survives an erasure can be found in the bytes."""

import json
import os
import shutil
from itertools import pairwise

import pytest

from app.desktop.folders import Folders
from app.domain.destination import PasswordStorage
from app.domain.erase import MAX_PATHS, RelatedFile, Relation
from app.domain.errors import HaypileError, Reason
from app.domain.events import Progress
from app.domain.plan import Selection, Settings
from app.domain.run import NoteKind, Outcome, RunKind
from app.jobs.locks import RepositoryLock
from app.jobs.process import EngineProcess
from tests.support import stock
from tests.support.endless import Endless
from tests.support.files import noise, write
from tests.support.plans import refused
from tests.support.privileges import obey_permissions
from tests.support.segments import counter_ranges
from tests.support.traces import holding
from tests.support.trees import snapshot

NAME = "Geheim*"
VERSIONS = [f"the secret, version {number}. ".encode() * 20 for number in range(3)]


def erase(driver, *paths, exclude=False):
    jobs = driver.service.erasing.start(driver.plan, list(map(bytes, paths)), exclude)
    return [job.wait() for job in jobs]


def leave_a_checkpoint_inside(driver, path):
    endless, positions = Endless(path), set()

    def on_event(message):
        if isinstance(message, Progress) and endless.is_reached_by(message):
            positions.add(message.bytes_done)
            if len(positions) == 3:
                child.kill()

    child = EngineProcess(driver.task(checkpoint_seconds=0))
    with pytest.raises(HaypileError):
        child.run(on_event)
    path.unlink()


def test_nothing_of_a_folder_survives_and_all_else_restores(driver, home, monkeypatch):
    obey_permissions(monkeypatch, driver.scratch)
    write(driver.source, {"Geheimnis": b"a neighbour", "z/other": noise(5000)})
    secret = write(driver.source / NAME, {"diary": VERSIONS[0], "locked-away": b"x"})
    (secret / "locked-away").chmod(0)
    driver.create(encrypt=False, compression="none")
    pruned = driver.back_up(Outcome.INCOMPLETE).run.backup_name
    write(secret, {"diary": VERSIONS[1]})
    older = driver.back_up(Outcome.INCOMPLETE).run.backup_name
    write(secret, {"diary": VERSIONS[2]})
    driver.back_up(Outcome.INCOMPLETE, stock_borg=True)
    driver.borg("delete", f"::{pruned}")
    leave_a_checkpoint_inside(driver, secret / "film")
    log = write(driver.folders.state, {"window.log": b"kept\nfailed: '%b'\n" % bytes(secret)})
    needles = [NAME.encode(), b"locked-away", *VERSIONS, noise(64, seed=99)]
    assert all(holding([needle], driver.repository) for needle in needles)
    assert len({path.parent for path in holding(needles, home)}) >= 3
    listed = json.loads(driver.borg("list", "--json"))["archives"]

    (preview,) = (
        job.wait() for job in driver.service.erasing.preview(driver.plan, [bytes(secret)])
    )
    (report,) = erase(driver, secret)

    assert preview == report
    assert (report.problem, report.occurrences.backups, report.occurrences.checkpoints) == (
        None,
        2,
        1,
    )
    assert not report.occurrences.leaves_something
    assert holding(needles, driver.repository, home) == []
    assert (log / "window.log").read_text() == "kept\n"
    now = json.loads(driver.borg("list", "--json"))["archives"]
    assert [(a["name"], a["time"]) for a in now] == [(a["name"], a["time"]) for a in listed]
    assert [backup.name for backup in driver.view().backups()] == [older, driver.newest]
    driver.assert_sound()
    shutil.rmtree(secret)
    assert snapshot(driver.extract(archive=older)) == snapshot(driver.source)
    driver.assert_restores(stock.BORG_1_2)
    driver.back_up()
    driver.assert_restores()


def test_other_names_keep_their_contents_and_are_named(driver):
    write(driver.source, {"a/master": b"linked", "a/original": b"copied", "copy": b"copied"})
    for name in ("b", "c"):
        os.link(driver.source / "a/master", driver.source / name)
    driver.create()
    driver.back_up()
    driver.borg("create", "::theirs", driver.source / "copy", base=driver.folders.home)
    driver.borg("create", "::unrelated", __file__, base=driver.folders.home)

    (report,) = erase(driver, driver.source / "a", exclude=True)

    kin = {"b": Relation.HARD_LINK, "c": Relation.HARD_LINK, "copy": Relation.COPY}
    assert report.occurrences.related == tuple(
        RelatedFile(bytes(driver.source / n), k) for n, k in kin.items()
    )
    assert report.occurrences.other_archives == ("theirs",)
    run = driver.service.history.runs(driver.plan.id)[0]
    assert (run.kind, run.outcome) == (RunKind.ERASE, Outcome.SUCCEEDED)
    assert [note.kind for note in driver.service.history.details(run.id).notes] == [
        NoteKind.STILL_HELD
    ] * 4
    driver.assert_sound()
    restored = snapshot(driver.extract())
    driver.back_up()
    assert driver.stored() == ["b", "c", "copy"]
    shutil.rmtree(driver.source / "a")
    assert restored == snapshot(driver.source)
    ranges = counter_ranges(driver.repository)
    assert all(a.stop <= b.start for a, b in pairwise(ranges))


def test_an_absent_destination_is_pending_until_it_is_back(service, source, tmp_path, home):
    write(source, {NAME: VERSIONS[0], "other": b"stays"})
    (tmp_path / "link").symlink_to(source)
    here, drive, away = (tmp_path / name for name in ("here", "drive", "away"))
    settings = Settings("Home", Selection((bytes(tmp_path / "link"),)), compression="none")
    plan = service.plans.create(
        settings, [bytes(here), bytes(drive)], None, PasswordStorage.NOWHERE, False
    )
    for job in service.backups.start(plan):
        job.wait()
    stock.borg(here, "config", "::", "append_only", "1")
    drive.rename(away)
    path = bytes(tmp_path / "link" / NAME)

    first, second = (job.wait() for job in service.erasing.start(plan, [path], False))

    assert (first.occurrences.backups, first.occurrences.append_only) == (1, True)
    assert holding(VERSIONS, here)
    assert second.problem.reason is Reason.DESTINATION_ABSENT
    assert service.erasing.pending(plan.id) == {plan.destinations[1].repository_id: (path,)}
    assert service.erasing.run_due() == []

    away.rename(drive)
    (job,) = service.erasing.run_due()
    assert job.wait().occurrences.backups == 1
    assert service.erasing.pending(plan.id) == {}
    assert holding([NAME.encode(), *VERSIONS], drive, home) == []


def test_a_backup_first_catches_up_so_that_it_loses_no_new_file(driver):
    write(driver.source, {NAME: VERSIONS[0]})
    driver.create(encrypt=False, compression="none")
    driver.back_up()
    driver.repository.rename(driver.scratch / "away")
    erase(driver, driver.source / NAME)
    write(driver.source, {NAME: b"another file of that name"})
    (driver.scratch / "away").rename(driver.repository)

    driver.back_up()

    assert driver.service.erasing.pending(driver.plan.id) == {}
    assert holding(VERSIONS, driver.repository) == []
    driver.assert_restores()


def test_everything_and_too_much_are_refused(service, plan, source):
    for path in (source, source.parent):
        with refused(Reason.ERASE_EVERYTHING):
            service.erasing.start(plan, [bytes(path)], True)
    with refused(Reason.ERASE_TOO_MANY):
        service.erasing.start(plan, [b"/%d" % number for number in range(MAX_PATHS + 1)], True)
    assert service.erasing.pending(plan.id) == {}
    assert service.plans.get(plan.id) == plan


def test_stop_gives_up_an_erasure_that_waits_and_a_move_does_not(service, plan, source):
    (destination,), path = plan.destinations, bytes(source / NAME)
    with RepositoryLock(Folders.from_environment().lock(destination.repository_id)).held(
        True, lambda: None
    ):
        for is_queued in (False, True):
            ahead = service.backups.start(plan) if is_queued else []
            (job,) = service.erasing.start(plan, [path], False)
            for each in (job, *ahead):
                each.stop()
                with refused(Reason.STOPPED):
                    each.wait()
            assert service.erasing.pending(plan.id) == {}

        service.erasing.start(plan, [path], False)
        service.destinations.move(plan.id, destination.repository_id, destination.address)
        assert service.erasing.pending(plan.id) == {destination.repository_id: (path,)}

    service.plans.remove(plan.id)
    service._context.store.plans.add(plan)
    assert service.erasing.pending(plan.id) == {}


def test_long_lists_that_borg_has_cut_within_items_keep_all_other_files(driver):
    write(driver.source, {f"{n // 100}/{noise(100, n).hex()}": b"" for n in range(2500)})
    secret = write(driver.source, {"12/secret": VERSIONS[0]}) / "12/secret"
    os.link(secret, driver.source / "9/other name")
    driver.create()
    older = driver.back_up(stock_borg=True).run.backup_name
    write(driver.source, {"3/new": b"new"})
    driver.back_up(stock_borg=True)
    before = [item[b"path"] for item in driver.items(older)]

    erase(driver, secret)

    before.remove(bytes(secret)[1:])
    assert [item[b"path"] for item in driver.items(older)] == before
    assert (driver.extract() / "9/other name").read_bytes() == VERSIONS[0]
    assert [backup.files for backup in driver.view().backups()] == [2501, 2502]
    driver.assert_sound()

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
from tests.integration.backup.rig import Endless, Rig, noise
from tests.support import stock
from tests.support.privileges import obey_permissions
from tests.support.segments import counter_ranges
from tests.support.shelf import refused, write
from tests.support.traces import holding
from tests.support.trees import snapshot

NAME = "Geheim*"
VERSIONS = [f"the secret, version {number}. ".encode() * 20 for number in range(3)]


@pytest.fixture
def rig(service, source, tmp_path):
    return Rig(service, source, tmp_path)


def erase(rig, *paths, exclude=False):
    jobs = rig.service.erasing.start(rig.plan, list(map(bytes, paths)), exclude)
    return [job.wait() for job in jobs]


def leave_a_checkpoint_inside(rig, path):
    endless, positions = Endless(path), set()

    def hear(message):
        if isinstance(message, Progress) and endless.is_reached_by(message):
            positions.add(message.bytes_done)
            if len(positions) == 3:
                child.kill()

    child = EngineProcess(rig.task(checkpoint_seconds=0))
    with pytest.raises(HaypileError):
        child.run(hear)
    path.unlink()


def test_nothing_of_a_folder_survives_and_all_else_restores(rig, home, monkeypatch):
    obey_permissions(monkeypatch, rig.scratch)
    write(rig.source, {"Geheimnis": b"a neighbour", "z/other": noise(5000)})
    secret = write(rig.source / NAME, {"diary": VERSIONS[0], "locked-away": b"x"})
    (secret / "locked-away").chmod(0)
    rig.create(encrypt=False, compression="none")
    pruned = rig.back_up(Outcome.INCOMPLETE).run.backup_name
    write(secret, {"diary": VERSIONS[1]})
    older = rig.back_up(Outcome.INCOMPLETE).run.backup_name
    write(secret, {"diary": VERSIONS[2]})
    rig.back_up(Outcome.INCOMPLETE, stock_borg=True)
    rig.borg("delete", f"::{pruned}")
    leave_a_checkpoint_inside(rig, secret / "film")
    log = write(rig.folders.state, {"window.log": b"kept\nfailed: '%b'\n" % bytes(secret)})
    needles = [NAME.encode(), b"locked-away", *VERSIONS, noise(64, seed=99)]
    assert all(holding([needle], rig.repository) for needle in needles)
    assert len({path.parent for path in holding(needles, home)}) >= 3
    listed = json.loads(rig.borg("list", "--json"))["archives"]

    (preview,) = (job.wait() for job in rig.service.erasing.preview(rig.plan, [bytes(secret)]))
    (report,) = erase(rig, secret)

    assert preview == report
    assert (report.problem, report.occurrences.backups, report.occurrences.checkpoints) == (
        None,
        2,
        1,
    )
    assert not report.occurrences.leaves_something
    assert holding(needles, rig.repository, home) == []
    assert (log / "window.log").read_text() == "kept\n"
    now = json.loads(rig.borg("list", "--json"))["archives"]
    assert [(a["name"], a["time"]) for a in now] == [(a["name"], a["time"]) for a in listed]
    assert [backup.name for backup in rig.view().backups()] == [older, rig.newest]
    rig.assert_sound()
    shutil.rmtree(secret)
    assert snapshot(rig.extract(archive=older)) == snapshot(rig.source)
    rig.assert_restores(stock.BORG_1_2)
    rig.back_up()
    rig.assert_restores()


def test_other_names_keep_their_contents_and_are_named(rig):
    write(rig.source, {"a/master": b"linked", "a/original": b"copied", "copy": b"copied"})
    for name in ("b", "c"):
        os.link(rig.source / "a/master", rig.source / name)
    rig.create()
    rig.back_up()
    rig.borg("create", "::theirs", rig.source / "copy", base=rig.folders.home)
    rig.borg("create", "::unrelated", __file__, base=rig.folders.home)

    (report,) = erase(rig, rig.source / "a", exclude=True)

    kin = {"b": Relation.HARD_LINK, "c": Relation.HARD_LINK, "copy": Relation.COPY}
    assert report.occurrences.related == tuple(
        RelatedFile(bytes(rig.source / n), k) for n, k in kin.items()
    )
    assert report.occurrences.other_archives == ("theirs",)
    run = rig.service.history.runs(rig.plan.id)[0]
    assert (run.kind, run.outcome) == (RunKind.ERASE, Outcome.SUCCEEDED)
    assert [note.kind for note in rig.service.history.details(run.id).notes] == [
        NoteKind.STILL_HELD
    ] * 4
    rig.assert_sound()
    restored = snapshot(rig.extract())
    rig.back_up()
    assert rig.stored() == ["b", "c", "copy"]
    shutil.rmtree(rig.source / "a")
    assert restored == snapshot(rig.source)
    ranges = counter_ranges(rig.repository)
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


def test_a_backup_first_catches_up_so_that_it_loses_no_new_file(rig):
    write(rig.source, {NAME: VERSIONS[0]})
    rig.create(encrypt=False, compression="none")
    rig.back_up()
    rig.repository.rename(rig.scratch / "away")
    erase(rig, rig.source / NAME)
    write(rig.source, {NAME: b"another file of that name"})
    (rig.scratch / "away").rename(rig.repository)

    rig.back_up()

    assert rig.service.erasing.pending(rig.plan.id) == {}
    assert holding(VERSIONS, rig.repository) == []
    rig.assert_restores()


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

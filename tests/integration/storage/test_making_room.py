"""A real, small disk is full, and old backups make room for the next."""

import shutil
from dataclasses import replace

import pytest

from app.domain.errors import Reason
from app.domain.events import RoomMade
from app.domain.retention import Keep
from app.domain.run import Outcome
from tests.support import file_systems
from tests.support.file_systems import small_disk
from tests.support.files import noise, write
from tests.support.full_drive import MB, measured, overfill, with_films
from tests.support.plans import PlanDriver
from tests.support.privileges import needs_root
from tests.support.waiting import TIMEOUT
from ui.text import storage as wording

pytestmark = needs_root


@pytest.fixture
def drive(mounts, tmp_path):
    return mounts(small_disk(tmp_path / "disk", "100m"))


@pytest.fixture
def films(service, source, drive, clock):
    return with_films(service, source, drive, clock)


def confirm(driver, report, names):
    """Returns the run, and the backups that it started."""
    started = []

    def back_up():
        started.append(driver.start_backup())

    job = driver.service.room.remove(driver.plan, report, names, False, back_up)
    return job.wait(TIMEOUT).run, started


def test_the_proposal_frees_what_it_says_and_is_decided_again_at_the_last_moment(films, drive):
    names = films.names()
    overfill(films, drive, 12)
    report = measured(films)
    assert 12 * MB < report.lacking < 14 * MB
    assert report.to_remove() == names[:2]

    films.service.pruning.pin(films.plan.id, names[0], True)
    run, started = confirm(films, report, names[:2])
    assert (run.problem.reason, started, films.names()) == (Reason.BACKUP_PROTECTED, [], names)

    report = measured(films)
    assert report.to_remove() == names[1:3]
    assert "still reach back" in wording.effect(report, names[1:3], films.service.now())
    run, (backup,) = confirm(films, report, names[1:3])
    assert -run.totals.added == pytest.approx(report.frees(names[1:3]), abs=5000)
    made = films.finish(backup).run
    assert made.totals.added <= report.need.size < 1.05 * made.totals.added
    assert films.names() == [names[0], *names[3:], made.backup_name]
    films.assert_restores()
    films.assert_sound()


def test_nothing_is_removed_for_nothing(films, drive, source):
    names = films.names()
    films.change(frees_room=True)
    overfill(films, drive, 40)
    report = measured(films)
    assert report.to_remove() is None
    assert "would free only 32 MB" in wording.no_way_out(report)
    assert films.names() == names

    # What is moved, or compresses well, takes no room.
    (source / "film").rename(source / "moved film")
    write(source, {"new film": noise(5 * MB, 99), "log": b"the same line\n" * 3_000_000})
    report = measured(films)
    assert report.to_remove() == names[:1]

    (drive / "other files").unlink()
    run, (backup,) = confirm(films, report, names[:1])
    films.finish(backup)
    assert (run.outcome, films.names()[:-1]) == (Outcome.SUCCEEDED, names)


def test_by_itself_it_spares_a_last_sound_copy_and_says_what_went(
    service, source, drive, clock, mounts
):
    inner = mounts(small_disk(source / "second disk"))
    write(inner, {"thesis": b"the only copy"})
    driver = with_films(service, source, drive, clock)
    driver.service.pruning.delete(driver.plan, driver.id, driver.names()[2:4]).wait(TIMEOUT)
    earlier = replace(measured(driver), guarded=frozenset())  # It warned of nothing.
    file_systems.run("umount", inner)
    write(source, {"film": noise(8 * MB, 50)})
    driver.back_up(Outcome.INCOMPLETE)
    *old, with_disk, newest = driver.names()
    ticked = service.room.remove(driver.plan, earlier, [with_disk], True, driver.start_backup)
    assert ticked.wait(TIMEOUT).run.problem.reason is Reason.BACKUP_PROTECTED
    overfill(driver, drive, 20)
    assert driver.names() == [*old, with_disk, newest], "it is off by default"

    driver.change(frees_room=True)
    driver.back_up(Outcome.FAILED)
    report = measured(driver)
    assert report.verdicts[2].reasons[0] is Keep.LAST_GOOD_COPY
    assert (report.removable, len(report.verdicts)) == (old, 4)

    events = []
    service.subscribe(events.append)
    write(source, {"new film": noise(12 * MB, 99)})
    made = driver.back_up(Outcome.INCOMPLETE).run
    assert driver.names() == [with_disk, newest, made.backup_name]
    (told,) = (event.run for event in events if isinstance(event, RoomMade))
    assert told in service.history.runs(driver.plan.id)
    assert told.totals.reach == report.verdicts[2].backup.time
    assert wording.room_made(told).startswith("2 old backups were removed, which freed 16 MB.")
    assert all(name in service.history.details(told.id).log for name in old)


@pytest.mark.parametrize("reason", [Reason.PRUNING_HELD, Reason.REPAIR_UNFINISHED])
def test_what_holds_pruning_holds_this_too(service, source, drive, reason):
    driver = PlanDriver(service, drive / "backups").create(source, frees_room=True)
    write(source, {f"{n}.txt": b"Letter %d\n" % n * 40 for n in range(200)})
    for number in range(2):
        write(source, {"film": noise(8 * MB, number)})
        driver.back_up()
    if reason is Reason.PRUNING_HELD:
        write(source, {f"{n}.txt": noise(400, n) for n in range(200)})
        driver.back_up()
        overfill(driver, drive, 4)
    else:
        driver.change(frees_room=False)
        overfill(driver, drive, 4)
    report, names = measured(driver), driver.names()
    service._shared[-1].set_mid_repair(driver.id, reason is Reason.REPAIR_UNFINISHED)
    run, started = confirm(driver, report, names[:1])
    assert (run.problem.reason, started, driver.names()) == (reason, [], names)
    assert len(names) == (3 if reason is Reason.PRUNING_HELD else 2)
    assert service.storage.report(driver.plan, driver.id).to_remove() is None


def test_a_lost_computers_last_backup_is_never_proposed(films, drive, clock):
    state = films.service._context.store.state
    last = films.names()[-1]
    state.computer_id().set("a new computer")
    state.imported_at(films.plan.id).set(films.service.now())
    clock.advance(days=200)
    write(films.source, {"film": noise(MB, 50)})
    films.back_up()
    report = measured(films)
    assert report.removable == films.names()[:4]
    assert last in report.guarded


def test_the_command_line_does_all_of_it(films, drive, haypile, source):
    names = films.names()
    overfill(films, drive, 4)
    assert haypile("pin", "Home", f" {names[0]} ", "--json").json[0]["pinned"]
    assert "Removing 1 backup frees 8 MB." in haypile("storage", "Home", code=1).out
    (found,) = haypile("storage", "Home", "--json", code=1).json
    assert found["removal"]["backups"] == names[1:2]
    assert sum(found["parts"].values()) == shutil.disk_usage(drive).total
    assert [each["may_go"] for each in found["backups"]] == [False, True, True, True, False]
    assert found["largest"][0] == {"path": str(source / "film"), "size": 8 * MB}

    assert "--yes" in haypile("free-space", "Home", code=2).err
    haypile("free-space", "Home", names[0], "--yes", code=2)
    (dry,) = haypile("free-space", "Home", *names[1:3], "--dry-run", "--json").json
    assert 16 * MB < dry["removal"]["frees"] < 16.1 * MB
    assert films.names() == names

    removal, backup = haypile("free-space", "Home", "--yes", "--json").json
    assert (removal["backups_removed"], backup["outcome"]) == (1, "succeeded")
    assert "Nothing was removed" in haypile("free-space", "Home", "--yes").out

    haypile("set", "Home", "--free-space")
    write(source, {"another film": noise(7 * MB, 98)})
    removal, backup = haypile("backup", "Home", "--json").json
    assert removal["reaches_back_to"] == found["backups"][0]["time"]
    assert films.names()[-1] == backup["backup"]
    films.newest = backup["backup"]
    films.assert_restores()

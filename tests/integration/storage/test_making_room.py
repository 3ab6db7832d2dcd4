"""A real, small disk is full, and old backups make room for the next."""

import shutil
from dataclasses import replace

import pytest

from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.events import RoomMade
from app.domain.plan import Selection, Settings
from app.domain.retention import Keep
from app.domain.run import Outcome
from tests.support import file_systems
from tests.support.file_systems import small_disk
from tests.support.files import noise, write
from tests.support.full_drive import KEEP_ALL, MB, fill, measured, overfill, with_films
from tests.support.plans import PlanDriver, delete_backups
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
    delete_backups(driver.service, driver.plan, driver.id, driver.names()[2:4]).wait(TIMEOUT)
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
    driver = (
        PlanDriver(service, drive / "backups").create(source, frees_room=True).with_fixed_chunks()
    )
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


def with_letters(service, source, drive):
    """Three backups of 200 letters. Each of the first two has a film of 8 MB to itself."""
    driver = (
        PlanDriver(service, drive / "backups").create(source, frees_room=True).with_fixed_chunks()
    )
    write(source, {f"{n}.txt": b"Letter %d\n" % n * 2000 for n in range(200)})
    for number in range(3):
        write(source, {"film": noise(8 * MB, number)})
        driver.back_up()
    fill(drive)
    return driver


def test_ransomware_does_not_get_the_good_backups_removed(service, source, drive):
    driver = with_letters(service, source, drive)
    names = driver.names()
    for renamed in ("{}.txt", "{}.txt.locked", "x{}"):
        for path in set(source.iterdir()) - {source / "film"}:
            path.unlink()
        write(source, {renamed.format(n): noise(60_000, n) for n in range(200)})
        assert driver.back_up(Outcome.FAILED).run.found_destination_full
        assert driver.names() == names
    report = measured(driver)
    assert (report.doubt, report.to_remove()) == (Keep.MASS_CHANGE, None)
    assert "ransomware" in wording.no_way_out(report)
    assert "ransomware" in wording.question(report, names[:1], service.now())[1]

    # As many files that were edited are no cause for doubt.
    for path in set(source.iterdir()) - {source / "film"}:
        path.unlink()
    write(source, {f"{n}.txt": noise(60_000, n).hex().encode() for n in range(200)})
    made = driver.back_up().run
    assert driver.names() == [names[2], made.backup_name]


def test_a_mass_change_after_the_question_stops_a_removal_by_hand(service, source, drive):
    driver = with_letters(service, source, drive)
    (drive / "other files").unlink()
    shown = measured(driver)
    write(source, {f"{n}.txt": noise(400, n) for n in range(200)})
    driver.back_up()
    names = driver.names()

    def remove(shown):
        job = service.room.remove(driver.plan, shown, names[:1], True, driver.start_backup)
        return job.wait(TIMEOUT).run.problem

    assert (remove(shown).reason, driver.names()) == (Reason.PRUNING_HELD, names)
    shown = measured(driver)
    assert "Many files changed" in wording.question(shown, names[:1], service.now())[1]
    assert (remove(shown), driver.names()) == (None, names[1:])


def test_nothing_goes_while_a_source_is_missing_that_no_backup_has_missed(films, drive, tmp_path):
    second = tmp_path / "second"
    write(second, {"thesis": b"the only copy"})
    films.change(selection=Selection((bytes(films.source), bytes(second))), frees_room=True)
    films.back_up()
    names = films.names()
    shutil.rmtree(second)
    overfill(films, drive, 4)
    assert (films.names(), measured(films).doubt) == (names, Keep.SOURCE_MISSING)


def test_other_files_do_not_get_one_backup_after_another_removed(films, drive, source):
    names = films.names()
    films.change(frees_room=True)
    fill(drive)
    write(source, {"note": noise(MB // 2, 1)})
    made = films.back_up().run.backup_name
    assert films.names() == [*names[1:], made]

    fill(drive)
    write(source, {"note": noise(MB // 2, 2)})
    assert films.back_up(Outcome.FAILED).run.found_destination_full
    assert films.names() == [*names[1:], made]
    assert measured(films).to_remove() == names[1:2], "the user may still choose to"


def test_a_backup_is_not_removed_for_room_that_its_own_files_take_again(films, drive, source):
    names = films.names()
    write(source, {"restored film": noise(8 * MB, 0)})
    overfill(films, drive, 4)
    report = measured(films)
    assert report.to_remove() == names[1:2]
    _, (backup,) = confirm(films, report, names[1:2])
    films.finish(backup)
    films.assert_restores()


def test_room_is_not_made_unasked_on_a_guess(service, source, sshd):
    selection = Selection((bytes(source),))
    settings = Settings("Home", selection, retention=KEEP_ALL, frees_room=True)
    plan = service.plans.create(settings, [sshd.server()], None, PasswordStorage.NOWHERE)
    driver = PlanDriver.of(service, plan, source)
    for number in range(4):
        write(source, {"film": noise(8 * MB, number)})
        driver.back_up()
    names, config = driver.names(), sshd.home / "repository" / "config"
    config.write_text(config.read_text().replace("storage_quota = 0", "storage_quota = 33000000"))
    write(source, {"film": noise(20 * MB, 9)})
    assert driver.back_up(Outcome.FAILED).run.found_destination_full
    assert driver.names() == names

    report = measured(driver)
    assert report.to_remove() == names[:3]
    _, (backup,) = confirm(driver, report, names[:3])
    driver.finish(backup)

"""Which backup is the latest, and how long each stays."""

import os
import shutil
from dataclasses import replace

import pytest

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from app.domain.restore import Pick, RestoreRequest
from app.domain.retention import Keep
from app.domain.run import Outcome
from app.domain.schedule import Retention
from tests.support import stock
from tests.support.damage import places, segment_file, spoil_chunk
from tests.support.files import contents, noise, write
from tests.support.plans import PlanDriver, delete_backups, first_chunk, let_settle

pytestmark = pytest.mark.usefixtures("clock")

DAILY = Retention(within_hours=0, last=0, daily=1, weekly=0, monthly=0)


def reasons(driver):
    verdicts = driver.service.pruning.preview(driver.plan, driver.id)
    return {each.backup.name: each.reasons[0] for each in verdicts}


@pytest.mark.parametrize("days", [365, -365])
def test_the_latest_is_the_one_made_last_whatever_the_clock_said(driver, clock, new_computer, days):
    driver.create()
    driver.add_backup()
    for shift, name in ((days, "Wrong"), (-days - 1, "Last")):
        clock.advance(days=shift)
        driver.service.plans.edit(driver.plan.id, lambda old, name=name: replace(old, name=name))
        last = driver.add_backup()
        assert driver.view().at(None) == last
    there = new_computer()
    assert (there.plan.name, there.view().at(None).name) == ("Last", last.name)


def test_a_deleted_document_stays_30_days_and_nothing_else_does(service, source, tmp_path, clock):
    driver = PlanDriver(service, tmp_path / "repository").create(source, retention=DAILY)
    write(source, {"report": b"work", "sketch": b"lines"})
    driver.add_backup()
    (source / "sketch").write_bytes(b"more lines")
    friday = driver.add_backup()
    for name in ("report", "sketch"):
        (source / name).unlink()
    others = {".hidden": b"1", "main.o": b"2", "node_modules/x": b"3", "x.iso": b"4", "moved": b"5"}
    write(source, others)
    driver.add_backup()
    (source / "moved").rename(source / "elsewhere")
    for name in (".hidden", "main.o", "node_modules/x"):
        (source / name).unlink()
    selection = replace(driver.plan.settings.selection, patterns=("*.iso",))
    service.plans.edit(driver.plan.id, lambda settings: replace(settings, selection=selection))
    latest = driver.add_backup()
    assert reasons(driver) == {friday.name: Keep.DELETED_FILE, latest.name: Keep.NEWEST}

    shutil.rmtree(service._context.folders.catalogs)  # A rebuilt one numbers them backwards.
    driver.refresh()
    for days in (400, -371):
        clock.advance(days=days)
        driver.add_backup()
        assert friday.name in driver.names()
    clock.advance(days=2)
    driver.add_backup()
    assert friday.name not in driver.names()


def test_a_wrong_clock_does_not_end_the_30_days_of_a_document_deleted_on_the_old_computer(
    driver, source, tmp_path, clock, new_computer
):
    driver.create(retention=DAILY)
    write(source, {"report": b"work", "other": b"x"})
    holding = driver.add_backup()
    (source / "report").unlink()
    driver.add_backup()
    there = new_computer()
    there.plan = there.service.recovery.take_over(there.plan.id)
    there.select(sources=(bytes(write(tmp_path / "elsewhere", {"other": b"x"})),))
    there.add_backup()

    clock.advance(days=400)
    there.add_backup()

    assert reasons(there)[holding.name] is Keep.DELETED_FILE


def test_an_older_copy_of_a_deleted_document_does_not_shorten_its_30_days(driver, source, clock):
    driver.create(retention=DAILY)
    write(source, {"report": b"work", "other": b"x"})
    older = driver.add_backup()
    driver.service.pruning.pin(driver.plan.id, older.name, True)
    (source / "report").chmod(0o400)
    for days in (1, 20):
        clock.advance(days=days)
        driver.add_backup()
    (source / "report").unlink()
    driver.add_backup()

    driver.service.pruning.pin(driver.plan.id, older.name, False)
    clock.advance(days=29)
    driver.add_backup()

    assert (driver.extract(archive=driver.archives()[0]) / "report").read_bytes() == b"work"


def test_the_lost_computers_last_backup_stays_until_it_is_deleted(
    service, source, tmp_path, clock, new_computer
):
    old = PlanDriver(service, tmp_path / "repository").create(source, retention=DAILY)
    write(source, {".thesis": b"x"})
    last = old.add_backup()
    clock.advance(days=1)
    driver = new_computer()
    (source / ".thesis").unlink()
    driver.plan = driver.service.recovery.take_over(driver.plan.id)
    clock.advance(days=200)
    driver.add_backup()
    assert reasons(driver)[last.name] is Keep.OTHER_COMPUTER
    delete_backups(driver.service, driver.plan, driver.id, [last.name]).wait()
    assert last.name not in driver.names()


def test_the_newest_backup_is_restored_and_a_nearer_destination_gives_what_it_has(
    service, source, tmp_path, sshd, clock
):
    drive, far = tmp_path / "drive", sshd.home / "repository"
    write(source, {"doc": b"old", "photo": noise(3 << 20), "rotten here": noise(9000, 1)})
    settings = Settings("Home", Selection((bytes(source),)))
    plan = service.plans.create(
        settings, [bytes(drive), sshd.server()], None, PasswordStorage.NOWHERE
    )
    near, server = plan.destinations
    for job in service.backups.start(plan):
        job.wait()
    assert service.destination_choice.pick(plan, None) == near
    clock.advance(days=-3)
    write(source, {"doc": b"new"})
    service.backups.start(plan, None, server.repository_id)[0].wait()
    assert service.destination_choice.pick(plan, None) == server

    view, view_here = (service.browse.view(plan, each.repository_id) for each in (server, near))
    spoil_chunk(far, first_chunk(view, source / "photo"))
    spoil_chunk(drive, first_chunk(view_here, source / "rotten here"))
    request = RestoreRequest((Pick(view.at(None)),), bytes(tmp_path / "out"), from_nearest=True)
    result = service.restores.start(plan, server.repository_id, request).wait()
    assert result.details.run.outcome is Outcome.SUCCEEDED
    assert contents(tmp_path / "out/source") == contents(source)

    sshd.stop()
    assert service.destination_choice.pick(plan, None) == near


@pytest.mark.parametrize("harm", ["chunks", "segment"])
def test_known_damage_is_stored_again_which_heals_older_backups(driver, source, tmp_path, harm):
    driver.create()
    folder = tmp_path / "repository"
    write(source, {"photo": noise(3 << 20), "note": b"small"})
    let_settle()
    first = driver.add_backup()
    chunks = [first_chunk(driver.view(), source / name) for name in ("photo", "note")]
    if harm == "segment":  # With the list of files, which the next backup would share.
        driver.add_backup()
        segment_file(folder, places(folder)[chunks[0]][0]).unlink()
    else:
        for chunk in chunks:
            spoil_chunk(folder, chunk)
    assert driver.service.checks.start(driver.plan, full=True)[0].wait().damage.chunks

    latest = driver.add_backup()
    for backup in (latest, first) if harm == "chunks" else (latest,):
        extracted = stock.extract(folder, backup.name, tmp_path / backup.id, source)
        assert contents(extracted) == contents(source)
    assert driver.back_up().run.totals.files_read == 0
    assert not driver.service.checks.start(driver.plan)[0].wait().damage.files


def test_a_new_computer_knows_of_an_unanswered_warning(haypile, source, tmp_path, monkeypatch):
    def connect(name):
        (tmp_path / name).mkdir()
        monkeypatch.setenv("HOME", str(tmp_path / name))
        haypile("connect", tmp_path / "r")

    home = os.environ["HOME"]
    write(source, {f"docs/{n}": b"%d" % n for n in range(20)})
    haypile("add", "p", "--source", source, "--to", tmp_path / "r")
    good = haypile("backup", "--json").json[0]["backup"]
    shutil.rmtree(source / "docs")
    haypile("backup", code=1)

    connect("second")
    assert haypile("status", "--json", code=1).json[0]["mass_change"]["before"] == good
    assert f"--at {good}" in haypile("restore", "p", "--to", tmp_path / "out", code=1).err
    haypile("restore", "p", "--at", good, "--to", tmp_path / "out")
    assert len(contents(tmp_path / "out")) == 20

    monkeypatch.setenv("HOME", home)
    haypile("that-was-me", "p")
    connect("third")
    haypile("status")
    stock.borg(tmp_path / "r", "check")


def test_each_source_is_judged_by_itself_and_every_way_of_spoiling_counts(service, tmp_path):
    def text(number):
        return b"Letter %d, which says much the same again and again.\n" % number * 200

    def photo(number):
        return b"\xff\xd8\xff\xe0" + noise(20_000, number)

    spoilers = {
        "emptied": (text, lambda old: b""),
        "zeroed": (text, lambda old: bytes(len(old))),
        "ransom note": (text, lambda old: b"Pay us."),
        "head": (text, lambda old: noise(64, old) + old[64:]),
        "tail": (text, lambda old: old[:-1024] + noise(1024, old) + b"footer"),
        "photos": (photo, lambda old: old[:5000] + noise(8000, old) + old[13000:]),
    }
    large = write(tmp_path / "large", {str(n): b"%d" % n for n in range(2000)})
    for name, (make, _) in spoilers.items():
        write(tmp_path / name, {str(n): make(n) for n in range(20)})
    driver = PlanDriver(service, tmp_path / "r").create(
        large, *(tmp_path / name for name in spoilers)
    )
    driver.add_backup()
    for name, (_, spoil) in spoilers.items():
        for file in (tmp_path / name).iterdir():
            file.write_bytes(spoil(file.read_bytes()))
    driver.add_backup()
    assert service.status.of(driver.plan.id).mass_change.losses.total == 20 * len(spoilers)


def test_one_deleted_folder_among_many_and_a_cleaned_build_raise_no_alarm(driver, source):
    driver.create()
    write(source, {f"{top}/{n}.txt": f"{top} {n}".encode() for top in "abc" for n in range(9)})
    doomed = ("old project/{}.c", "a/{}.o", "b/node_modules/{}.js", ".browser/Code Cache/{}")
    files = {name.format(n): name.format(n).encode() for name in doomed for n in range(210)}
    write(source, files)
    driver.add_backup()
    for name in files:
        (source / name).unlink()
    (source / "old project").rmdir()
    driver.add_backup()
    assert not driver.service.status.of(driver.plan.id).mass_change

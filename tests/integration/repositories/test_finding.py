"""A repository is known by its id, wherever it is, and plans are recovered from it."""

import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.plan import Role
from app.domain.run import Outcome
from app.domain.schedule import Retention
from app.service import Service
from tests.support import PASSWORD, stock
from tests.support.file_systems import small_disk
from tests.support.files import contents, write
from tests.support.plans import PlanDriver, refused
from tests.support.privileges import needs_root
from tests.support.trees import snapshot

FILES = {"letter": b"dear"}


@pytest.fixture
def driver(service, plan, source, back_up):
    write(source, FILES)
    back_up(plan)
    return PlanDriver.of(service, plan)


@pytest.fixture
def new_computer(tmp_path, monkeypatch):
    started = []

    def start():
        monkeypatch.setenv("HOME", str(tmp_path / "new home"))
        monkeypatch.delenv("BORG_PASSPHRASE", raising=False)
        started.append(Service(interactive=False))
        return started[-1]

    yield start
    for service in started:
        service.close()


def test_a_moved_repository_is_waited_for_and_never_mistaken(driver, service, back_up, tmp_path):
    old, moved, target = tmp_path / "repository", tmp_path / "moved", tmp_path / "target"
    old.rename(moved)
    old.mkdir()
    assert back_up(driver.plan).run.problem.reason is Reason.DESTINATION_ABSENT
    assert os.listdir(old) == []

    stock.borg(old, "init", "--encryption=repokey")
    other = snapshot(old)
    assert back_up(driver.plan).run.problem.reason is Reason.DESTINATION_REPLACED
    result = driver.restore(to=target, outcome=Outcome.FAILED)
    assert result.details.run.problem.reason is Reason.DESTINATION_REPLACED
    assert snapshot(old) == other

    found = PlanDriver.connect(service, moved)
    assert service.plans.all() == [found.plan]
    assert (found.plan.id, found.plan.role) == (driver.plan.id, Role.ACTIVE)
    found.add_backup()
    found.restore(to=target, backup=found.view().backups()[0])
    assert contents(target / "source") == FILES


@needs_root
def test_read_only_media_can_be_restored_from(driver, source, tmp_path, new_computer):
    service = new_computer()
    with small_disk(tmp_path / "disc", "5m") as disc:
        shutil.copytree(tmp_path / "repository", disc / "Haypile")
        subprocess.run(["mount", "-o", "remount,ro", disc], check=True)

        PlanDriver.connect(service, disc, PASSWORD).restore(to=tmp_path / "target")

        for folder in (disc, disc / "new"):
            with refused(Reason.DESTINATION_UNWRITABLE):
                service.plans.create(
                    replace(driver.plan.settings, name="New"),
                    [bytes(folder)],
                    "x",
                    PasswordStorage.FILE,
                )
    assert contents(tmp_path / "target/source") == FILES


def test_an_empty_computer_recovers_plans_that_wait_to_be_made_active(
    driver, service, source, tmp_path, new_computer
):
    changed = {"name": "Renamed", "compression": "lz4", "retention": Retention(enabled=False)}
    original = service.plans.edit(driver.plan.id, lambda settings: replace(settings, **changed))
    pinned = driver.add_backup().name
    service.pruning.pin(original.id, pinned, True)
    driver.add_backup()
    stock.borg(driver.repository, "create", "::by hand", source)
    service = new_computer()
    for password, reason in ((None, Reason.PASSWORD_NEEDED), ("wrong", Reason.PASSWORD_WRONG)):
        with refused(reason):
            service.recovery.connect(bytes(driver.repository), password, PasswordStorage.FILE)
    assert service.plans.all() == []

    ours, theirs = service.recovery.connect(
        bytes(driver.repository), PASSWORD, PasswordStorage.FILE
    )

    assert (ours.id, ours.settings, ours.role) == (original.id, original.settings, Role.RECOVERED)
    assert ours.pinned == (pinned,)
    assert theirs.role is Role.FOREIGN
    assert service.scheduler.run_due() == []
    for plan in (ours, theirs):
        with refused(Reason.PLAN_ONLY_RESTORES):
            service.backups.start(plan)
    with refused(Reason.PLAN_ONLY_RESTORES):
        service.plans.update(theirs.id, lambda plan: replace(plan, role=Role.ACTIVE))
    recovered = PlanDriver.of(service, ours)
    recovered.refresh()
    assert recovered.view().backups() == driver.view().backups()
    shutil.rmtree(source)
    recovered.restore(to=None)
    assert contents(source) == FILES
    active = service.plans.update(ours.id, lambda plan: replace(plan, role=Role.ACTIVE))
    PlanDriver.of(service, active).add_backup()


def test_a_damaged_newest_backup_does_not_keep_a_plan_from_being_recovered(
    service, source, tmp_path, new_computer
):
    folder = tmp_path / "plain"
    driver = PlanDriver(service, folder).create(
        write(source, FILES), encrypt=False, compression="none"
    )
    older, newest = driver.add_backup(), driver.add_backup()
    archive_id = bytes.fromhex(newest.id)
    segment = min(
        (path for path in folder.glob("data/*/*") if archive_id in path.read_bytes()),
        key=lambda path: int(path.name),
    )
    stored = bytearray(segment.read_bytes())
    stored[stored.index(archive_id) + 50] ^= 1
    segment.write_bytes(stored)
    service = new_computer()

    (plan,) = service.recovery.connect(bytes(folder), None, PasswordStorage.NOWHERE)

    assert plan.settings == driver.plan.settings
    recovered = PlanDriver.of(service, plan)
    with refused(Reason.REPOSITORY_DAMAGED):
        recovered.refresh()
    assert recovered.names() == [older.name]


def test_removing_and_connecting_again_never_loses_the_password(driver, new_computer):
    service = new_computer()
    (plan,) = service.recovery.connect(bytes(driver.repository), PASSWORD, PasswordStorage.FILE)
    assert service.recovery.connect(
        bytes(driver.repository), PASSWORD, PasswordStorage.NOWHERE
    ) == [plan]
    service.plans.remove(plan.id)
    assert service.plans.all() == []
    service.recovery.connect(bytes(driver.repository), None, PasswordStorage.NOWHERE)

    (again,) = new_computer().recovery.connect(bytes(driver.repository), None, PasswordStorage.FILE)

    assert again.id == plan.id


CONFIG = "[repository]\nversion = {}\nsegments_per_dir = 1000\nid = " + "ab" * 32 + "\n"


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"config/id": "ab" * 32, "config/version": "3"}, Reason.BORG2_REPOSITORY),
        ({"config": CONFIG.format(2), "data/0/0": "BORG_SEG"}, Reason.BORG2_REPOSITORY),
        ({"config": CONFIG.format(1), "data/0/0": "ATTICSEG"}, Reason.ATTIC_REPOSITORY),
        ({"config": "[core]\nbare = true\n"}, Reason.NOT_A_REPOSITORY),
        ({"config": "\0\xff"}, Reason.NOT_A_REPOSITORY),
        ({}, Reason.NOT_A_REPOSITORY),
    ],
)
def test_what_is_no_borg_1_repository_is_told_apart(service, source, files, reason):
    before = snapshot(write(source, {name: text.encode() for name, text in files.items()}))
    with refused(reason):
        service.recovery.connect(bytes(source), PASSWORD, PasswordStorage.NOWHERE)
    assert (snapshot(source), service.plans.all()) == (before, [])

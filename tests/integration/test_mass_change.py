import os
import random
import shutil
import subprocess
from dataclasses import replace

import pytest

from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.mass_change import Losses
from app.domain.notices import NoticeChoices, NoticeKind, troubles
from app.domain.plan import Preset, Selection, Settings
from app.domain.restore import Pick, RestoreRequest
from app.domain.retention import Keep
from app.domain.run import Outcome
from app.domain.schedule import Retention
from app.domain.status import Cause
from tests.support.plans import KEEP_ONE
from tests.support.trees import snapshot

noise = random.Random(1).randbytes


def write(folder, count, content=None):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        text = f"Letter {number} in {folder.name}.\n".encode() * 40
        (folder / f"{number}.txt").write_bytes(content() if content else text)


def photo():
    return b"\xff\xd8\xff\xe0" + noise(2000)


def git(folder, *arguments):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *who, "-C", folder, *arguments], check=True, capture_output=True)


@pytest.fixture
def make_plan(service, source, tmp_path):
    def make(*places, retention=KEEP_ONE):
        selection = Selection((os.fsencode(source),), presets=(Preset.NOBACKUP,))
        settings = Settings("Home", selection, retention=retention)
        folders = [os.fsencode(tmp_path / place) for place in places]
        return service.plans.create(settings, folders, None, PasswordStorage.NOWHERE, encrypt=False)

    return make


def test_destroyed_files_pin_the_last_good_backup_and_hold_pruning_until_answered(
    service, make_plan, back_up, source, tmp_path
):
    plan = make_plan("drive")
    place = plan.destinations[0].repository_id
    for name in ("deleted", "hidden", "in place", "renamed", "kept"):
        write(source / name, 60)
    write(source / "photos", 60, photo)
    before = snapshot(source)
    good = back_up(plan).run.backup_name
    shutil.rmtree(source / "deleted")
    (source / "hidden/.nobackup").touch()
    for name in ("in place", "photos"):
        write(source / name, 60, lambda: noise(1000))
    for file in list((source / "renamed").iterdir()):
        file.with_suffix(".txt.locked").write_bytes(noise(1000))
        file.unlink()

    run = back_up(plan).run

    assert run.outcome is Outcome.SUCCEEDED
    status = service.status.of(plan.id)
    change = status.mass_change
    assert status.cause is Cause.MASS_CHANGE
    assert (change.good, change.changed) == (good, run.backup_name)
    assert change.losses == Losses(deleted=120, scrambled=180)
    assert status.plan.pinned == (good,)
    (trouble,) = troubles([status], NoticeChoices(), service.now())
    assert trouble.notice.kind is NoticeKind.MASS_CHANGE

    back_up(plan)
    assert service.status.of(plan.id).mass_change == change
    assert service.pruning.start(plan)[0].wait().run.problem.reason is Reason.PRUNING_HELD
    reasons = [verdict.reasons[0] for verdict in service.pruning.preview(plan, place)]
    assert reasons == [Keep.PINNED, Keep.MASS_CHANGE, Keep.NEWEST]
    assert len(service.history.runs(plan.id)) == 3
    view = service.browse.view(plan, place)
    request = RestoreRequest((Pick(view.at(good)),), os.fsencode(tmp_path / "back"))
    service.restores.start(plan, place, request).wait()
    assert snapshot(tmp_path / "back/source") == before

    service.mass_changes.acknowledge(plan.id)
    assert service.status.of(plan.id).cause is Cause.BACKED_UP
    assert service.pruning.start(plan)[0].wait().run.totals.backups_removed == 2


def test_everyday_changes_raise_no_alarm(service, make_plan, back_up, source):
    """Each of them alone touches more files than a warning needs."""
    plan = make_plan("drive", retention=Retention())
    code = source / "code"
    for folder in ("moved", "edited", "excluded", "code/old"):
        write(source / folder, 210)
    write(source / "tagged", 210, photo)
    write(source / "few", 199)
    git(code, "init", "--initial-branch=main")
    git(code, "add", ".")
    git(code, "commit", "-m", "Old")
    back_up(plan)

    write(source / "photos", 210, photo)
    write(source / "tagged", 210, photo)
    write(source / "edited", 210, lambda: noise(8).hex().encode())
    (source / "moved").rename(source / "photos/elsewhere")
    shutil.rmtree(source / "few")
    git(code, "switch", "--orphan", "other")
    git(code, "gc")
    assert not (code / "old").exists()
    selection = replace(plan.settings.selection, patterns=("excluded/",))
    service.plans.edit(plan.id, lambda settings: replace(settings, selection=selection))
    back_up(plan)

    assert service.status.of(plan.id).cause is Cause.BACKED_UP


def test_a_backup_that_went_unchecked_is_checked_before_pruning_and_asked_about_once(
    service, make_plan, source, monkeypatch
):
    plan = make_plan("drive", "spare")
    drive, spare = (each.repository_id for each in plan.destinations)
    write(source / "letters", 200)
    good, _spare = [job.wait().run.backup_name for job in service.backups.start(plan)]
    shutil.rmtree(source / "letters")
    with monkeypatch.context() as killed_after_the_commit:
        killed_after_the_commit.setattr(service.mass_changes, "detect", lambda *_: None)
        killed_after_the_commit.setattr(service.pruning, "apply_rule", lambda *_: None)
        service.backups.start(plan, None, drive)[0].wait()
    shutil.rmtree(service._context.folders.catalogs)

    assert service.pruning.start(plan, drive)[0].wait().run.totals.backups_removed == 0
    (change,) = service.mass_changes.acknowledge(plan.id)
    assert (change.good, change.losses) == (good, Losses(deleted=200))

    service.backups.start(plan, None, spare)[0].wait()
    assert service.status.of(plan.id).cause is Cause.BACKED_UP

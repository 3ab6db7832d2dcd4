import os

import pytest

from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.events import JobChanged, Phase
from app.domain.plan import Selection, Settings
from app.domain.repair import LostFile
from app.domain.restore import Pick, RestoreRequest
from app.domain.run import Outcome
from tests.support import damage, stock
from tests.support.repairs import Ward, overwrite
from tests.support.sshd import Sshd
from tests.support.trees import snapshot


def test_a_lost_segment_of_data_comes_back_from_the_source_even_after_a_kill(ward, service):
    ward.write("kept", 300_000)
    name, expected = ward.back_up().backup_name, snapshot(ward.source)
    overwrite(ward.largest(), 8, 100)
    assert ward.check().paths() == [os.fsencode(ward.source / "kept")]

    def kill(event):
        if isinstance(event, JobChanged) and event.activity.progress.phase is Phase.REBUILDING:
            leave()
            (job,) = service.jobs.active()
            job.stop()
            job.stop()

    leave = service.subscribe(kill)
    killed = ward.repair()
    assert (killed.problem.reason, killed.from_source) == (Reason.STOPPED, 1)
    assert ward.back_up().problem.reason is Reason.REPAIR_UNFINISHED

    result = ward.repair()
    assert (result.is_sound, result.rebuilt, bool(result.given_up)) == (True, True, False)
    assert ward.extracted(name) == expected
    ward.assert_sound()


def test_nothing_is_given_up_unasked_and_what_returns_is_stored_again(ward, tmp_path):
    file = ward.write("file", 300_000)
    os.link(file, ward.source / "link")
    first, expected = ward.back_up().backup_name, snapshot(ward.source)
    overwrite(ward.largest(), 1000, 100)
    ward.source.rename(tmp_path / "away")
    before = ward.segments()

    ward.check()
    asked = ward.repair()
    assert not asked.is_sound
    assert asked.at_stake.files == tuple(
        LostFile(os.fsencode(ward.source / name), 1) for name in ("file", "link")
    )
    assert ward.segments() == before

    done = ward.repair(asked.at_stake)
    assert (done.is_sound, done.given_up, done.zeroed) == (True, asked.at_stake, 2)

    (tmp_path / "away").rename(ward.source)
    assert ward.extracted(ward.back_up().backup_name) == expected
    healed = ward.repair()
    assert (healed.rebuilt, healed.zeroed) == (True, 0)
    assert ward.extracted(first) == expected
    ward.assert_sound()


@pytest.mark.parametrize("damaged", [0, 1], ids=["folder", "server"])
def test_lost_data_comes_from_another_destination(service, source, home, tmp_path, damaged):
    with Sshd(tmp_path / "server") as sshd:
        sshd.introduce(home)
        places = [os.fsencode(tmp_path / "repository"), sshd.server()]
        settings = Settings("Home", Selection(sources=(os.fsencode(source),)))
        ward = Ward(
            service, service.plans.create(settings, places, None, PasswordStorage.NOWHERE), source
        )
        ward.id = ward.plan.destinations[damaged].repository_id
        ward.folder = [ward.folder, sshd.home / "repository"][damaged]
        ward.write("film", 6_000_000)
        expected = snapshot(source)
        ward.back_up()
        (source / "film").unlink()
        overwrite(ward.largest(), 8, 50)
        overwrite(ward.largest(), 5_900_000, 50)

        ward.check()
        result = ward.repair()
    assert (result.problem, result.is_sound, bool(result.given_up)) == (None, True, False)
    assert result.from_others
    assert ward.extracted(stock.borg(ward.folder, "list", "--short").decode().strip()) == expected
    ward.assert_sound()


def test_a_lost_list_of_backups_is_rebuilt_only_after_asking(ward):
    ward.write("file", 1000)
    name = ward.back_up().backup_name
    damage.spoil_chunk(ward.folder, damage.MANIFEST)
    (ward.folder / "nonce").unlink()
    ward.check()
    asked = ward.repair()
    assert asked.at_stake.manifest
    assert ward.repair(asked.at_stake).is_sound
    assert ward.extracted(name) == snapshot(ward.source)
    assert ward.back_up().outcome is Outcome.SUCCEEDED
    ward.assert_sound()


def test_no_job_lets_borg_undo_the_backup_whose_commit_is_lost(ward, service, tmp_path):
    ward.write("first", 1000)
    ward.back_up()
    ward.write("second", 1000)
    name, expected = ward.back_up().backup_name, snapshot(ward.source)
    damage.delete_the_last_commit(ward.folder, None)
    before = sorted(ward.folder.glob("index.*")), ward.segments()

    newest = service.browse.view(ward.plan, ward.id).backups()[-1]
    request = RestoreRequest((Pick(newest, bytes(ward.source)),), bytes(tmp_path / "back"))
    service.restores.start(ward.plan, ward.id, request).wait()
    assert snapshot(tmp_path / "back" / ward.source.name) == expected
    assert ward.back_up().problem.reason is Reason.REPOSITORY_DAMAGED
    assert (sorted(ward.folder.glob("index.*")), ward.segments()) == before

    assert ward.check().commit
    assert ward.repair(ward.repair().at_stake).is_sound
    assert ward.extracted(name) == expected
    ward.assert_sound()

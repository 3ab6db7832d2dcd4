"""Checks and repairs in a cloud."""

import os
import random
from datetime import timedelta

import pytest

from app.domain import checks
from app.domain.damage import Damage, Harm
from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.repair import LostFile
from app.domain.run import NoteKind, Outcome
from tests.support import damage, stock
from tests.support.files import contents, noise, write
from tests.support.plans import noted
from tests.support.repairs import overwrite
from tests.support.segments import assert_no_counter_is_reused, damage_largest_chunk
from tests.support.trees import snapshot
from tests.support.waiting import TIMEOUT


def largest(cloud):
    return max(cloud.segments(), key=lambda path: path.stat().st_size)


def assert_repaired(cloud):
    assert cloud.check().damage == Damage()
    cloud.download()
    cloud.borg("check", "--verify-data")
    cloud.assert_restores()
    cloud.back_up()
    cloud.assert_whole()
    assert_no_counter_is_reused(cloud.files)


HARMS = {
    "a flipped bit": lambda cloud: damage_largest_chunk(cloud.files),
    "a header": lambda cloud: overwrite(largest(cloud), 8, 50),
    "the magic": lambda cloud: overwrite(largest(cloud), 0, 8),
    "a short segment": lambda cloud: os.truncate(largest(cloud), 100_000),
    "a longer segment": lambda cloud: damage.append_to_a_segment(cloud.files, random.Random(1)),
    "a lost segment": lambda cloud: largest(cloud).unlink(),
}


@pytest.mark.slow
@pytest.mark.parametrize("harm", HARMS)
def test_damage_is_found_and_repaired_from_the_source(cloud, harm):
    cloud.create(segment_size=1_000_000).back_up()
    HARMS[harm](cloud)
    before = contents(cloud.files)
    assert cloud.check().damage.needs_repair
    assert contents(cloud.files) == before
    result = cloud.repair()
    assert not result.problem, result.problem.detail
    assert (result.is_sound, bool(result.given_up)) == (True, False)
    assert_repaired(cloud)


@pytest.mark.parametrize(
    ("name", "is_known_here"),
    [
        ("index.*", True),
        ("index.*", False),
        ("hints.*", False),
        ("integrity.*", True),
        ("nonce", False),
    ],
)
def test_a_damaged_index_or_counter_does_not_stay(cloud, name, is_known_here):
    cloud.create().back_up()
    (path,) = cloud.files.glob(name)
    overwrite(path, path.stat().st_size // 2, 4)
    if not is_known_here:
        cloud.lose_local_copy()
    harmed = path.read_bytes()
    cloud.assert_restores_itself()
    assert not cloud.check().damage.needs_repair
    write(cloud.source, {"new": b"file"})
    cloud.back_up()
    assert harmed not in [each.read_bytes() for each in cloud.files.glob(name)]
    cloud.assert_whole()
    assert_no_counter_is_reused(cloud.files)


def test_a_damaged_chunk_costs_one_file_and_is_given_up_only_when_accepted(cloud, tmp_path):
    (cloud.source / "photo.jpg").unlink()  # So that the largest chunk is the film's.
    cloud.create().back_up()
    film = bytes(cloud.source / "film.mp4")
    damage_largest_chunk(cloud.files)
    restored = cloud.restore(to=tmp_path / "back", outcome=Outcome.INCOMPLETE)
    assert [os.path.basename(each) for each in noted(restored, NoteKind.DAMAGED)] == [b"film.mp4"]
    assert cloud.check().damage.paths(Harm.DAMAGED) == [film]

    os.unlink(film)
    before = contents(cloud.files / "data")
    asked = cloud.repair()
    assert (asked.is_sound, asked.at_stake.files) == (False, (LostFile(film, 1),))
    assert contents(cloud.files / "data") == before
    assert cloud.repair(asked.at_stake).is_sound
    cloud.download()
    cloud.borg("check", "--verify-data")
    cloud.back_up()
    cloud.assert_whole()


def test_the_next_backup_stores_again_what_a_lost_segment_held(cloud):
    cloud.create(segment_size=1_000_000).back_up()
    largest(cloud).unlink()
    cloud.back_up()
    cloud.assert_restores_itself()


def test_a_lost_last_segment_costs_its_backup_and_is_not_passed_over(cloud, service):
    first = cloud.create().back_up().run.backup_name
    write(cloud.source, {"new": b"file"})
    cloud.back_up()
    cloud.segments()[-1].unlink()
    assert cloud.failure() is Reason.DESTINATION_ROLLED_BACK
    service.older_copies.accept(cloud.plan, cloud.id).wait(TIMEOUT)
    cloud.back_up()
    assert cloud.names() == [first, cloud.newest]
    cloud.assert_whole()


def test_a_lost_list_of_backups_is_rebuilt_after_asking(cloud):
    cloud.create().back_up()
    last = cloud.segments()[-1]
    overwrite(last, last.stat().st_size - 40, 10)
    assert cloud.check().damage.manifest
    asked = cloud.repair()
    assert asked.at_stake.manifest
    assert cloud.repair(asked.at_stake).is_sound
    assert_repaired(cloud)


@pytest.mark.parametrize("damaged", ["cloud", "folder"])
def test_lost_data_comes_from_another_destination(cloud, service, tmp_path, damaged):
    (cloud.source / "photo.jpg").unlink()
    cloud.create()
    folder = tmp_path / "drive"
    drive = service.destinations.add(cloud.plan.id, bytes(folder), None, PasswordStorage.FILE)
    cloud.plan, expected = service.plans.get(cloud.plan.id), snapshot(cloud.source)
    names = [job.wait(TIMEOUT).run.backup_name for job in service.backups.start(cloud.plan)]
    (cloud.source / "film.mp4").unlink()
    if damaged == "folder":
        cloud.id = drive.repository_id
    damage_largest_chunk(folder if damaged == "folder" else cloud.files)

    assert cloud.check().damage.needs_repair
    result = cloud.repair()
    assert (result.problem, result.is_sound, bool(result.given_up)) == (None, True, False)
    assert result.from_others
    for name, repository in zip(names, (cloud.download(), folder), strict=True):
        stock.borg(repository, "check", "--verify-data")
        into = tmp_path / f"from {repository.name}"
        assert snapshot(stock.extract(repository, name, into, cloud.source)) == expected


@pytest.mark.slow
def test_checks_keep_to_the_months_budget_and_go_on_in_the_next(cloud, clock):
    write(cloud.source, {f"more/{number}": noise(400_000, number) for number in range(50)})
    cloud.create(segment_size=500_000).back_up()
    cloud.relocate(check_budget=10_000_000)
    clock.now = (clock.now + timedelta(days=40)).replace(day=25)
    shares, month = [], clock.now.month
    while clock.now.month == month:
        state = cloud.check(full=False).check_state
        shares.append(state.share_read)
        clock.now += timedelta(days=1)
    assert 5_000_000 < state.downloaded <= 11_000_000
    assert 0 < shares[0] < shares[-1] < 0.6

    state = cloud.check(full=False).check_state
    assert state.share_read > shares[-1]
    assert state.downloaded < 2_000_000
    state = cloud.check(full=True).check_state
    assert state.all_read
    assert state.downloaded > 21_000_000

    clock.advance(days=2)
    (destination,) = cloud.plan.destinations
    assert not checks.is_due(cloud.plan, destination, state, clock.now)
    assert checks.is_due(cloud.plan, destination, state, clock.now + timedelta(days=31))

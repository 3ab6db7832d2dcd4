import os
import shutil

from app.domain.errors import Reason
from app.domain.events import JobChanged, JobKind, Phase
from app.domain.parity import ParityState
from app.domain.run import Outcome
from tests.support import damage, stock
from tests.support.repairs import overwrite
from tests.support.trees import snapshot


def test_parity_follows_backups_and_pruning_and_spares_what_it_has(ward, service):
    ward.set_parity(5)
    ward.write("old", 3_000_000)
    first = ward.back_up()
    assert ward.covered() == list(ward.segments())
    assert 150_000 < service.parity.state(ward.id).size < 230_000
    made = {path: path.stat().st_ino for path in ward.parity.path.glob("*.par2")}

    (ward.source / "old").unlink()
    ward.write("new", 200_000)
    ward.back_up()
    assert ward.covered() == list(ward.segments())
    assert made
    assert made == {path: path.stat().st_ino for path in made}

    rotten = max(ward.parity.sets(), key=lambda each: each.size < 10**6 and each.size)
    whole = ward.parity.file(rotten).read_bytes()
    overwrite(ward.parity.file(rotten), 100, 10)
    service.pruning.delete(ward.plan, ward.id, [first.backup_name]).wait()
    ward.settle()
    assert ward.covered() == list(ward.segments())
    assert not any(path.exists() for path in made)
    assert ward.parity.file(rotten).read_bytes() == whole

    ward.set_parity(0)
    (job,) = service.parity.run_due()
    assert job.wait().problem is None
    assert not (ward.folder / "parity").exists()
    assert service.parity.run_due() == []


def test_damaged_data_gets_no_parity_and_a_lost_segment_keeps_its_own(ward, service):
    ward.set_parity(5)
    ward.write("one", 100_000)
    ward.back_up()
    lost = ward.largest()
    ward.set_parity(0)
    service._context.store.state.parity(ward.id).set(ParityState())
    ward.write("two", 300_000)
    ward.back_up()
    spoilt = ward.largest()
    overwrite(spoilt, 5000, 1)
    lost.unlink()

    ward.set_parity(5)
    service.parity.start(ward.plan.id, ward.id).wait()
    assert set(ward.covered()) == {*ward.segments(), int(lost.name)} - {int(spoilt.name)}
    assert service.checks.damage(ward.id).segments == (int(lost.name), int(spoilt.name))
    assert service.checks.state(ward.id).alarm


def test_without_par2_backups_go_on_and_parity_resumes_later(ward, service, monkeypatch, tmp_path):
    ward.set_parity(5)
    ward.write("file", 300_000)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        assert ward.back_up().outcome is Outcome.SUCCEEDED
    assert service.parity.state(ward.id).failure.reason is Reason.PAR2_MISSING
    assert service.parity.run_due() == []

    def quit_in_the_middle(event):
        is_parity = isinstance(event, JobChanged) and event.activity.kind is JobKind.PARITY
        if is_parity and event.activity.progress.phase is Phase.ADDING_PARITY:
            leave()
            (job,) = service.parity.under_way()
            job.interrupted = True
            job.stop()
            job.stop()

    leave = service.subscribe(quit_in_the_middle)
    assert service.parity.start(ward.plan.id, ward.id).wait().is_behind
    (job,) = service.parity.run_due()
    assert not job.wait().is_behind
    assert ward.covered() == list(ward.segments())


def test_every_file_of_a_repository_comes_back_and_its_counter_only_advances(ward, service):
    ward.set_parity(5)
    ward.write("large", 2_000_000)
    ward.back_up()
    (ward.source / "small").write_text("small")
    name = ward.back_up().backup_name
    before, config = ward.segments(), (ward.folder / "config").read_bytes()
    counter = int((ward.folder / "nonce").read_text(), 16)

    overwrite(ward.largest(), 0, 20_000)
    os.truncate(ward.largest(), ward.largest().stat().st_size - 9000)
    for path in damage.segment_files(ward.folder)[-2:]:  # The manifest and the commit.
        path.unlink()
    overwrite(ward.folder / "config", len(config) - 200, 8)
    (ward.folder / "nonce").write_bytes(b"\xff" * 16)
    assert ward.check().config

    result = ward.repair()
    assert (result.is_sound, result.rebuilt, result.from_source) == (True, False, 0)
    assert ward.segments() == before
    assert (ward.folder / "config").read_bytes() == config
    assert int((ward.folder / "nonce").read_text(), 16) > counter
    assert ward.extracted(name) == snapshot(ward.source)
    assert ward.back_up().outcome is Outcome.SUCCEEDED
    ward.assert_sound()


def test_old_parity_never_brings_back_an_earlier_state(ward, service, tmp_path):
    ward.set_parity(100)
    ward.write("removed", 100_000)
    first = ward.back_up()
    (ward.source / "removed").unlink()
    ward.back_up()
    shutil.copytree(ward.parity.path, tmp_path / "old")
    service.pruning.delete(ward.plan, ward.id, [first.backup_name]).wait()
    ward.settle()
    stock.borg(ward.folder, "config", str(ward.folder), "max_segment_size", "1000000")
    before, config = ward.segments(), (ward.folder / "config").read_bytes()

    shutil.rmtree(ward.parity.path)
    shutil.copytree(tmp_path / "old", ward.parity.path)
    assert set(ward.covered()) - set(before)
    assert ward.repair().from_parity == 0
    assert (ward.segments(), (ward.folder / "config").read_bytes()) == (before, config)

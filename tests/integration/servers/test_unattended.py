"""A server gets its backups, checks and pending erasures with nobody there."""

from app.domain.errors import Reason
from app.domain.run import Outcome
from app.domain.status import Cause
from tests.support.files import write
from tests.support.trees import snapshot


def test_the_schedule_reaches_a_server_and_backs_off_while_it_is_down(
    service, clock, sshd, source, plan_on, restore, tmp_path
):
    def due():
        return [job.wait().run for job in service.scheduler.run_due()]

    write(source, {"letter": b"Dear you", "diary": b"private"})
    plan = plan_on(sshd.server())
    assert [run.outcome for run in due()] == [Outcome.SUCCEEDED]
    assert service.status.of(plan.id).cause is Cause.BACKED_UP

    sshd.stop()
    (erasing,) = service.erasing.start(plan, [bytes(source / "diary")], exclude=False)
    assert erasing.wait().problem.reason is Reason.SERVER_UNREACHABLE
    clock.advance(hours=1, minutes=1)
    tries = [run.problem.reason for _ in range(8) for run in due()]
    assert set(tries) == {Reason.SERVER_UNREACHABLE}
    assert len(tries) < 8
    assert service.status.of(plan.id).next_run > clock.now

    sshd.start()
    clock.advance(hours=2)
    assert [job.wait().problem for job in service.erasing.run_due()] == [None]
    (checked,) = (job.wait() for job in service.scheduler.run_due_checks())
    assert checked.check_state.restored
    restore(plan, tmp_path / "back")
    assert snapshot(tmp_path / "back/source")[b"letter"] == snapshot(source)[b"letter"]
    assert not (tmp_path / "back/source/diary").exists()

import contextlib

import pytest

from app.domain.errors import HaypileError
from app.domain.events import JobKind
from app.jobs.process import EngineProcess
from app.jobs.tasks import Control, IndexArchives


@pytest.mark.usefixtures("real_start")
def test_a_child_that_is_to_give_way_is_told_once(service, plan, back_up, home, monkeypatch):
    """Each further time would fill its socket, until both sides wait for each other."""
    sent, send = [], EngineProcess.send
    back_up(plan)
    for catalog in home.glob(".cache/haypile/catalog/*.db"):
        catalog.unlink()
    monkeypatch.setattr(EngineProcess, "send", lambda *both: (sent.append(both[1]), send(*both)))
    task = IndexArchives(service._access.repo(plan.destinations[0]), (plan.id,))

    def work(job):
        with contextlib.suppress(HaypileError):
            job.run(task, lambda message: True)

    service.jobs.submit(JobKind.OTHER, plan.id, "", work).wait()
    assert sent.count(Control.STOP) == 1

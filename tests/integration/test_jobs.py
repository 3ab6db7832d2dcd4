import contextlib

from app.borg.child import Child
from app.borg.tasks import Command, Index
from app.errors import HaypileError
from app.events import JobKind
from app.operations.access import Access


def test_a_child_that_is_to_give_way_is_told_once(service, plan, back_up, home, monkeypatch):
    """Each further time would fill its socket, until both sides wait for each other."""
    sent, send = [], Child.send
    back_up(plan)
    for catalog in home.glob(".cache/haypile/catalog/*.db"):
        catalog.unlink()
    monkeypatch.setattr(Child, "send", lambda *both: (sent.append(both[1]), send(*both)))
    task = Index(Access(service._context).repo(plan.destinations[0]), plan.id)

    def work(job):
        with contextlib.suppress(HaypileError):
            job.run(task, lambda message: True)

    service.jobs.submit(JobKind.OTHER, plan.id, "", work).wait()
    assert sent.count(Command.STOP) == 1

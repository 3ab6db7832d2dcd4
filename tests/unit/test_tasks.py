from app.engine.main import HANDLERS, handler_for
from app.jobs.tasks import Task


def test_every_task_has_a_handler_that_takes_it():
    assert set(HANDLERS) == set(Task.__subclasses__())
    for kind in HANDLERS:
        assert handler_for(kind).__annotations__["task"] is kind

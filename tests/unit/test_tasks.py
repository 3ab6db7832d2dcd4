from app.engine.main import HANDLERS, handler_for
from app.jobs.tasks import RepositoryTask, Task


def test_every_task_has_a_handler_that_takes_it():
    assert set(HANDLERS) == {*Task.__subclasses__(), *RepositoryTask.__subclasses__()} - {
        RepositoryTask
    }
    for kind in HANDLERS:
        assert handler_for(kind).__annotations__["task"] is kind

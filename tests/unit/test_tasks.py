import subprocess
import sys

from app.engine.main import HANDLERS, handler_for
from app.jobs.tasks import RepositoryTask, Task


def test_every_task_has_a_handler_that_takes_it():
    assert set(HANDLERS) == {*Task.__subclasses__(), *RepositoryTask.__subclasses__()} - {
        RepositoryTask
    }
    for kind in HANDLERS:
        assert handler_for(kind).__annotations__["task"] is kind


def test_the_engine_starts_without_borgs_command_line():
    """It is slow to import, and brings FUSE and pytest with it."""
    modules = {f"app.engine.{each.split(':')[0]}" for each in HANDLERS.values()}
    modules.remove("app.engine.repository.terminal")
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert modules <= set(loaded)
    assert "borg.archiver" not in loaded

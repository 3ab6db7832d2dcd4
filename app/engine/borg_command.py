"""`haypile borg`: Borg's command line on the user's terminal."""

from app.engine.repository.commands import run_on_terminal
from app.engine.repository.kinds import repository_for
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import RunBorg


def run_borg(task: RunBorg, parent: ParentConnection) -> int:
    return run_on_terminal(repository_for(task.repo), task.arguments)

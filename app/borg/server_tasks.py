"""What a child can be asked about a server that is no destination yet. `repo.id` may be empty."""

from dataclasses import dataclass

from app.borg.tasks import Repo, Task
from app.model.place import Place


@dataclass(frozen=True)
class ServerTask(Task[Place]):
    repo: Repo


class Probe(ServerTask):
    """Finds the repository at the address, or the place for a new one."""


class Claim(ServerTask):
    """Makes a repository without a key or contents, so that its id is known."""


class Initialise(ServerTask):
    """Gives a claimed repository its key."""

"""What a child process is asked to do for an erasure."""

from dataclasses import dataclass

from app.borg.tasks import Repo, Task
from app.model.erase import Traces


@dataclass(frozen=True)
class Erase(Task[Traces]):
    repo: Repo
    plan_id: str
    paths: tuple[bytes, ...]
    compression: str
    preview: bool = False

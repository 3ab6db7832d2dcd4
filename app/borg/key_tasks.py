"""What a child process can be asked to do with a repository's key."""

from dataclasses import dataclass, field

from app.borg.tasks import Repo, Task
from app.model.keys import ExportedKey, ImportedKey


@dataclass(frozen=True)
class ExportKey(Task[ExportedKey]):
    repo: Repo


@dataclass(frozen=True)
class ImportKey(Task[ImportedKey]):
    """The key is written under the repository's password, or with none under its own."""

    repo: Repo
    key: bytes = field(repr=False)
    passwords: tuple[str, ...] = field(repr=False)
    """Those that may open it."""


@dataclass(frozen=True)
class ChangePassword(Task[None]):
    """Succeeds too where the repository has the new password already."""

    repo: Repo
    old: tuple[str, ...] = field(repr=False)
    new: str = field(repr=False)
    patient: bool
    """Whether to wait for another Borg that has the repository."""


KeyTask = ExportKey | ImportKey | ChangePassword

"""What a child process can be asked to do with a repository's key."""

from dataclasses import dataclass, field

from app.borg.tasks import Repo, Task
from app.model.keys import ExportedKey


@dataclass(frozen=True)
class ExportKey(Task[ExportedKey]):
    repo: Repo


@dataclass(frozen=True)
class ImportKey(Task[str | None]):
    """Its result is the password of the key that it wrote, or None if the key there is good."""

    repo: Repo
    key: bytes = field(repr=False)
    known: tuple[str, ...] = field(repr=False)
    """What we take for the repository's password. The first is the one to stay."""
    typed: str | None = field(repr=False)
    """The password at the time of the export."""


@dataclass(frozen=True)
class ChangePassword(Task[None]):
    """Succeeds too where the repository has the new password already."""

    repo: Repo
    old: tuple[str, ...] = field(repr=False)
    new: str = field(repr=False)
    patient: bool
    """Whether to wait for another Borg that has the repository."""


KeyTask = ExportKey | ImportKey | ChangePassword

"""What a repair achieved, and what going on would cost."""

from dataclasses import dataclass

from app.domain.errors import Problem


@dataclass(frozen=True)
class LostFile:
    path: bytes
    backups: int
    """In so many backups."""


@dataclass(frozen=True)
class DataLoss:
    """What nothing can bring back. Borg's own repair gives it up."""

    chunks: frozenset[bytes] = frozenset()
    """A consent covers these and no others."""
    files: tuple[LostFile, ...] = ()
    """They get zeros in place of what is lost. At most MAX_LISTED_FILES."""
    file_count: int = 0
    partial_backups: tuple[str, ...] = ()
    """A part of their list of files is lost, and those files with it."""
    whole_backups: tuple[str, ...] = ()
    manifest: bool = False
    """The list of backups has to be rebuilt from those that can be found."""
    commit: bool = False
    """The last change to the repository is undone."""

    def __bool__(self) -> bool:
        return bool(self.chunks or self.manifest or self.commit)

    def is_within(self, accepted: "DataLoss") -> bool:
        return (
            self.chunks <= accepted.chunks
            and self.manifest <= accepted.manifest
            and self.commit <= accepted.commit
        )


@dataclass(frozen=True)
class RepairResult:
    from_parity: int = 0
    """Files of the repository."""
    from_source: int = 0
    from_others: int = 0
    """Both in chunks."""
    rebuilt: bool = False
    """Borg's own repair ran to its end."""
    given_up: DataLoss = DataLoss()
    at_stake: DataLoss = DataLoss()
    """If there is any, the repair has stopped to ask."""
    unasked: tuple[bytes, ...] = ()
    """The names of other destinations that could not be searched."""
    is_sound: bool = False
    """A check afterwards found nothing that needs repair."""
    zeroed: int = 0
    """Files that have zeros in some backup, from this repair or an earlier one."""
    problem: Problem | None = None

"""What a repair achieved, and what data would be lost if it went on."""

from app.domain.errors import Problem
from app.domain.values import frozen


@frozen
class LostFile:
    path: bytes
    backups: int
    """How many backups hold the damaged file."""


@frozen
class DataLoss:
    """Data that cannot be recovered, and that Borg's own repair would discard."""

    chunks: frozenset[bytes] = frozenset()
    """The user's consent covers these chunks and no others."""
    files: tuple[LostFile, ...] = ()
    """Files whose lost parts are replaced with zeros. At most MAX_LISTED_FILES."""
    file_count: int = 0
    partial_backups: tuple[str, ...] = ()
    """Backups that lose part of their item stream, and so the files listed in that part."""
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


@frozen
class RepairResult:
    from_parity: int = 0
    """How many of the repository's files were repaired from parity."""
    from_source: int = 0
    from_others: int = 0
    """This and `from_source` count recovered chunks."""
    rebuilt: bool = False
    """Borg's own repair ran to its end."""
    given_up: DataLoss = DataLoss()
    at_stake: DataLoss = DataLoss()
    """If this is not empty, the repair has stopped to ask for the user's consent."""
    unsearched: tuple[bytes, ...] = ()
    """The names of other destinations that could not be searched."""
    is_sound: bool = False
    """A check afterwards found nothing that needs repair."""
    zeroed: int = 0
    """Files that have zeros in some backup, from this repair or an earlier one."""
    problem: Problem | None = None

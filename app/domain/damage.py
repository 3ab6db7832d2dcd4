"""What a check found wrong in a repository, and the files and backups that it affects."""

from dataclasses import replace
from datetime import datetime
from enum import StrEnum

from app.domain.values import frozen

MAX_LISTED_FILES = 100_000


class Harm(StrEnum):
    """The values are printed as JSON, so they never change."""

    DAMAGED = "damaged"
    """Some of its data is damaged or missing."""
    ZEROED = "zeroed"
    """A repair has put zeros where data was lost."""
    DIFFERENT = "different"
    """Its test restore differs from the source, which shows no sign of a change."""


@frozen
class HarmedBackup:
    name: str
    time: datetime
    files: int = 0
    """How many of its files are harmed."""
    unreadable: bool = False
    """The archive's record or item stream is damaged, so any of its files may be lost."""
    unsigned: bool = False
    """Its signature (TAM) is missing or wrong. It restores, but Borg's repair would delete it."""


@frozen
class HarmedFiles:
    """Files that are harmed in the same way, in the same backups."""

    harm: Harm
    backups: tuple[str, ...]
    paths: tuple[bytes, ...]


@frozen
class Damage:
    segments: tuple[int, ...] = ()
    """Segment files that are damaged, cut short or missing. Never known on a server."""
    chunks: tuple[str, ...] = ()
    """In hex: chunks that cannot be read, and those that an archive needs and the index lacks."""
    index: bool = False
    """The index is missing or damaged, or disagrees with the segments."""
    manifest: bool = False
    """The list of backups cannot be read, so it is unknown what else is affected."""
    commit: bool = False
    """The last commit is lost. Opening the repository with Borg would undo that transaction."""
    config: bool = False
    """The repository's `config` (id and key) or `nonce` (encryption counter) is damaged."""
    on_server: bool = False
    """The server's own check of its segments and its index has failed."""
    orphans: int = 0
    """Chunks that no archive needs. They only take up space."""
    backups: tuple[HarmedBackup, ...] = ()
    """The affected backups, oldest first, whichever plan or program made them."""
    files: tuple[HarmedFiles, ...] = ()
    is_cut_off: bool = False
    """More than MAX_LISTED_FILES files are harmed."""
    is_traced: bool = True
    """False until a check has found out which files and backups are affected now."""

    @property
    def needs_repair(self) -> bool:
        return bool(
            self.segments
            or self.chunks
            or self.index
            or self.on_server
            or self.forbids_opening
            or not self.is_traced
            or any(backup.unreadable for backup in self.backups)
        )

    @property
    def forbids_opening(self) -> bool:
        return self.manifest or self.commit or self.config

    def paths(self, *harms: Harm) -> list[bytes]:
        """The sorted paths of the files with these kinds of harm, or with any if none is given."""
        groups = (each for each in self.files if not harms or each.harm in harms)
        return sorted({path for group in groups for path in group.paths})

    def joined(self, news: "Damage") -> "Damage":
        """Adds the findings of a check that was stopped before it traced them to files."""
        both = replace(
            self,
            segments=tuple(sorted({*self.segments, *news.segments})),
            chunks=tuple(sorted({*self.chunks, *news.chunks})),
            index=self.index or news.index,
            manifest=self.manifest or news.manifest,
            commit=self.commit or news.commit,
            config=self.config or news.config,
            on_server=self.on_server or news.on_server,
        )
        return self if both == self else replace(both, is_traced=False)

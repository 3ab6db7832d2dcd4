"""What a plan leaves out today, and what each of its backups did."""

from collections.abc import Sequence
from functools import cache

from app.desktop.folders import Folders
from app.desktop.presets import matcher_for
from app.domain.backup import Backup, Root
from app.domain.commands import OUTPUT_FOLDER
from app.domain.coverage import Coverage
from app.domain.left_out import LeftOut
from app.domain.matching import Matcher
from app.domain.paths import is_within
from app.domain.plan import Plan, Role, Selection


class Exclusions:
    """Takes the sources' real paths from the backups, since resolving them could hang."""

    def __init__(self, plan: Plan, backups: Sequence[Backup], folders: Folders, computer: str):
        self._folders = folders
        self._recorded = cache(self._unpack)
        selection = plan.settings.selection
        if plan.role is Role.FOREIGN:
            selection = Selection(presets=())
        tops = selection.tops
        roots = {Root(top, top) for top in tops} | {
            root
            for backup in backups
            for root in backup.roots
            if root.source in tops
            or backup.computer != computer
            or is_within(root.path, OUTPUT_FOLDER)
        }
        self.today = LeftOut((root.path for root in roots), self._matcher(selection, tuple(roots)))
        self.go_by_more_than_paths = bool(selection.borg_rules or selection.one_file_system)

    def of(self, backup: Backup) -> LeftOut | None:
        """None if the backup did not record them."""
        return self._recorded(backup.coverage, backup.roots)

    def _unpack(self, packed: bytes, roots: tuple[Root, ...]) -> LeftOut | None:
        if (coverage := Coverage.unpack(packed)) is None:
            return None
        matcher = self._matcher(coverage.selection, roots)
        return LeftOut((root.path for root in roots), matcher, coverage.left_out.checksums)

    def _matcher(self, selection: Selection, roots: tuple[Root, ...]) -> Matcher:
        return matcher_for(selection, self._folders, roots, selection.presets)

"""Applies a plan's Borg rules to the walk.

Borg looks inside an excluded folder for what a rule includes. The walk either takes a folder or
leaves it out, so such a folder is searched ahead, and taken if anything in it is included.
"""

import os
import posixpath
from collections.abc import Sequence

from app.desktop.mount_table import MountCategory, MountTable
from app.domain.backup import Root
from app.domain.borg_rules import BorgRule
from app.domain.paths import is_within, parents, prefix_of, to_text
from app.domain.plan import Selection
from app.engine.repository.patterns import BorgMatcher


class BorgFilter:
    def __init__(self, selection: Selection, roots: Sequence[Root]):
        """`roots` has one for each source, in their order."""
        self._matcher = BorgMatcher(map(BorgRule.from_line, selection.borg_rules))
        self._one_file_system = selection.one_file_system
        self._mounts = MountTable().entries
        self._lead_to_an_include: set[bytes] = set()
        spellings = {root.source: to_text(root.spelling) for root in selection.borg_roots}
        self._ruled: list[tuple[bytes, str | None]] = []
        """Each ruled source's path and spelling. None if Borg would not have entered it."""
        self._unruled: set[bytes] = set()
        for source, root in zip(selection.sources, roots, strict=True):
            if (spelling := spellings.get(source)) is None:
                self._unruled.add(root.path)
            else:
                is_entered = source in selection.wildcards or self._matcher.enters(spelling)
                self._ruled.append((root.path, spelling if is_entered else None))

    def leaves_out(self, path: bytes, is_folder: bool) -> bool:
        """The caller checks the parent folders."""
        if self._takes(path):
            return False
        return not (is_folder and self._may_hold_an_include(path) and self._search(path))

    def rules_out(self, folder: bytes) -> bool:
        """Whether nothing at or below the path is taken, judged without touching it."""
        return not (self._takes(folder) or self._may_hold_an_include(folder))

    def _spellings(self, path: bytes) -> list[str] | None:
        """How Borg would have met the path. None if the rules do not apply to it."""
        holding = [(top, spelling) for top, spelling in self._ruled if is_within(path, top)]
        if not holding:
            return None
        innermost = max(len(top) for top, _ in holding)
        if any(len(top) >= innermost and is_within(path, top) for top in self._unruled):
            return None
        return [
            posixpath.normpath(posixpath.join(spelling, to_text(path[len(prefix_of(top)) :])))
            for top, spelling in holding
            if spelling is not None
        ]

    def _takes(self, path: bytes) -> bool:
        spellings = self._spellings(path)
        return spellings is None or any(map(self._matcher.takes, spellings))

    def _may_hold_an_include(self, folder: bytes) -> bool:
        spellings = self._spellings(folder) or ()
        return any(self._matcher.enters(each) and not self._is_sealed(each) for each in spellings)

    def _is_sealed(self, spelling: str) -> bool:
        """Whether one rule excludes all that is inside, before any other could include it."""
        # Borg tries `pf:` rules first, wherever they are in the list.
        for rule, matches in sorted(self._matcher.tests, key=lambda test: test[0].style != "pf"):
            if rule.action == "+":
                if rule.may_match_below(spelling):
                    return False
            elif rule.covers_contents and matches(spelling.lstrip("/")):
                return True
        return False

    def _search(self, top: bytes) -> bool:
        """Also true if a part cannot be searched, so that the walk goes there and reports it."""
        pending = [top]
        while pending and top not in self._lead_to_an_include:
            folder = pending.pop()
            try:
                is_found = self._holds_an_include(folder, pending)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                is_found = True
            if is_found:
                self._lead_to_an_include.update((folder, *parents(folder)))
        return top in self._lead_to_an_include

    def _holds_an_include(self, folder: bytes, to_search: list[bytes]) -> bool:
        with os.scandir(folder) as entries:
            for entry in entries:
                if self._takes(entry.path):
                    return True
                mount = self._mounts.get(entry.path)
                if mount and not mount.is_local:  # It may hang, so the walk decides.
                    is_skipped = self._one_file_system or mount.category is MountCategory.PSEUDO
                    if not (is_skipped or self.rules_out(entry.path)):
                        return True
                elif entry.is_dir(follow_symlinks=False) and self._may_hold_an_include(entry.path):
                    to_search.append(entry.path)
        return False

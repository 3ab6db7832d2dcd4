"""The user's own exclusions: picked paths, typed patterns and imported lists."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu

from app.domain.errors import Problem
from app.domain.exclusions import MAX_EXCLUDE_FILE_BYTES, parse_exclude_file
from app.domain.plan import Selection
from app.domain.survey import Amount, PathKind, Survey
from ui.gui.bridge import Bridge
from ui.gui.pages.files.changes import Change, adding, excluding, removing
from ui.gui.pages.files.pattern_dialog import PatternDialog
from ui.gui.pages.files.presets import size_of
from ui.gui.path_menu import about_path
from ui.gui.theme import Tone, icon
from ui.gui.widgets.buttons import button, link_button
from ui.gui.widgets.context_menu import Entries, copy_lines, offer_menu
from ui.gui.widgets.labels import heading, hint
from ui.gui.widgets.layout import STRETCH, add_to, row
from ui.gui.widgets.pickers import DropCard, pick_file, pick_files, pick_folder
from ui.gui.widgets.table import Column, Table
from ui.text import formats, import_notes
from ui.text.problems import describe
from ui.text.translate import _, ngettext

_MOST_ROWS_HIGH = 8


@dataclass(frozen=True)
class Exclusion:
    what: bytes | str
    """A picked path, or a pattern."""

    @property
    def text(self) -> str:
        return formats.path(self.what) if isinstance(self.what, bytes) else formats.text(self.what)


class OwnExclusionsCard(DropCard):
    def __init__(self, bridge: Bridge, change: Callable[[Change], None]) -> None:
        super().__init__()
        self._bridge = bridge
        self._change = change
        self._reading = bridge.latest(self)
        self._survey: Survey | None = None
        self._kinds: dict[bytes, PathKind] = {}
        """They outlast a survey, so that the icons do not flicker while the next is made."""
        self._first_source: bytes | None = None
        self._just_added = ""
        self._just_imported: list[str] = []
        self.table = Table[Exclusion](
            _("Your own exclusions"),
            [
                Column("", lambda one: one.text, stretch=True, icon=self._icon),
                Column("", self._effect, numeric=True, tone=self._tone),
            ],
            many=True,
        )
        self.table.setHeaderHidden(True)
        self._empty = hint(_("None yet. Add one, or drop a file or folder here."))
        self.message = hint()
        self._remove = link_button(_("Remove selected"), self._remove_selected)
        self.add_menu = QMenu(self)
        self.add_menu.addAction(_("A folder…"), self._pick_folder)
        self.add_menu.addAction(_("Files…"), self._pick_files)
        self.add_menu.addAction(_("A pattern…"), lambda: self._ask_for_pattern())
        self.add_menu.addAction(_("A list of patterns…"), self._pick_list)
        add = button(_("Exclude…"))
        add.setMenu(self.add_menu)
        header = row(heading(_("Your own exclusions")), STRETCH, self._remove, add, spacing=12)
        add_to(self.body, header, self.table, self._empty, self.message)
        self.message.hide()
        self._remove.hide()
        offer_menu(self.table, self._menu)
        self.table.selection_changed.connect(self._offer_removal)
        self.dropped.connect(self._exclude)
        delete = QShortcut(QKeySequence.StandardKey.Delete, self.table, self._remove_selected)
        delete.setContext(Qt.ShortcutContext.WidgetShortcut)

    def start_over(self) -> None:
        self._reading.cancel()
        self._just_imported = []
        self._just_added = ""
        self.message.say("")

    def show_exclusions(self, selection: Selection, survey: Survey | None) -> None:
        self._survey = survey
        if survey:
            self._kinds = survey.excluded_kinds
        self._first_source = next(iter(selection.sources), None)
        rows = [Exclusion(what) for what in selection.excluded_paths]
        rows += [Exclusion(what) for what in selection.patterns]
        self.table.show_values(rows)
        self.table.fit_height(_MOST_ROWS_HIGH)
        self.table.setVisible(bool(rows))
        self._empty.setVisible(not rows)
        if survey and self._just_added in selection.patterns:
            self._report(Exclusion(self._just_added))
        if survey and self._just_imported and set(self._just_imported) <= survey.patterns.keys():
            if idle := [one for one in self._just_imported if not survey.patterns[one].entries]:
                self.message.say(import_notes.idle_lines(idle), Tone.WARNING)
            self._just_imported = []

    def _amount(self, exclusion: Exclusion) -> Amount | None:
        if self._survey is None:
            return None
        if isinstance(exclusion.what, bytes):
            return self._survey.excluded_paths.get(exclusion.what, Amount())
        return self._survey.patterns.get(exclusion.what, Amount())

    def _kind(self, exclusion: Exclusion) -> PathKind | None:
        what = exclusion.what
        return self._kinds.get(what) if isinstance(what, bytes) else None

    def _icon(self, exclusion: Exclusion) -> QIcon:
        if isinstance(exclusion.what, str):
            return icon("asterisk", Tone.MUTED)
        return icon("folder" if self._kind(exclusion) is PathKind.FOLDER else "file", Tone.MUTED)

    def _matches_nothing(self, exclusion: Exclusion) -> bool:
        """Only a pattern can be misspelt. A path was picked, by the user or by Haypile."""
        amount = self._amount(exclusion)
        return isinstance(exclusion.what, str) and amount is not None and not amount.entries

    def _effect(self, exclusion: Exclusion) -> str:
        if self._matches_nothing(exclusion):
            return _("matches nothing")
        if self._kind(exclusion) is PathKind.ABSENT:
            return _("not there now")
        return size_of(self._amount(exclusion))

    def _tone(self, exclusion: Exclusion) -> Tone:
        return Tone.WARNING if self._matches_nothing(exclusion) else Tone.MUTED

    def _report(self, added: Exclusion) -> None:
        self._just_added = ""
        self.table.select(self.table.values.index(added))
        text = _("“{pattern}” matches nothing that would be backed up today. Check its spelling.")
        self.message.say(
            text.format(pattern=added.text) if self._matches_nothing(added) else "", Tone.WARNING
        )

    def _menu(self) -> Entries:
        chosen = [one.what for one in self.table.selected()]
        remove = (_("Remove"), self._remove_selected)
        match chosen:
            case [bytes(path)]:
                return [*about_path(self, self._bridge, path), remove]
            case [str(pattern)]:
                edit = (_("Edit…"), partial(self._ask_for_pattern, pattern))
                return [edit, (_("Copy"), partial(copy_lines, chosen)), remove]
        return [(_("Copy"), partial(copy_lines, chosen)), remove] if chosen else []

    def _ask_for_pattern(self, replaced: str = "") -> None:
        PatternDialog(self, partial(self._add_pattern, replaced), replaced).open()

    def _add_pattern(self, replaced: str, pattern: str) -> None:
        remove, add = removing("patterns", [replaced]), adding("patterns", [pattern])
        self._just_added = pattern
        self.message.say("")
        self._change(lambda settings: add(remove(settings)))

    def _show_problem(self, problem: Problem) -> None:
        self.message.say(describe(problem), Tone.BAD)

    def _exclude(self, paths: Sequence[bytes]) -> None:
        self._change(excluding(paths))

    def _pick_folder(self) -> None:
        title = _("Choose a folder to exclude")
        pick_folder(
            self, title, lambda path: self._exclude([path]), self._first_source, hidden=True
        )

    def _pick_files(self) -> None:
        pick_files(self, _("Choose files to exclude"), self._exclude, self._first_source)

    def _pick_list(self) -> None:
        pick_file(self, _("Choose a file with one pattern on each line"), self._import)

    def _import(self, path: bytes) -> None:
        read = partial(self._bridge.service.browse.read_disk, path, MAX_EXCLUDE_FILE_BYTES + 1)
        self._reading(
            lambda: parse_exclude_file(read(), path), self._add_imported, self._show_problem
        )

    def _add_imported(self, patterns: list[str]) -> None:
        self.message.say(
            ngettext("Imported {count} pattern.", "Imported {count} patterns.", len(patterns)),
            Tone.MUTED,
        )
        self._just_imported = patterns
        self._change(adding("patterns", patterns))

    def _offer_removal(self) -> None:
        self._remove.setVisible(bool(self.table.selected()))

    def _remove_selected(self) -> None:
        if chosen := [one.what for one in self.table.selected()]:
            self.start_over()
            paths = removing("excluded_paths", [one for one in chosen if isinstance(one, bytes)])
            patterns = removing("patterns", [one for one in chosen if isinstance(one, str)])
            self._change(lambda settings: patterns(paths(settings)))

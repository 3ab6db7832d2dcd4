"""A plan being put together from another program's settings, with a note for each loss."""

import glob
import os
import re
from dataclasses import replace
from datetime import UTC, datetime

from app.domain.addresses import check_location, parse_address
from app.domain.archive import new_plan_id
from app.domain.borg_rules import BorgRoot, BorgRule
from app.domain.commands import Commands, Output, check_commands
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason
from app.domain.importing import Caveat, DestinationHint, ImportCandidate, ImportNote, Tool
from app.domain.location import Address, Folder, Location, Server
from app.domain.paths import to_path
from app.domain.plan import MAX_EXCLUSIONS, MAX_NAME_LENGTH, Plan, Preset, Selection, Settings
from app.domain.schedule import Frequency, Retention, Schedule
from app.domain.settings import check_compression, check_settings, normalised
from app.domain.wildcards import fixed_folder, has_wildcard
from app.importers import placeholders
from app.importers.patterns import convert

MAX_SOURCES = 10_000
MAX_DESTINATIONS = 100
MAX_INCLUDES = 200
_MARKERS = {".nobackup": Preset.NOBACKUP, "CACHEDIR.TAG": Preset.CACHEDIR_TAG}
_LONGEST_SUBJECT = 300
_SECONDS_FOR_A_DUMP = 24 * 3600
"""The original had no limit, and a large database takes hours."""


class Draft:
    def __init__(self, tool: Tool, file: bytes, name: str):
        self._tool = tool
        self._file = file
        self._name = " ".join(re.sub("[\0-\x1f\x7f\ud800-\udfff]", " ", name).split())
        self._notes: dict[ImportNote, None] = {}
        self._destinations: dict[str, tuple[Destination, DestinationHint]] = {}
        self._compression = "auto"
        self._commands = Commands()
        self._uncovered: dict[str, None] = {}
        self._spellings: dict[bytes, bytes] = {}
        self._wildcards: list[bytes] = []
        self.plan_id = new_plan_id()
        self.database_passwords: dict[str, str] = {}
        self.key_places: list[bytes] = []
        self.heartbeat: str | None = None
        """Its address. Empty if the original has one that cannot be read."""
        self.rules: list[BorgRule] = []
        self.patterns: list[str] = []
        """Already in our own syntax."""
        self.presets: list[Preset] = []
        self.one_file_system = False
        self.schedule = Schedule(Frequency.NEVER)
        self.retention = Retention(enabled=False)

    def note(self, caveat: Caveat, subject: str = "") -> None:
        self._notes[ImportNote(caveat, subject[:_LONGEST_SUBJECT])] = None

    def note_uncovered(self, setting: str, caveat: Caveat = Caveat.DATA_NOT_COVERED) -> None:
        """For data that the original backed up and the plan does not. `setting` is stored in every
        backup, so it must hold no secret."""
        self._uncovered[setting[:_LONGEST_SUBJECT]] = None
        self.note(caveat, setting)

    def add_source(self, path: str, base: str = "", is_wildcard: bool = False) -> None:
        """`base` is the folder in which a relative path starts, if that is known."""
        if not os.path.isabs(os.path.join(base, path)):
            self.note_uncovered(path, Caveat.SOURCE)
            return
        is_wildcard = is_wildcard and has_wildcard(to_path(path))
        source = normalised(to_path(os.path.join(glob.escape(base) if is_wildcard else base, path)))
        spelling = os.path.normpath(to_path(path))
        if is_wildcard:
            self._wildcards.append(source)
            spelling = fixed_folder(source)
            if not os.path.isabs(path):
                spelling = os.path.relpath(spelling, to_path(base))
        self._spellings[source] = spelling
        if len(self._spellings) > MAX_SOURCES:
            raise HaypileError(Reason.IMPORT_TOO_COMPLEX, self._file)

    @property
    def outputs(self) -> tuple[Output, ...]:
        return self._commands.outputs

    def add_output(self, output: Output) -> None:
        outputs = (*self.outputs, output)
        commands = replace(self._commands, outputs=outputs, seconds=_SECONDS_FOR_A_DUMP)
        self._commands = check_commands(commands)

    def add_marker(self, name: str) -> None:
        if preset := _MARKERS.get(name):
            self.presets.append(preset)
        else:
            self.note(Caveat.MARKER, name)

    def locate(self, address: str, base: str = "") -> Address | None:
        """`base` is the folder in which a relative path starts, if that is known."""
        address = os.path.expanduser(address.strip().removeprefix("file://"))
        filled = placeholders.fill(address)
        try:
            if filled and re.match("[^/]*:", filled):
                return parse_address(filled)
            if filled and os.path.isabs(path := os.path.join(base, filled)):
                return normalised(to_path(path))
        except HaypileError:
            pass
        # Some addresses carry a password.
        self.note(Caveat.DESTINATION, re.sub(r"(?<=://)([^/@:]*):.*@", r"\1@", address))
        return None

    def add_destination(self, where: Address | Location, hint: DestinationHint) -> None:
        if isinstance(where, Server) and (program := where.remote_borg):
            where = replace(where, remote_borg=placeholders.fill(program))
            if not where.remote_borg:
                self.note(Caveat.OPTION, program)
        try:
            location = Folder(where) if isinstance(where, bytes) else check_location(where)
        except HaypileError:
            self.note(Caveat.DESTINATION, where.url if isinstance(where, Server) else "")
            return
        destination = Destination.unopened(location, hint.repository_id)
        destination = replace(destination, encrypted=hint.encrypted)
        self._destinations[destination.repository_id] = destination, hint
        if len(self._destinations) > MAX_DESTINATIONS:
            raise HaypileError(Reason.IMPORT_TOO_COMPLEX, self._file)

    def set_compression(self, text: str) -> None:
        try:
            self._compression = check_compression(text.removeprefix("auto,") or "auto")
        except HaypileError:
            self.note(Caveat.COMPRESSION, text)

    def set_commands(self, before: str = "", after: str = "", on_failure: str = "") -> None:
        hooks = replace(self._commands, before=before, after=after, on_failure=on_failure)
        try:
            self._commands = check_commands(hooks)
        except HaypileError as error:
            self.note(Caveat.COMMAND, error.problem.subject)
            if before:  # It may have written a dump for the backup to take.
                self.note_uncovered("commands")

    def finish(self) -> ImportCandidate:
        selection = self._selection()
        if not (selection.sources or self.outputs):
            self.note(Caveat.NO_SOURCES)
        if not self._destinations:
            self.note(Caveat.NO_DESTINATION)
        if self._commands.scripts:
            self.note(Caveat.COMMANDS)
        name = self._name[:MAX_NAME_LENGTH] or self._tool.value
        settings = Settings(name, selection, self.schedule, self.retention, self._compression)
        settings = replace(settings, commands=self._commands, uncovered=tuple(self._uncovered))
        settings = replace(settings, heartbeat=self.heartbeat is not None)
        plan = Plan(
            self.plan_id,
            datetime.fromtimestamp(0, UTC),
            check_settings(settings),
            tuple(destination for destination, _ in self._destinations.values()),
        )
        return ImportCandidate(
            self._tool,
            self._file,
            plan,
            hints=tuple((key, hint) for key, (_, hint) in self._destinations.items()),
            database_passwords=tuple(self.database_passwords.items()),
            key_places=tuple(self.key_places),
            heartbeat=self.heartbeat or "",
        ).noting(*self._notes)

    def _selection(self) -> Selection:
        includes = sum(rule.action == "+" for rule in self.rules)
        if len(self.rules) > MAX_EXCLUSIONS or includes > MAX_INCLUDES:
            raise HaypileError(Reason.IMPORT_TOO_COMPLEX, self._file)
        rules = [rule for rule in self.rules if rule.is_valid]
        for rule in self.rules:
            if not rule.is_valid and rule.action == "+":
                self.note_uncovered(rule.written)
            elif not rule.is_valid:
                self.note(Caveat.EXCLUSION, rule.written)
        selection = Selection(
            tuple(self._spellings),
            patterns=tuple(self.patterns),
            presets=tuple(self.presets),
            one_file_system=self.one_file_system,
            wildcards=tuple(self._wildcards),
        )
        is_absolute = all(map(os.path.isabs, self._spellings.values()))
        # Our exclusions also apply to the folders on the way to a wildcard's match.
        spares_the_way = not self._wildcards or all(rule.covers_contents for rule in rules)
        if is_absolute and spares_the_way and (ours := convert(rules, selection.tops)):
            patterns = (*selection.patterns, *ours.patterns)
            return replace(selection, excluded_paths=tuple(ours.paths), patterns=patterns)
        roots = tuple(BorgRoot(*each) for each in self._spellings.items())
        return replace(selection, borg_rules=tuple(rule.line for rule in rules), borg_roots=roots)

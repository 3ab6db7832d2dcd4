"""A plan being put together from another program's settings, with a note for each loss."""

import os
import re
from dataclasses import replace
from datetime import UTC, datetime

from app.domain.addresses import check_location, parse_address
from app.domain.archive import new_plan_id
from app.domain.commands import Commands, check_commands
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason
from app.domain.importing import Caveat, DestinationHint, ImportCandidate, ImportNote, Tool
from app.domain.location import Address, Folder, Location, Server
from app.domain.paths import to_path
from app.domain.plan import MAX_EXCLUSIONS, MAX_NAME_LENGTH, Plan, Preset, Selection, Settings
from app.domain.schedule import Frequency, Retention, Schedule
from app.domain.settings import check_compression, check_settings, normalised
from app.importers.patterns import BorgRule, convert

MAX_SOURCES = 10_000
MAX_DESTINATIONS = 100
MAX_INCLUDES = 200
_MARKERS = {".nobackup": Preset.NOBACKUP, "CACHEDIR.TAG": Preset.CACHEDIR_TAG}
_LONGEST_SUBJECT = 300


class Draft:
    def __init__(self, tool: Tool, file: bytes, name: str):
        self._tool = tool
        self._file = file
        self._name = " ".join(re.sub("[\0-\x1f\x7f\ud800-\udfff]", " ", name).split())
        self._notes: dict[ImportNote, None] = {}
        self._destinations: dict[str, tuple[Destination, DestinationHint]] = {}
        self._compression = "auto"
        self._commands = Commands()
        self.sources: list[bytes] = []
        self.rules: list[BorgRule] = []
        self.patterns: list[str] = []
        """Already in our own syntax."""
        self.presets: list[Preset] = []
        self.one_file_system = False
        self.schedule = Schedule(Frequency.NEVER)
        self.retention = Retention(enabled=False)

    def note(self, caveat: Caveat, subject: str = "") -> None:
        self._notes[ImportNote(caveat, subject[:_LONGEST_SUBJECT])] = None

    def add_source(self, path: str) -> None:
        if not os.path.isabs(path):
            self.note(Caveat.SOURCE, path)
            return
        self.sources.append(normalised(to_path(path)))
        if len(self.sources) > MAX_SOURCES:
            raise HaypileError(Reason.IMPORT_TOO_COMPLEX, self._file)

    def add_marker(self, name: str) -> None:
        if preset := _MARKERS.get(name):
            self.presets.append(preset)
        else:
            self.note(Caveat.MARKER, name)

    def locate(self, address: str, base: str = "") -> Address | None:
        """`base` is the folder in which a relative path starts, if that is known."""
        address = os.path.expanduser(address.strip().removeprefix("file://"))
        try:
            if re.match("[^/]*:", address):
                return parse_address(address)
            if os.path.isabs(path := os.path.join(base, address)):
                return normalised(to_path(path))
        except HaypileError:
            pass
        # Some addresses carry a password.
        self.note(Caveat.DESTINATION, re.sub(r"(?<=://)([^/@:]*):.*@", r"\1@", address))
        return None

    def add_destination(self, where: Address | Location, hint: DestinationHint) -> None:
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
        try:
            self._commands = check_commands(Commands(before, after, on_failure))
        except HaypileError as error:
            self.note(Caveat.COMMAND, error.problem.subject)
        if self._commands.scripts:
            self.note(Caveat.COMMANDS)

    def finish(self) -> ImportCandidate:
        includes = sum(rule.action == "+" for rule in self.rules)
        if len(self.rules) > MAX_EXCLUSIONS or includes > MAX_INCLUDES:
            raise HaypileError(Reason.IMPORT_TOO_COMPLEX, self._file)
        exclusions = convert(self.rules, self.sources)
        for written in exclusions.lost:
            self.note(Caveat.EXCLUSION, written)
        if not self.sources:
            self.note(Caveat.NO_SOURCES)
        if not self._destinations:
            self.note(Caveat.NO_DESTINATION)
        selection = Selection(
            tuple(self.sources),
            tuple(exclusions.paths),
            (*self.patterns, *exclusions.patterns),
            tuple(self.presets),
            one_file_system=self.one_file_system,
        )
        name = self._name[:MAX_NAME_LENGTH] or self._tool.value
        settings = Settings(name, selection, self.schedule, self.retention, self._compression)
        plan = Plan(
            new_plan_id(),
            datetime.fromtimestamp(0, UTC),
            check_settings(replace(settings, commands=self._commands)),
            tuple(destination for destination, _ in self._destinations.values()),
        )
        hints = tuple((key, hint) for key, (_, hint) in self._destinations.items())
        return ImportCandidate(self._tool, self._file, plan, hints=hints).noting(*self._notes)

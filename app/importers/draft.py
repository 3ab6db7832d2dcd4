"""A plan being put together from another program's settings, with a note for each loss."""

import os
import re
from dataclasses import replace
from datetime import UTC, datetime

from app.errors import HaypileError, Reason
from app.importers.files import to_path
from app.importers.patterns import BorgRule, convert
from app.model.archive import new_plan_id
from app.model.commands import Commands
from app.model.importing import Candidate, Caveat, Lead, Note, Tool, unopened
from app.model.plan import (
    MAX_EXCLUSIONS,
    MAX_NAME_LENGTH,
    Destination,
    OnDrive,
    Plan,
    Preset,
    Selection,
    Settings,
)
from app.model.schedule import Frequency, Retention, Schedule
from app.model.server import Location, Server
from app.rules.addresses import check_server, parse_location
from app.rules.commands import check_commands
from app.rules.settings import check_compression, check_settings, normalised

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
        self._notes: dict[Note, None] = {}
        self._destinations: dict[str, tuple[Destination, Lead]] = {}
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
        self._notes[Note(caveat, subject[:_LONGEST_SUBJECT])] = None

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

    def locate(self, address: str, base: str = "") -> Location | None:
        """`base` is the folder in which a relative path starts, if that is known."""
        address = os.path.expanduser(address.strip().removeprefix("file://"))
        try:
            if re.match("[^/]*:", address):
                return parse_location(address)
            if os.path.isabs(path := os.path.join(base, address)):
                return normalised(to_path(path))
        except HaypileError:
            pass
        # Some addresses carry a password.
        self.note(Caveat.DESTINATION, re.sub(r"(?<=://)([^/@:]*):.*@", r"\1@", address))
        return None

    def add_destination(self, where: Location, lead: Lead, drive: OnDrive | None = None) -> None:
        try:
            where = check_server(where) if isinstance(where, Server) else where
        except HaypileError:
            self.note(Caveat.DESTINATION, where.address if isinstance(where, Server) else "")
            return
        destination = replace(unopened(where, drive, lead.repository_id), encrypted=lead.encrypted)
        self._destinations[destination.repository_id] = destination, lead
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

    def finish(self) -> Candidate:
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
        leads = tuple((key, lead) for key, (_, lead) in self._destinations.items())
        return Candidate(self._tool, self._file, plan, leads=leads).noting(*self._notes)

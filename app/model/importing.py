"""Plans as a settings file describes them, and what did not survive the move."""

import hashlib
from dataclasses import dataclass, field
from enum import StrEnum

from app.model.plan import UNOPENED, Destination, OnDrive, PasswordHome, Plan
from app.model.server import Location, Server


class Tool(StrEnum):
    """The values are the programs' names, as they are shown."""

    HAYPILE = "Haypile"
    VORTA = "Vorta"
    PIKA = "Pika Backup"
    BORGMATIC = "borgmatic"


class Caveat(StrEnum):
    """The gravest first. The values are stored and printed as JSON, so they never change."""

    NO_SOURCES = "no-sources"
    NO_DESTINATION = "no-destination"
    ALREADY_HERE = "already-here"
    DATA_NOT_COVERED = "data-not-covered"
    SOURCE = "source"
    SOURCE_MISSING = "source-missing"
    SOURCE_WILDCARD = "source-wildcard"
    DESTINATION = "destination"
    COMMAND = "command"
    EXCLUSION = "exclusion"
    EXCLUSION_FILE = "exclusion-file"
    PRESET = "preset"
    MARKER = "marker"
    KEEPS_EVERYTHING = "keeps-everything"
    RETENTION = "retention"
    SCHEDULE = "schedule"
    COMPRESSION = "compression"
    COMMANDS = "commands"
    OPTION = "option"


@dataclass(frozen=True)
class Note:
    caveat: Caveat
    subject: str = ""
    """In the other program's words. Never a password."""


@dataclass(frozen=True)
class Lead:
    """What the other program knows of a destination. Never stored by us."""

    repository_id: str = ""
    password: str | None = field(default=None, repr=False)
    password_command: str = field(default="", repr=False)
    keyring: tuple[tuple[str, str], ...] = ()
    """The attributes of its item in the Secret Service."""


@dataclass(frozen=True)
class Candidate:
    """One plan of a settings file."""

    tool: Tool
    file: bytes
    plan: Plan
    notes: tuple[Note, ...] = ()
    leads: tuple[tuple[str, Lead], ...] = ()
    """By the id of the plan's destination."""

    @property
    def importable(self) -> bool:
        obstacles = {Caveat.NO_SOURCES, Caveat.NO_DESTINATION, Caveat.ALREADY_HERE}
        return obstacles.isdisjoint(note.caveat for note in self.notes)


@dataclass(frozen=True)
class Origin:
    """Where an imported plan came from."""

    tool: Tool
    file: bytes
    identity: str
    """Recognises the same plan in a second import, whatever was changed here since."""


def unopened(location: Location, drive: OnDrive | None = None) -> Destination:
    """A destination of which only the address is known."""
    server = location if isinstance(location, Server) else None
    folder = location.address.encode() if isinstance(location, Server) else location
    stand_in = UNOPENED + hashlib.sha256(folder + repr(drive).encode()).hexdigest()[:32]
    return Destination(stand_in, folder, True, PasswordHome.NOWHERE, drive, server=server)

"""Plans as read from a settings file, with notes on what could not be imported."""

from dataclasses import field, replace
from enum import StrEnum

from app.domain.plan import Plan
from app.domain.values import frozen


class Tool(StrEnum):
    """The values are the programs' names, as they are shown."""

    HAYPILE = "Haypile"
    VORTA = "Vorta"
    PIKA = "Pika Backup"
    BORGMATIC = "borgmatic"


class Caveat(StrEnum):
    """The most serious first. The values are stored and printed as JSON, so they never change."""

    NO_SOURCES = "no-sources"
    NO_DESTINATION = "no-destination"
    ALREADY_HERE = "already-here"
    DATA_NOT_COVERED = "data-not-covered"
    SOURCE = "source"
    SOURCE_MISSING = "source-missing"
    DESTINATION = "destination"
    DESTINATION_ABSENT = "destination-absent"
    PASSWORD = "password"
    PASSWORD_NOT_KEPT = "password-not-kept"
    PASSWORD_COMMAND = "password-command"
    REMOTE_PROGRAM = "remote-program"
    COMMAND = "command"
    EXCLUSION = "exclusion"
    EXCLUSION_FILE = "exclusion-file"
    PRESET = "preset"
    MARKER = "marker"
    KEEPS_EVERYTHING = "keeps-everything"
    RETENTION = "retention"
    SCHEDULE = "schedule"
    NO_SCHEDULE = "no-schedule"
    COMPRESSION = "compression"
    COMMANDS = "commands"
    HEARTBEAT_ADDRESS = "heartbeat-address"
    HEARTBEAT = "heartbeat"
    DUMP_FORMAT = "dump-format"
    OPTION = "option"


@frozen
class ImportNote:
    caveat: Caveat
    subject: str = ""
    """The setting concerned, as the other program wrote it. Never a password."""


@frozen
class DestinationHint:
    """What the other program knows about a destination. Haypile never stores a hint."""

    repository_id: str = ""
    encrypted: bool = True
    password: str | None = field(default=None, repr=False)
    password_command: str = field(default="", repr=False)
    keyring: tuple[tuple[str, str], ...] = ()
    """The attributes of its item in the Secret Service."""


@frozen
class ImportCandidate:
    """One plan of a settings file."""

    tool: Tool
    file: bytes
    plan: Plan
    notes: tuple[ImportNote, ...] = ()
    hints: tuple[tuple[str, DestinationHint], ...] = ()
    """Pairs of a destination's repository id and its hint."""
    database_passwords: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """Pairs of an output's name and the password that its command reads."""
    key_places: tuple[bytes, ...] = ()
    """Key files, or folders of them, that the settings name."""
    heartbeat: str = field(default="", repr=False)
    """The heartbeat's address."""

    @property
    def importable(self) -> bool:
        obstacles = {Caveat.NO_SOURCES, Caveat.NO_DESTINATION, Caveat.ALREADY_HERE}
        return obstacles.isdisjoint(note.caveat for note in self.notes)

    @property
    def to_approve(self) -> tuple[tuple[Caveat, str], ...]:
        """Password commands and remote programs, each with the caveat to note if unapproved."""
        asked = [(Caveat.PASSWORD_COMMAND, hint.password_command) for _, hint in self.hints]
        asked += [(n.caveat, n.subject) for n in self.notes if n.caveat is Caveat.REMOTE_PROGRAM]
        return tuple(dict.fromkeys(pair for pair in asked if pair[1]))

    def noting(self, *notes: ImportNote) -> "ImportCandidate":
        order = list(Caveat)
        distinct = dict.fromkeys((*self.notes, *notes))
        return replace(self, notes=tuple(sorted(distinct, key=lambda n: order.index(n.caveat))))

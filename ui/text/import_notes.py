"""What a user should know about a plan from a settings file."""

from itertools import groupby

from app.domain.importing import Caveat, ImportCandidate, Tool
from app.domain.plan import Role
from ui.text import formats
from ui.text.translate import _

ACCEPT_UNCOVERED = _("I have dealt with it")
_NAMED = 12
_SENTENCES = {
    Caveat.NO_SOURCES: _("It names nothing to back up, so it cannot be imported."),
    Caveat.NO_DESTINATION: _(
        "It has no destination that Haypile can use, so it cannot be imported."
    ),
    Caveat.ALREADY_HERE: _("Haypile has this plan already: {subjects}."),
    Caveat.DATA_NOT_COVERED: _(
        "Haypile cannot follow these settings, so backups are incomplete until you confirm that: "
        "{subjects}."
    ),
    Caveat.SOURCE: _("These will not be backed up, because they are not full paths: {subjects}."),
    Caveat.SOURCE_MISSING: _(
        "Backups are incomplete until these exist, or are removed from the plan: {subjects}."
    ),
    Caveat.DESTINATION: _("These destinations are not imported: {subjects}."),
    Caveat.DESTINATION_ABSENT: _(
        "No backups were found here just now, so the plan waits for them: {subjects}."
    ),
    Caveat.PASSWORD: _("The password was not imported. You will be asked for it: {subjects}."),
    Caveat.PASSWORD_NOT_KEPT: _(
        "The password is not stored. You will be asked for it: {subjects}."
    ),
    Caveat.PASSWORD_COMMAND: _("Its password command was not approved, and so was not run."),
    Caveat.REMOTE_PROGRAM: _(
        "The server would run this in place of Borg, so it is not imported unless you approve it: "
        "{subjects}."
    ),
    Caveat.COMMAND: _("No command is imported, because this one is not valid: {subjects}."),
    Caveat.EXCLUSION: _("These exclusions are not imported, so more is backed up: {subjects}."),
    Caveat.EXCLUSION_FILE: _(
        "These lists of exclusions could not be read, so more is backed up: {subjects}."
    ),
    Caveat.PRESET: _(
        "The patterns of these presets were not found, so more is backed up: {subjects}."
    ),
    Caveat.MARKER: _("Folders marked with these files will be backed up too: {subjects}."),
    Caveat.KEEPS_EVERYTHING: _("Every backup is kept, as this time span is not valid: {subjects}."),
    Caveat.RETENTION: _("Haypile keeps somewhat more backups in place of these: {subjects}."),
    Caveat.SCHEDULE: _("The schedule is the nearest to this one: {subjects}."),
    Caveat.NO_SCHEDULE: _("The file has no schedule that Haypile can read, so it backs up daily."),
    Caveat.COMPRESSION: _("Haypile chooses the compression, in place of {subjects}."),
    Caveat.COMMANDS: _("It has commands. No backup is made until you approve or remove them."),
    Caveat.HEARTBEAT_ADDRESS: _(
        "Its heartbeat’s address was not imported. It reports nothing until you enter it again."
    ),
    Caveat.HEARTBEAT: _(
        "Its heartbeat reports to {subjects} once you approve it, and never sends a log."
    ),
    Caveat.DUMP_FORMAT: _(
        "Each of these is one file, where borgmatic made a folder or several files: {subjects}."
    ),
    Caveat.OPTION: _("These settings are not imported: {subjects}."),
}


def sentences(candidate: ImportCandidate, in_full: bool = False) -> list[str]:
    """One for each kind of note, the gravest first."""
    told = []
    for caveat, notes in groupby(candidate.notes, lambda note: note.caveat):
        subjects = [_("“{name}”").format(name=formats.text(note.subject)) for note in notes]
        named = ", ".join(subjects if in_full else formats.first_few(subjects, _NAMED, str))
        told.append(_SENTENCES[caveat].format(subjects=named))
    return told


def question(caveat: Caveat, command: str) -> str:
    text = _("Let the server run “{command}” in place of Borg?")
    if caveat is Caveat.PASSWORD_COMMAND:
        text = _("Run “{command}” once, to get the password?")
    return text.format(command=formats.text(command))


def idle_lines(patterns: list[str], most_named: int = _NAMED) -> str:
    text = _(
        "These lines match nothing at present: {lines}. If the list was written for Borg, put fm: "
        "before each of its lines."
    )
    quoted = [_("“{name}”").format(name=formats.text(pattern)) for pattern in patterns]
    return text.format(lines=", ".join(formats.first_few(quoted, most_named, str)))


def advice(candidates: list[ImportCandidate]) -> list[str]:
    tools = dict.fromkeys(each.tool for each in candidates if each.plan.role is Role.ACTIVE)
    ours = _(
        "An exported plan continues its existing backups. Make sure that no other computer still "
        "runs it."
    )
    theirs = _(
        "The backups that {tool} made stay, and Haypile never removes them. Turn off the schedule "
        "in {tool}: it would back up twice, and its clean-up could remove Haypile’s backups."
    )
    return [ours if tool is Tool.HAYPILE else theirs.format(tool=tool.value) for tool in tools]

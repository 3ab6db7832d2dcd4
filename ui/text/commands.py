"""Words for the user's own commands."""

from app.domain.commands import Purpose, Script
from app.domain.errors import Reason
from ui.text import formats
from ui.text.translate import _

PROBLEMS = {
    Reason.COMMAND_INVALID: _(
        "The command “{subject}” holds invisible characters, or is longer than 10,000. "
        "Type it again, or put it in a script."
    ),
    Reason.COMMAND_LIMIT_INVALID: _("A command’s time limit must be between a second and a week."),
    Reason.OUTPUT_NAME_INVALID: _(
        "A command’s output needs a short file name without a slash, such as shop.sql."
    ),
    Reason.OUTPUT_NAME_TAKEN: _("Two commands cannot both be saved as “{subject}”."),
    Reason.OUTPUT_WITHOUT_COMMAND: _("Give the command whose output is saved as “{subject}”."),
    Reason.TOO_MANY_OUTPUTS: _("A plan can save the output of at most 100 commands."),
    Reason.COMMANDS_UNAPPROVED: _(
        "This plan has commands that were not typed on this computer. "
        "It makes no backup until you approve or remove them."
    ),
    Reason.COMMAND_FAILED: _(
        "The command “{subject}” failed. What it printed is in the history’s log."
    ),
    Reason.COMMAND_SKIPPED: _(
        "The command before the backup asked to skip it this time, with exit status 75."
    ),
    Reason.COMMAND_TIMED_OUT: _(
        "The command “{subject}” was ended at its time limit. Check it, or raise the limit."
    ),
    Reason.OUTPUT_FAILED: _(
        "The command for “{subject}” failed or ran out of time, so the backup lacks that file. "
        "Until it works, no old backup is removed."
    ),
}


def purpose(script: Script) -> str:
    return {
        Purpose.BEFORE: _("Before each backup"),
        Purpose.OUTPUT: _("Saved as “{name}”"),
        Purpose.AFTER: _("After each backup"),
        Purpose.ON_FAILURE: _("If a backup fails"),
    }[script.purpose].format(name=formats.text(script.name))


def lines(script: Script) -> list[str]:
    """Tabs become spaces, and nothing else can be invisible."""
    return [formats.text(line) for line in script.text.expandtabs(4).split("\n")]


def listing(script: Script) -> list[str]:
    """Indented and without blank lines, so that a command cannot fake a heading or hide."""
    return [purpose(script), *(f"    {line}" for line in lines(script) if line.strip())]

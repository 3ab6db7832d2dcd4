"""Why an import or a pattern is refused."""

from app.domain.errors import Reason
from ui.text.translate import _

PROBLEMS = {
    Reason.PATTERN_EMPTY: _("The pattern is empty. Type a name, such as *.iso."),
    Reason.PATTERN_PASTED: _(
        "“{subject}” seems to be pasted from a configuration file. "
        "Give the pattern alone, without a leading dash or quotes."
    ),
    Reason.PATTERN_INCLUDES: _(
        "“{subject}” includes files, but only exclusions belong here. Add it to the folders to "
        "back up instead."
    ),
    Reason.PATTERN_FOR_BORG: _(
        "“{subject}” is a line for Borg’s --patterns-from. There “!” excludes, so give what "
        "follows it alone. Remove the lines that start with R or P."
    ),
    Reason.PATTERN_MALFORMED: _(
        "“{subject}” is not a valid pattern. Patterns look like *.iso or Videos/**/raw."
    ),
    Reason.TOO_MANY_EXCLUSIONS: _(
        "A plan can have at most {max_exclusions} exclusions. Use fewer, broader patterns."
    ),
    Reason.IMPORT_FOREIGN: _(
        "{path} holds no settings of Vorta, Pika Backup, borgmatic or Haypile. "
        "Nothing was imported."
    ),
    Reason.IMPORT_DAMAGED: _(
        "{path} is cut short or damaged, so nothing was imported. Export or save it again."
    ),
    Reason.IMPORT_SYNTAX: _(
        "{path} has a mistake in line {subject}. Correct it, and import the file again."
    ),
    Reason.IMPORT_UNANSWERED: _(
        "Haypile does not back up what these imported settings did: {subject}. Add a folder or a "
        "command for that data if you need it. Backups are incomplete until you confirm."
    ),
    Reason.IMPORT_TOO_COMPLEX: _(
        "{path} holds far more entries than real settings do, or includes itself. "
        "Nothing was imported."
    ),
    Reason.IMPORT_TOO_NEW: _(
        "{path} was exported by a newer Haypile. Update Haypile to import it."
    ),
    Reason.IMPORT_VARIABLE: _(
        "{path} needs the environment variable {subject}, which is not set. Nothing was imported."
    ),
    Reason.IMPORT_EMPTY: _("{path} holds no plan, so there is nothing to import."),
    Reason.IMPORT_PASSWORD_COMMAND: _(
        "The password command gave no password, so nothing was imported. Check that it works by "
        "itself, or import without running it."
    ),
    Reason.EXPORT_NOT_SAVED: _("Haypile cannot write {path}. Choose another name or folder."),
    Reason.DESTINATION_UNOPENED: _(
        "Haypile has not opened {place} since the plan was imported; the first backup does that. "
        "To restore what is there already, connect to it as existing backups."
    ),
}

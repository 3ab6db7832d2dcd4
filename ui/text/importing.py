"""Words for importing: why a file is refused, and what did not survive the move."""

from app.domain.errors import Reason
from ui.text.translate import _

PROBLEMS = {
    Reason.IMPORT_FOREIGN: _(
        "{path} holds no settings of Vorta, Pika Backup, borgmatic or Haypile. "
        "Nothing was imported."
    ),
    Reason.IMPORT_DAMAGED: _("{path} is cut short or damaged. Nothing was imported."),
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
        "The password command gave no password. Nothing was imported."
    ),
    Reason.EXPORT_NOT_SAVED: _("Haypile cannot write {path}. Choose another name or folder."),
    Reason.DESTINATION_UNOPENED: _(
        "Haypile has not opened {place} since the plan was imported. Make a backup there first."
    ),
}

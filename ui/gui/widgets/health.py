"""The icon for a plan's health."""

from app.domain.status import Cause, Health, PlanStatus
from ui.gui.theme import Tone

_BY_HEALTH = {
    Health.SAFE: ("shield-check", Tone.GOOD),
    Health.WORKING: ("refresh-cw", Tone.ACCENT),
    Health.WAITING: ("clock", Tone.WARNING),
    Health.ATTENTION: ("shield-alert", Tone.BAD),
}
_BY_CAUSE = {
    Cause.FOREIGN: ("archive-restore", Tone.ACCENT),
    Cause.RECOVERED: ("archive-restore", Tone.ACCENT),
    Cause.PAUSED: ("circle-pause", Tone.WARNING),
    Cause.FILES_SKIPPED: ("shield-alert", Tone.WARNING),
    Cause.CHECK_FAILED: ("shield-alert", Tone.WARNING),
    Cause.COMMAND_FAILED: ("shield-alert", Tone.WARNING),
    Cause.COMMANDS_UNAPPROVED: ("shield-alert", Tone.WARNING),
    Cause.IMPORT_UNANSWERED: ("shield-alert", Tone.WARNING),
    Cause.FILLING_UP: ("shield-alert", Tone.WARNING),
    Cause.PRUNING_FAILED: ("shield-alert", Tone.WARNING),
}


def health_icon(status: PlanStatus | None) -> tuple[str, Tone]:
    if status is None:
        return "clock", Tone.FAINT
    return _BY_CAUSE.get(status.cause) or _BY_HEALTH[status.health]

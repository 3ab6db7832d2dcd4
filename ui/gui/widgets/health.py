"""The icon and colour for a plan's health, in the window and in the tray alike."""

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
_LEAST_URGENT_FIRST = (Health.SAFE, Health.WAITING, Health.WORKING, Health.ATTENTION)


def health_icon(status: PlanStatus | None) -> tuple[str, Tone]:
    if status is None:
        return "clock", Tone.FAINT
    return _BY_CAUSE.get(status.cause) or _BY_HEALTH[status.health]


def urgency(status: PlanStatus | None) -> int:
    """Of several plans, the one with the highest stands for them all."""
    if status is None:
        return 0
    is_stronger = health_icon(status)[1] in (Tone.BAD, Tone.GOOD)
    return 2 * _LEAST_URGENT_FIRST.index(status.health) + is_stronger

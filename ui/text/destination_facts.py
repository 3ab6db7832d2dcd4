"""What the Destinations page says about one destination."""

from datetime import datetime

from app.domain.destination import Destination
from app.domain.location import Space
from app.domain.plan import Plan, Role
from app.domain.status import DestinationStatus
from ui.text import checks, formats
from ui.text.places import distinct_name
from ui.text.problems import describe
from ui.text.status import destination_state, schedule_line
from ui.text.translate import _


def title(destination: Destination, plan: Plan) -> str:
    """Its given name. Or a drive's label or a server's name, unless another has the same."""
    is_unique = sum(each.name == destination.name for each in plan.destinations) == 1
    if destination.nickname or (
        is_unique and (destination.drive or destination.location.is_remote)
    ):
        return formats.name(destination.name)
    return distinct_name(destination)


def own_space(status: DestinationStatus) -> Space | None:
    """A server, like a drive that is away, does not tell how large it is."""
    return None if status.destination.location.is_remote else status.space


def room(status: DestinationStatus) -> str:
    if space := own_space(status):
        free, total = formats.size(space.free), formats.size(space.total)
        return _("{free} free of {total}").format(free=free, total=total)
    stored = status.stored
    return "" if stored is None else _("{size} used").format(size=formats.size(stored))


def state(status: DestinationStatus) -> str:
    if status.checking and not status.working:
        return _("Checking")
    if status.check_state.alarm and not status.working:
        return _("Needs attention")
    # A server or a cloud is not asked until there is work for it.
    ready = _("Ready") if status.destination.location.is_remote else _("Connected")
    return destination_state(status) or ready


def trouble(status: DestinationStatus) -> str:
    if status.working:
        return ""
    if alarm := status.check_state.alarm:
        return checks.alarm_sentence(alarm)
    return describe(status.problem, status.destination) if status.problem else ""


def facts(plan: Plan, status: DestinationStatus, now: datetime) -> list[tuple[str, str]]:
    """Names with their values, but for what `title` and `room` say already."""
    last = status.last_backup
    is_active = plan.role is Role.ACTIVE
    newest = formats.moment(last.started, now) if last else _("None yet")
    lines = [
        (_("Last backup"), newest if last or is_active else ""),
        (_("Next backup"), _next(plan, status, now) if is_active else ""),
        (
            _("Backups take"),
            formats.size(status.stored) if status.stored and own_space(status) else "",
        ),
        (_("Last check"), _checks(status, now)),
        (_("Encryption"), _encryption(status, now)),
    ]
    return [(name, value) for name, value in lines if value]


def _next(plan: Plan, status: DestinationStatus, now: datetime) -> str:
    if own := schedule_line(plan, status, now):
        return own
    if status.next_run is None:
        return _("When you start one")
    return formats.moment(status.next_run, now) if status.next_run > now else _("Due now")


def _checks(status: DestinationStatus, now: datetime) -> str:
    lines = (
        checks.short_state(status.check_state, now),
        checks.budget_used(status.destination, status.check_state, now),
    )
    return "\n".join(filter(None, lines))


def _encryption(status: DestinationStatus, now: datetime) -> str:
    if not status.destination.encrypted:
        return _("Not encrypted")
    if status.key.export_outdated:
        return _("Encrypted · your copy of the key has the old password")
    if saved := status.key.exported:
        return _("Encrypted · key saved {ago}").format(ago=formats.ago(saved, now))
    return _("Encrypted · no recovery sheet yet")

"""A schedule, a retention rule and its verdicts in words."""

from datetime import timedelta

from babel import dates

from app.domain.deleted_files import KEPT_FOR
from app.domain.due import interval
from app.domain.retention import Keep, Verdict
from app.domain.run import Totals
from app.domain.schedule import Frequency, Retention, Schedule
from ui.text import formats
from ui.text.translate import _, ngettext, text_locale, user_locale

_DAY, _WEEK, _MONTH = timedelta(days=1), timedelta(days=7), timedelta(days=365 / 12)
_YEAR = timedelta(days=365)
_CENTURY = timedelta(days=36_500)


def weekday(number: int) -> str:
    return str(dates.get_day_names("wide", locale=text_locale())[number])


def frequency(schedule: Schedule) -> str:
    """Such as "Every day at 18:00"."""
    if schedule.frequency is Frequency.HOURS:
        if schedule.hours == 1:
            return _("Every hour")
        return ngettext("Every {count} hour", "Every {count} hours", schedule.hours)
    return {
        Frequency.NEVER: _("Only when you ask"),
        Frequency.DAILY: _("Every day at {time}"),
        Frequency.WEEKLY: _("Every {weekday} at {time}"),
        Frequency.MONTHLY: _("On day {day} of every month at {time}"),
    }[schedule.frequency].format(
        time=dates.format_time(schedule.at, "short", locale=user_locale("LC_TIME")),
        weekday=weekday(schedule.weekday),
        day=schedule.day_of_month,
    )


def not_slower(of_plan: Schedule) -> str:
    """For a destination's schedule that has no effect."""
    text = _("A destination is never backed up more often than its plan: “{schedule}”.")
    return text.format(schedule=frequency(of_plan))


def rule(retention: Retention) -> str:
    """Such as "Keeps every backup of the last 24 hours and 14 daily backups"."""
    if not retention.enabled:
        return _("Keeps every backup")
    hours, last = retention.within_hours, retention.last
    daily, weekly, monthly = retention.daily, retention.weekly, retention.monthly
    yearly = retention.yearly
    parts = [
        (hours, ngettext("the last {count} hour", "the last {count} hours", hours)),
        (last, ngettext("the last {count} backup", "the last {count} backups", last)),
        (daily, ngettext("{count} daily backup", "{count} daily backups", daily)),
        (weekly, ngettext("{count} weekly backup", "{count} weekly backups", weekly)),
        (monthly, ngettext("{count} monthly backup", "{count} monthly backups", monthly)),
        (yearly, ngettext("{count} yearly backup", "{count} yearly backups", yearly)),
    ]
    worded = [text for number, text in parts if number]
    return _("Keeps {list}").format(list=formats.listed(worded))


def survival(retention: Retention, schedule: Schedule) -> str:
    """How far back the rule reaches, and how long a deleted file can still be restored."""
    if not retention.enabled:
        return _("A deleted file can be restored for as long as you keep its backups.")
    step = interval(schedule) or timedelta()
    dense = timedelta(hours=retention.within_hours) + _times(retention.last, step)
    periods = [
        (kept, max(period, step))
        for kept, period in (
            (retention.daily, _DAY),
            (retention.weekly, _WEEK),
            (retention.monthly, _MONTH),
            (retention.yearly, _YEAR),
        )
        if kept
    ]
    if retention.last and not periods and not retention.within_hours:
        return ngettext(
            "A deleted file can be restored until the next backup is made.",
            "A deleted file can be restored until {count} more backups have been made.",
            retention.last,
        )
    total = sum((_times(kept, period) for kept, period in periods), dense)
    text = _("You can go back about {time}. Deleted documents stay for at least {days}.")
    days = ngettext("{count} day", "{count} days", KEPT_FOR.days)
    return text.format(time=_span(total), days=days)


def verdict(decision: Verdict) -> str:
    """The strongest reason why a backup stays, or that it goes."""
    if not decision.stays:
        return _("To be removed")
    return {
        Keep.PINNED: _("Pinned"),
        Keep.OTHER_COMPUTER: _("Made by another computer"),
        Keep.NEWEST: _("Newest"),
        Keep.JUST_MADE: _("Made last"),
        Keep.RECENT: _("Recent"),
        Keep.LAST: _("One of the last few"),
        Keep.DAILY: _("Daily"),
        Keep.WEEKLY: _("Weekly"),
        Keep.MONTHLY: _("Monthly"),
        Keep.YEARLY: _("Yearly"),
        Keep.OLDEST: _("Oldest"),
        Keep.LAST_GOOD_COPY: _("Last sound copy of a file"),
        Keep.DELETED_FILE: _("Has a deleted file"),
        Keep.SOURCE_MISSING: _("Held while a folder is missing"),
        Keep.MASS_CHANGE: _("Held since many files changed"),
        Keep.EVERYTHING: _("Every backup is kept"),
    }[decision.reasons[0]]


def freed(totals: Totals) -> str:
    return ngettext(
        "Removed {count} backup and freed {size}.",
        "Removed {count} backups and freed {size}.",
        totals.backups_removed,
    ).format(size=formats.size(max(-totals.added, 0)))


def _times(number: int, period: timedelta) -> timedelta:
    return min(number * period.total_seconds(), _CENTURY.total_seconds()) * timedelta(seconds=1)


def _span(length: timedelta) -> str:
    return dates.format_timedelta(length, threshold=1, locale=text_locale())

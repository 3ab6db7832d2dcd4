"""Validates what a user chooses for one destination: its name and its own schedule."""

import re
from collections.abc import Iterable
from dataclasses import replace

from app.domain.destination import Destination
from app.domain.due import check_schedule
from app.domain.errors import HaypileError, Reason
from app.domain.plan import MAX_NAME_LENGTH

_NOT_IN_A_NAME = re.compile("[\0-\x1f\x7f\ud800-\udfff]")


def check_nickname(text: str, others: Iterable[Destination] = ()) -> str:
    """Returns it in the form that is stored. An empty one is no name."""
    name = text.replace("\ufeff", "").strip()
    if len(name) > MAX_NAME_LENGTH or _NOT_IN_A_NAME.search(name):
        raise HaypileError(Reason.NICKNAME_INVALID)
    if any(other.is_called(name) for other in others):
        raise HaypileError(Reason.NICKNAME_TAKEN, subject=name)
    return name


def check_choices(destination: Destination, others: Iterable[Destination] = ()) -> Destination:
    """Returns it in the form that is stored."""
    if schedule := destination.schedule:
        check_schedule(schedule)
        if schedule.at.tzinfo:
            raise HaypileError(Reason.SCHEDULE_INVALID, subject=str(schedule.at))
        schedule = replace(schedule, needs_mains=False, needs_unmetered=False)  # The plan's count.
    nickname = check_nickname(destination.nickname, others)
    return replace(destination, nickname=nickname, schedule=schedule)

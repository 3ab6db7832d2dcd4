"""A plan's heartbeat: its address, its state, and what a run tells a Healthchecks-style monitor."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum
from urllib.parse import urlsplit

from app.domain.errors import HaypileError, Problem, Reason, Remedy
from app.domain.run import Run
from app.domain.values import frozen

MAX_ADDRESS_LENGTH = 2000

_AROUND = " \t\r\n\xa0\ufeff\u200b\"'<>“”"
_URL = re.compile(r"https?://[-\w.~:/?#\[\]@!$&'()*+,;=%]+", re.ASCII | re.IGNORECASE)


class Signal(StrEnum):
    """The values are what the protocol appends to the address."""

    START = "/start"
    SUCCESS = ""
    FAILURE = "/fail"
    TEST = "/log"
    """The monitor lists it, and does not take it for a backup."""


class AddressState(StrEnum):
    MISSING = "missing"
    UNAPPROVED = "unapproved"
    READY = "ready"


@frozen
class Ping:
    time: datetime
    problem: Problem | None = None
    """Why it did not arrive."""


@frozen
class HeartbeatStatus:
    address: AddressState
    last_ping: Ping | None = None

    @property
    def problem(self) -> Problem | None:
        if self.address is AddressState.MISSING:
            return Problem(Reason.HEARTBEAT_ADDRESS_NEEDED)
        if self.address is AddressState.UNAPPROVED:
            return Problem(Reason.HEARTBEAT_UNAPPROVED)
        return self.last_ping.problem if self.last_ping else None


def check_address(text: str) -> str:
    """Validates the address, and returns it in the form that is stored. No error repeats it."""
    address = text.strip(_AROUND)
    try:
        parts = urlsplit(address)
        is_sound = parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not (is_sound and len(address) <= MAX_ADDRESS_LENGTH and _URL.fullmatch(address)):
        raise HaypileError(Reason.HEARTBEAT_ADDRESS_INVALID)
    path = parts.path.rstrip("/")
    if path.endswith((Signal.START, Signal.FAILURE, Signal.TEST)):
        raise HaypileError(Reason.HEARTBEAT_ADDRESS_INVALID)
    return parts._replace(path=path, fragment="").geturl()


def server_of(address: str) -> str:
    """The part of an address that may be shown."""
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def url_for(address: str, signal: Signal, run_id: str) -> str:
    """`run_id` is a UUID, by which the monitor pairs a run's start with its end."""
    parts = urlsplit(address)
    kept = [each for each in parts.query.split("&") if each and not each.startswith("rid=")]
    query = "&".join([*kept, f"rid={run_id}"])
    return parts._replace(path=parts.path + signal, query=query).geturl()


def final_signal(runs: Sequence[Run], problems: Iterable[Problem], troubled: bool) -> Signal | None:
    """What a plan's run reports. None if it only waited or was stopped: the monitor then decides
    by the time since the last success.

    `problems` are those of jobs that left no run. `troubled` says that a destination which made no
    backup this time has an earlier failure standing, which a success would hide.
    """
    problems = [*problems, *(run.problem for run in runs if run.problem)]
    must_be_fixed = any(problem.reason.remedy is not Remedy.WAIT for problem in problems)
    if must_be_fixed or any(run.missing_sources for run in runs):
        return Signal.FAILURE
    if any(run.counts_as_backup for run in runs):
        return Signal.FAILURE if troubled else Signal.SUCCESS
    return None

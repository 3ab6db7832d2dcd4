"""Finds out which reasons a command has told of, however they are worded today."""

import re

from app.domain.errors import Problem, Reason
from ui.text.problems import describe

_BLANK = "BLANK"


def is_told(reason, output):
    parts = describe(Problem(reason, _BLANK.encode(), _BLANK)).split(_BLANK)
    return re.search(".*".join(map(re.escape, parts)), output) is not None


def reasons_in(output):
    return {reason for reason in Reason if reason.value in output or is_told(reason, output)}

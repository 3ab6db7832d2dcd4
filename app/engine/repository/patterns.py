"""Borg's own matcher, so that imported rules take exactly the files that they took there."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from borg.patterns import CmdTuple, IECommand, PatternMatcher, get_pattern_class

from app.domain.borg_rules import BorgRule
from app.domain.errors import HaypileError, Reason

_COMMANDS = {"+": IECommand.Include, "-": IECommand.Exclude, "!": IECommand.ExcludeNoRecurse}


class BorgMatcher:
    def __init__(self, rules: Iterable[BorgRule]):
        compiled = [(rule, _compile(rule)) for rule in rules]
        self._matcher = PatternMatcher(fallback=True)
        self._matcher.add_inclexcl([CmdTuple(it, _COMMANDS[rule.action]) for rule, it in compiled])
        self.tests: list[tuple[BorgRule, Callable[[str], bool]]] = [
            (rule, pattern.match) for rule, pattern in compiled
        ]
        """Each rule on its own. A test takes a path without its leading slash."""

    def takes(self, path: str) -> bool:
        return bool(self._matcher.match(path))

    def enters(self, folder: str) -> bool:
        """Borg also looks into a folder that it does not take, unless the rule is a `!`."""
        return self.takes(folder) or bool(self._matcher.recurse_dir)


def _compile(rule: BorgRule) -> Any:
    try:
        return get_pattern_class(rule.style)(rule.body, recurse_dir=rule.action != "!")
    except re.error as error:  # Such as the range [z-a].
        raise HaypileError(Reason.PATTERN_MALFORMED, subject=rule.line, detail=str(error)) from None

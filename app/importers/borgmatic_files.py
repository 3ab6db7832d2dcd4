"""Which files a borgmatic configuration backs up."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from app.domain.borg_rules import BORG_STYLES, BorgRule
from app.domain.errors import HaypileError, Reason
from app.domain.importing import Caveat
from app.domain.paths import to_path, to_text
from app.domain.plan import Preset
from app.importers.borgmatic_yaml import Loader
from app.importers.draft import MAX_SOURCES, Draft
from app.importers.fields import Fields


def carry_selection(draft: Draft, config: Fields, loader: Loader, base: str) -> None:
    """`base` is borgmatic's working directory, if it has one."""

    def lines_in(option: str, if_unreadable: Callable[[str], None]) -> Iterator[str]:
        for name in config.texts(option):
            for path in _expanded(name, base) or [os.path.join(base, name)]:
                # Without a working directory, the likeliest place is beside the configuration.
                beside = os.path.join(os.path.dirname(config.path), to_path(path))
                try:
                    yield from _without_comments(loader.read(beside).split("\n"))
                except HaypileError as error:
                    if error.reason is not Reason.FILE_UNREADABLE:
                        raise
                    if_unreadable(name)

    roots = config.texts("source_directories")
    lines = [
        *_without_comments(config.texts("patterns")),
        *map(_excluding, config.texts("exclude_patterns")),
        *lines_in("patterns_from", draft.note_uncovered),
        *map(_excluding, lines_in("exclude_from", partial(draft.note, Caveat.EXCLUSION_FILE))),
    ]
    draft.rules = _rules(draft, lines, roots)
    for root in roots:
        _add_source(draft, root, base)
    if config.flag("exclude_caches"):
        draft.presets.append(Preset.CACHEDIR_TAG)
    for name in config.texts("exclude_if_present"):
        draft.add_marker(name)
    draft.one_file_system = config.flag("one_file_system")


def _without_comments(lines: Iterable[str]) -> Iterator[str]:
    return (line for line in map(str.strip, lines) if line and not line.startswith("#"))


def _excluding(pattern: str) -> str:
    pattern = pattern.strip()
    styled = pattern.partition(":")[0] in BORG_STYLES
    return f"! {pattern}" if styled else f"! fm:{pattern}"


def _rules(draft: Draft, lines: list[str], roots: list[str]) -> list[BorgRule]:
    """Adds the roots that the lines name to `roots`."""
    rules = []
    style = "sh"
    for line in lines:
        action, text = line[0].upper(), line[1:].strip()
        if action == "R" and line[1:2].isspace():
            roots.append(text)
        elif action == "P" and text in BORG_STYLES:
            style = text
        elif action in "+-!" and text:
            rule = BorgRule.parse(action, text, style, line.removeprefix("! fm:"))
            rules.append(replace(rule, body=os.path.expanduser(rule.body)))
        else:
            draft.note(Caveat.OPTION, f"patterns: {line}")
    return rules


def _expanded(path: str, base: str) -> list[str]:
    pattern = os.path.join(glob.escape(base), os.path.expanduser(path))
    matches = glob.iglob(to_path(pattern)) if os.path.isabs(pattern) else iter(())
    return sorted(map(to_text, islice(matches, MAX_SOURCES + 1)))


def _add_source(draft: Draft, root: str, base: str) -> None:
    """As in borgmatic, a path that exists is literal if it matches nothing as a wildcard."""
    root = os.path.expanduser(root)
    is_literal = os.path.lexists(to_path(os.path.join(base, root))) and not _expanded(root, base)
    draft.add_source(root, base, is_wildcard=not is_literal)

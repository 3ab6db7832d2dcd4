"""borgmatic's command hooks, as our commands before, after and on failure."""

import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from app.domain.errors import Reason
from app.domain.importing import Caveat
from app.domain.paths import to_text
from app.importers.draft import Draft
from app.importers.fields import Fields
from app.importers.shell_lines import on_its_own

_LEVELS = ("everything", "configuration", "repository", "action")
"""From the outermost to the innermost."""
_OLDER_LEVELS = {"everything": 0, "actions": 2, "backup": 3}
_IF_SUCCEEDED = '[ "$HAYPILE_OUTCOME" = succeeded ]'
_UNLESS_SKIPPED = f'[ "$HAYPILE_PROBLEM" != {Reason.COMMAND_SKIPPED} ]'
_VARIABLES = {
    "repository": "HAYPILE_DESTINATION",
    "repositories": "HAYPILE_DESTINATION",
    "repository_label": "HAYPILE_DESTINATION",
    "error": "HAYPILE_PROBLEM",
    "output": "HAYPILE_PROBLEM",
}
_TOKEN = re.compile(r"""\\\{(\w+)\\\}|(?<!\$)\{(\w+)\}|\\[^']|['"]|\\'""")


class _Hook(NamedTuple):
    level: int
    lines: list[str]
    only_after_success: bool = False


def carry_hooks(draft: Draft, config: Fields, base: str, labels: list[str]) -> None:
    """`labels` has one for each repository."""
    texts = {"configuration_filename": to_text(config.path), "log_file": config.text("log_file")}
    texts |= {"repository_label": labels[0]} if len(labels) == 1 else {}

    def lines_of(fields: Fields, option: str) -> list[str]:
        return [on_its_own(_filled(line, texts)) for line in fields.texts(option)]

    older = _OLDER_LEVELS.items()
    before = [_Hook(level, lines_of(config, f"before_{step}")) for step, level in older]
    after = [_Hook(level, lines_of(config, f"after_{step}"), level > 0) for step, level in older]
    on_failure = lines_of(config, "on_error")
    for hook in config.groups("commands"):
        lines, actions, states = lines_of(hook, "run"), hook.texts("when"), hook.texts("states")
        step = hook.text("before") or hook.text("after")
        level = _LEVELS.index(step) if step in _LEVELS else len(_LEVELS)
        if actions and "create" not in actions:
            draft.note(Caveat.OPTION, f"commands: when: {', '.join(actions)}")
        elif "before" in hook:
            before.append(_Hook(level, lines))
        elif step == "error" or states == ["fail"]:
            on_failure += lines
        else:
            after.append(_Hook(level, lines, states == ["finish"]))
    first = [line for hook in sorted(before, key=lambda hook: hook.level) for line in hook.lines]
    start = [f"cd {shlex.quote(base)}"] if base else []
    scripts = first, _afterwards(after, before), on_failure
    draft.set_commands(*("\n".join(lines and start + lines) for lines in scripts))


def _afterwards(after: list[_Hook], before: list[_Hook]) -> list[str]:
    """Our "after" always runs, but borgmatic's lines may report success to a monitor. And if a
    hook skips the run with status 75, only the levels outside it are wound up."""
    skipping = [hook.level for hook in before if re.search(r"\b75\b", "\n".join(hook.lines))]
    skipped_from = min(skipping, default=len(_LEVELS) + 1)
    lines = []
    for hook in sorted(after, key=lambda hook: -hook.level):
        condition = _UNLESS_SKIPPED if hook.level >= skipped_from else ""
        condition = _IF_SUCCEEDED if hook.only_after_success else condition
        is_guarded = condition and hook.lines
        lines += [f"if {condition}; then", *hook.lines, "fi"] if is_guarded else hook.lines
    return lines


def _filled(command: str, texts: Mapping[str, str]) -> str:
    """Replaces borgmatic's placeholders with one word each, whichever quotes they stand in."""
    open_quote = ""

    def replacement(token: re.Match[str]) -> str:
        nonlocal open_quote
        escaped, name = token.groups()
        if escaped:
            return f"{{{escaped}}}"
        if name in texts or name in _VARIABLES:
            word = shlex.quote(texts[name]) if name in texts else f'"${_VARIABLES[name]}"'
            return open_quote + word + open_quote
        mark = "'" if token[0] == "\\'" and open_quote == "'" else token[0]
        if mark in ("'", '"') and open_quote in ("", mark):
            open_quote = "" if open_quote else mark
        return token[0]

    return _TOKEN.sub(replacement, command)

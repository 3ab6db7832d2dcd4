"""Another program's command, as a line of one of our scripts."""

import re
import shlex

_NEEDS_ITS_OWN_SHELL = re.compile(
    r"[;&|\n#<(]|\\$|^\s*(\w+=|[!.]\s|(cd|exit|exec|export|set|trap|umask|unset|eval)\b)"
)


def on_its_own(command: str) -> str:
    """There it had a shell to itself, and only its last status counted. Ours stops at any error."""
    return f"sh -c {shlex.quote(command)}" if _NEEDS_ITS_OWN_SHELL.search(command) else command

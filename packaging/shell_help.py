"""Writes the man page and the completions from the commands themselves: shell_help.py SHARE."""

import gzip
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from ui.cli.main import haypile

_COMPLETIONS = {
    "bash-completion/completions/haypile": BashComplete,
    "zsh/vendor-completions/_haypile": ZshComplete,
    "fish/vendor_completions.d/haypile.fish": FishComplete,
}
_ENDING = r""".SH ENVIRONMENT
.TP
.BR BORG_PASSPHRASE ", " BORG_PASSCOMMAND
Give the password, and then no keyring is needed.
.SH FILES
.TP
.I ~/.local/share/haypile/settings.db
Plans and history.
.TP
.I /usr/share/doc/haypile/README.md
The manual.
.SH SEE ALSO
.BR borg (1)
"""


def _text(plain: str) -> str:
    escaped = plain.replace("\\", r"\e").replace("-", r"\-").replace("\n", " ")
    return r"\&" + "".join(c if c.isascii() else rf"\[u{ord(c):04X}]" for c in escaped)


def _commands(group: click.Group, parent: click.Context) -> Iterator[str]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        assert command
        context = click.Context(command, parent, name)
        if isinstance(command, click.Group):
            yield from _commands(command, context)
            continue
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        yield from (".SS", _text(usage), _text(command.help or ""))
        for option in filter(None, (each.get_help_record(context) for each in command.params)):
            yield from (".TP", ".B " + _text(option[0]), _text(option[1]))


def _man_page() -> Iterator[str]:
    yield f'.TH HAYPILE 1 "" "Haypile {metadata.version("haypile")}" "User Commands"'
    yield from (".SH NAME", r"haypile \- desktop backups in plain Borg repositories")
    yield from (".SH SYNOPSIS", _text("haypile [--background | --show FILE]"), ".br")
    yield from (_text("haypile COMMAND [ARGS]..."), ".SH DESCRIPTION", _text(haypile.help or ""))
    yield ".SH COMMANDS"
    yield from _commands(haypile, click.Context(haypile, info_name="haypile"))
    yield from (".SH EXIT STATUS", _text(haypile.epilog or ""), _ENDING)


def main(share: Path) -> None:
    files = {"man/man1/haypile.1.gz": gzip.compress("\n".join(_man_page()).encode(), mtime=0)}
    for name, shell in _COMPLETIONS.items():
        files[name] = shell(haypile, {}, "haypile", "_HAYPILE_COMPLETE").source().encode()
    for name, contents in files.items():
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_bytes(contents)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

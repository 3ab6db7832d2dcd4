"""Finds the command and runs it."""

import atexit
import gc
import logging
import signal
from contextlib import closing
from importlib import import_module
from typing import Any

import click

from app.domain.errors import HaypileError, Reason
from app.shortages import memory_for_reporting
from ui.cli import click_words, console, exits
from ui.cli.context import CliContext
from ui.cli.signals import STOP_SIGNALS, handling, left_undone
from ui.text.translate import _

click_words.use_our_translations()

COMMANDS = (
    "add",
    "set",
    "remove",
    "status",
    "backup",
    "run-due",
    "verify",
    "prune",
    "storage",
    "free-space",
    "pin",
    "advise",
    "approve",
    "that-was-me",
    "accept-older-copy",
    "list",
    "ls",
    "find",
    "deleted",
    "versions",
    "diff",
    "show",
    "restore",
    "undo",
    "mount",
    "unmount",
    "erase",
    "connect",
    "key",
    "passwd",
    "import",
    "export",
    "server",
    "borg",
    "demo",
)
_ONLY_READING = {
    *("status", "list", "ls", "find", "versions", "diff", "restore", "mount", "unmount"),
    *("deleted", "show", "undo", "connect", "key", "export"),
}
"""These work with the home folder full or read-only."""


class _LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"ui.cli.commands.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command


@click.group(
    cls=_LazyCommands,
    context_settings={"help_option_names": ["-h", "--help"]},
    help=_(
        "Back up and restore your files. With no command, Haypile opens its window; "
        "with --background, it starts in the tray; with --show FILE, it shows that file’s "
        "earlier versions."
    ),
    epilog=_("Exit codes: 0 success, 1 something was skipped or needs attention, 2 failure."),
)
@click.version_option(package_name="haypile", message="%(prog)s %(version)s")
def haypile() -> None:
    pass


@haypile.result_callback()
def _fail_if_work_was_skipped(code: exits.Exit | None) -> exits.Exit | None:
    if left_undone():
        raise HaypileError(Reason.STOPPED)
    return code


def run(argv: list[str]) -> int:
    """The entry point. Unlike `execute`, it changes settings of the whole process."""
    atexit.register(gc.freeze)  # Skips the garbage collection at exit.
    # Without a handler, logging prints tracebacks. What matters reaches us as a Problem.
    logging.getLogger().addHandler(logging.NullHandler())
    return execute(argv)


def execute(argv: list[str]) -> int:
    console.prepare()
    only_reads = bool(argv) and argv[0] in _ONLY_READING
    try:
        try:
            code = _attempt(argv, CliContext(may_use_scratch=only_reads))
        except HaypileError as error:
            if not (only_reads and error.reason is Reason.LOCAL_STATE_UNWRITABLE):
                raise
            code = _attempt(argv, CliContext(must_use_scratch=True))
        console.flush()
    except (Exception, KeyboardInterrupt) as error:
        return exits.report(error)
    return int(code or exits.Exit.SUCCESS)


def _attempt(argv: list[str], cli: CliContext) -> Any:
    with handling(STOP_SIGNALS, signal.default_int_handler), closing(cli), memory_for_reporting():
        return haypile.main(argv, prog_name="haypile", standalone_mode=False, obj=cli)

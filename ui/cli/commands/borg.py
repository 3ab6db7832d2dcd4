import signal

import click

from ui.cli import passwords
from ui.cli.context import CliContext
from ui.cli.parameters import from_option, plan_argument
from ui.cli.signals import handling
from ui.text.translate import _


@click.command(
    "borg",
    help=_(
        "Run Borg on a plan's destination, with its password. "
        "Write '::' for the repository and '::NAME' for a backup."
    ),
    context_settings={"allow_interspersed_args": False},
)
@from_option
@plan_argument
@click.argument("args", nargs=-1, required=True, type=click.UNPROCESSED)
@click.pass_obj
def command(cli: CliContext, place: str | None, plan_name: str, args: tuple[str, ...]) -> int:
    plan, destination = cli.plan_at(plan_name, place)
    arguments = list(args[1:] if args[0] == "--" else args)

    def run() -> int:
        # Ctrl-C reaches Borg too, which ends in its own way.
        with handling([signal.SIGINT], lambda number, frame: None):
            return cli.service.run_borg(plan, destination.repository_id, arguments)

    return passwords.retrying(cli, plan, destination, run)

"""Asks for passwords, and only ever on a terminal."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import click

from app.domain.checks import CheckResult
from app.domain.destination import Destination, PasswordStorage
from app.domain.erase import EraseReport
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.events import Job
from app.domain.keys import KEYRING_REASONS, PasswordChange
from app.domain.location import Address
from app.domain.plan import Plan
from app.domain.run import Run, RunDetails
from ui.cli import console, logins
from ui.cli.context import CliContext
from ui.cli.signals import was_stopped
from ui.cli.waiting import wait, wait_for_all
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _

T = TypeVar("T")
R = TypeVar("R", RunDetails, CheckResult)
_TRIES = 3
_REFUSED = {Reason.PASSWORD_WRONG, Reason.KEY_PASSWORD_NEEDED}
_WORTH_ASKING = {Reason.PASSWORD_NEEDED, *_REFUSED, *KEYRING_REASONS}

storage_option = click.option(
    "--password-in",
    "storage",
    type=click.Choice([storage.value for storage in PasswordStorage]),
    callback=lambda context, option, value: value and PasswordStorage(value),
    help=_(
        "Where the password is kept: the keyring (the default), "
        "an unencrypted file that only you can read, or nowhere."
    ),
)


def can_ask_for(problem: Problem) -> bool:
    """Whether to ask for a password. With Borg's variables set, a script should fail instead."""
    return problem.reason in _WORTH_ASKING and console.can_ask() and not is_scripted()


def is_scripted() -> bool:
    return bool({"BORG_PASSPHRASE", "BORG_PASSCOMMAND"} & os.environ.keys())


def default_storage(addresses: Sequence[Address]) -> PasswordStorage:
    """With Borg's variables no keyring is needed, so a cloud's login must not insist on one."""
    needs_none = is_scripted() and any(map(logins.needs_secret, addresses))
    return PasswordStorage.NOWHERE if needs_none else PasswordStorage.KEYRING


def retrying(cli: CliContext, plan: Plan, destination: Destination, work: Callable[[], T]) -> T:
    """Does the work. If the login or the password is missing, asks for it and tries again."""
    asked: set[bool] = set()
    while True:
        try:
            return work()
        except HaypileError as error:
            if not _ask_once(cli, plan, destination, error.problem, asked):
                raise


def _ask_once(
    cli: CliContext, plan: Plan, destination: Destination, problem: Problem, asked: set[bool]
) -> bool:
    """A cloud may lack both its login and its password. `asked` keeps either from repeating."""
    is_login = logins.can_ask_for(problem)
    if is_login in asked or not (is_login or can_ask_for(problem)):
        return False
    asked.add(is_login)
    if is_login:
        logins.supply(cli, plan, destination)
    else:
        supply(cli, plan, destination, problem)
    return True


def supply(cli: CliContext, plan: Plan, destination: Destination, problem: Problem) -> None:
    """Asks for the password, tests it and stores it."""
    if problem.reason is Reason.KEYRING_REFUSED and cli.service.passwords.ask_keyring(destination):
        return
    if problem.reason is not Reason.PASSWORD_NEEDED:
        console.message(describe(problem))
    store = partial(cli.service.passwords.supply, plan.id, destination.repository_id)
    _ask_until_right(store, destination.password_storage, lambda: ask_existing(destination.address))


def supply_missing(
    cli: CliContext, plan: Plan, results: Sequence[EraseReport | PasswordChange]
) -> bool:
    """Asks for the password wherever a job lacked it. Returns whether any did."""
    asked = False
    for result in results:
        if result.problem:
            asked |= _ask_once(cli, plan, result.destination, result.problem, set())
    return asked


def with_password(
    work: Callable[[str | None, PasswordStorage], T],
    storage: PasswordStorage,
    ask: Callable[[], str],
) -> T:
    """Does the work with the password that is known already, or else with a typed one."""
    try:
        return work(None, storage)
    except HaypileError as error:
        if not can_ask_for(error.problem):
            raise
    return _ask_until_right(work, storage, ask)


def ask_existing(address: bytes) -> str:
    return _prompt(_("Password for {place}").format(place=formats.path(address)))


def ask_for_key() -> str:
    return _prompt(_("The password at the time when the key was saved"))


def ask_new() -> str:
    console.message(_("Without this password, nobody can restore the backups. Write it down."))
    return _prompt(_("New password"), again=_("Type it again"))


def _prompt(text: str, again: str | bool = False) -> str:
    return str(click.prompt(text, hide_input=True, confirmation_prompt=again, err=True))


def _ask_until_right(
    work: Callable[[str, PasswordStorage], T], storage: PasswordStorage, ask: Callable[[], str]
) -> T:
    password, tries = ask(), 1
    while True:
        try:
            return work(password, storage)
        except HaypileError as error:
            if error.reason in KEYRING_REASONS and storage is PasswordStorage.KEYRING:
                storage = ask_for_other_storage(error.problem)
            elif error.reason in _REFUSED and tries < _TRIES:
                console.message(describe(error.problem))
                password, tries = ask(), tries + 1
            else:
                raise


def ask_for_other_storage(problem: Problem) -> PasswordStorage:
    console.message(describe(problem))
    console.message(_("Scheduled backups need a stored password; otherwise you type it each time."))
    question = _("Keep it unencrypted, in a file that only you can read?")
    return PasswordStorage.FILE if click.confirm(question, err=True) else PasswordStorage.NOWHERE


def wait_for_runs(
    cli: CliContext, jobs: Sequence[Job[R]], restart: Callable[[Run], Job[R]]
) -> list[R]:
    """Where a run lacked only the login or the password, asks for it and restarts that run."""

    def completed(result: R, asked: set[bool]) -> R:
        run = result.run if isinstance(result, RunDetails) else result.details.run
        if not run.problem or was_stopped():
            return result
        plan = cli.service.plans.get(run.plan_id)
        if plan.has(run.repository_id) and _ask_once(
            cli, plan, plan.at(run.repository_id), run.problem, asked
        ):
            return completed(wait(restart(run)), asked)
        return result

    return [completed(result, set()) for result in wait_for_all(jobs)]

import os
import secrets
import subprocess
import tempfile
from pathlib import Path

import click

from app.domain.destination import PasswordStorage
from app.domain.plan import Plan, Selection, Settings
from app.domain.restore import Pick, RestoreRequest
from app.domain.run import Outcome, RunDetails
from app.domain.schedule import Frequency, Schedule
from app.program import own_command
from ui.cli import console, outcomes, samples
from ui.cli.context import CliContext
from ui.cli.waiting import wait, wait_for_all
from ui.text import formats, runs
from ui.text.translate import _

_XDG_FOLDERS = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")


@click.command("demo", help=_("Back up, change and restore sample files in a scratch folder."))
@click.option("--no-window", is_flag=True, help=_("Do not open the window afterwards."))
@click.pass_obj
def command(cli: CliContext, no_window: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="haypile-demo-") as name:
        scratch = Path(name).resolve()
        _isolate(scratch)
        text = _("Working in {folder}, which is removed at the end. Your settings are not used.")
        console.result(text.format(folder=formats.path(bytes(scratch))))
        try:
            _run_demo(cli, scratch)
        finally:
            cli.close()
        if not no_window and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            console.result(_("Opening the window. Ctrl+Q there, or Ctrl-C here, ends the demo."))
            console.flush()
            _show_window()


def _isolate(scratch: Path) -> None:
    for variable in [name for name in os.environ if name.startswith("BORG_")]:
        del os.environ[variable]
    for variable in _XDG_FOLDERS:
        os.environ[variable] = str(scratch / ".state" / variable.lower())
    # Without the session's bus there is no keyring, tray or notification to disturb.
    os.environ["DBUS_SESSION_BUS_ADDRESS"] = "unix:path=/dev/null"


def _run_demo(cli: CliContext, scratch: Path) -> None:
    service, files = cli.service, scratch / "Sample files"
    samples.create(files)
    original = samples.contents(files)
    settings = Settings("Demo", Selection((bytes(files),)), Schedule(Frequency.NEVER))
    folders = [bytes(scratch / "Backups")]
    plan = service.plans.create(settings, folders, secrets.token_urlsafe(), PasswordStorage.FILE)
    repository_id = plan.destinations[0].repository_id

    console.result(_("1. Backing up the sample files, encrypted."))
    _expect_success(plan, wait_for_all(service.backups.start(plan))[0])
    console.result(_("2. Editing a file, adding one and deleting one, then backing up again."))
    samples.change(files)
    _expect_success(plan, wait_for_all(service.backups.start(plan))[0])

    console.result(_("3. Restoring the first backup to another folder."))
    first = service.browse.view(plan, repository_id).backups()[0]
    request = RestoreRequest((Pick(first),), bytes(scratch / "Restored"))
    _expect_success(plan, wait(service.restores.start(plan, repository_id, request)).details)
    if samples.contents(scratch / "Restored" / files.name) != original:
        raise click.ClickException(_("The restored files differ from the originals."))
    text = _("4. Verified: {files} came back exactly as they were, the deleted one too.")
    console.result(text.format(files=runs.files(len(original))))


def _expect_success(plan: Plan, details: RunDetails) -> None:
    outcomes.print_runs([(plan, details)], as_json=False)
    if details.run.outcome is not Outcome.SUCCEEDED:
        raise click.ClickException(_("The demo cannot go on."))


def _show_window() -> None:
    with subprocess.Popen(own_command()) as window:
        try:
            if window.wait():
                raise click.ClickException(_("The window could not be shown."))
        except KeyboardInterrupt:
            window.terminate()
            window.wait()

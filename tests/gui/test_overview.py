import os
import shutil
import subprocess

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from app.domain.run import Outcome
from tests.gui.user import cells
from tests.support import PASSWORD
from tests.support.desktop import HAYPILE
from tests.support.endless import make_endless
from ui.gui.application import WindowController
from ui.gui.navigation import Page
from ui.text import formats


def haypile(*arguments, status=0):
    """The command line, bound by file permissions even under root."""
    bound = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if not os.geteuid() else []
    done = subprocess.run([*bound, HAYPILE, *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr


def test_a_backup_by_hand_shows_in_the_status_the_chart_and_the_history(user, plan):
    window = user.launch()
    user.open_page("History")
    user.read("Nothing has happened yet")
    overview = user.open_page("Overview")
    user.read("Your files are not backed up yet")
    user.click("Back up now")
    user.read("Your files are backed up")
    user.read("Today: ")
    QTest.keyClick(overview.growth.bars, Qt.Key_Return)
    assert window.view.current == Page.STORAGE
    history = user.open_page("History")
    user.wait(lambda: [row[0] for row in cells(history.runs)] == ["Backed up"])


def test_a_backup_is_paused_and_stopped_and_quitting_asks_first(
    user, bridge, service, plan, source
):
    make_endless(source / "endless")
    shell = WindowController(bridge)
    shell.open()
    user.window = shell.window
    user.click("Back up now")
    user.read("Backing up to")
    user.read("endless")
    user.click("Pause")
    user.read("Paused")
    assert service.jobs.active()[0].activity.paused
    user.choose_from_help_menu("Quit")
    user.read("Haypile is still working")
    user.click("Cancel")
    user.click("Resume")
    user.click("Stop")
    user.read("Back up now")
    user.wait(lambda: service.history.runs(plan.id)[0].outcome is Outcome.CANCELLED)


def test_a_missing_password_is_asked_for_and_verified(user, source, tmp_path, monkeypatch):
    haypile("add", "Home", "--source", source, "--to", tmp_path / "backups")
    monkeypatch.delenv("BORG_PASSPHRASE")
    user.launch()
    user.click("Back up now")
    user.click("Cancel")
    user.click("Enter password")
    user.click("Remember it, so that backups run unattended")
    user.type("Password", "not it", enter=True)
    user.read("That is not the password")
    user.type("Password", PASSWORD, enter=True)
    user.click("Ask each time")
    user.read("Your files are backed up")


def test_skipped_files_are_listed_and_excluded(user, service, plan, source):
    locked = [source / "[a] locked", source / "b locked"]
    for path in locked:
        path.write_text("secret")
        path.chmod(0)
    haypile("backup", status=1)
    window = user.launch()
    user.read("2 files could not be read last time")
    user.click("Show files")
    user.click_row(formats.path(bytes(locked[0])))
    user.click("Exclude 1 file")
    notes = window.view.page.details.notes
    user.wait(lambda: [formats.path(bytes(locked[0])), "Excluded from now on"] in cells(notes))
    assert service.plans.get(plan.id).settings.selection.excluded_paths == (bytes(locked[0]),)

    user.open_page("Overview")
    user.click("Exclude…")
    user.click("Exclude and back up")
    user.read("Your files are backed up")
    assert service.plans.get(plan.id).settings.selection.excluded_paths == tuple(map(bytes, locked))


def test_an_absent_destination_is_a_quiet_wait_but_a_click_gets_an_answer(user, plan, tmp_path):
    folder = plan.destinations[0].address
    os.rename(folder, tmp_path / "away")
    user.launch()
    user.read("Waiting for")
    user.click("Back up now")
    user.read("Haypile cannot find")
    os.rename(tmp_path / "away", folder)
    user.click("Try again")
    user.read("Your files are backed up")


def test_a_missing_folder_is_named_and_leads_to_the_settings(user, plan, source, back_up):
    shutil.rmtree(source)
    back_up(plan)
    user.launch()
    user.click("Change folders")
    user.read("Not found")

"""A home folder with programs at work and disks inside it, through the window."""

import contextlib
import shutil

import pytest

from app.service import Service
from tests.gui.user import User
from tests.support import PASSWORD
from tests.support.files import contents, write
from tests.support.plans import PlanDriver
from tests.support.privileges import needs_root
from tests.support.programs import Browser, commit, commits, git, visits
from tests.support.shares import share
from ui.gui.bridge import Bridge


@pytest.fixture
def start_again(user, bridge, service, monkeypatch):
    """Quits, and gives the user of a new window, with that home folder."""
    with contextlib.ExitStack() as stack:

        def start(home):
            user.window.hide()
            user.settle()
            bridge.close()
            service.close()
            home.mkdir(exist_ok=True)
            monkeypatch.setenv("HOME", str(home))
            fresh = stack.enter_context(contextlib.closing(Service(interactive=False)))
            later = User(stack.enter_context(contextlib.closing(Bridge(fresh))))
            later.launch()
            return later

        yield start


def connect(user, folder):
    user.click("I already have a backup")
    user.click("A folder")
    user.pick(folder)
    user.click("Continue")


def test_a_database_and_a_project_come_back_sound_here_and_on_a_new_computer(
    user, service, home, tmp_path, start_again
):
    places, project = home / "places.sqlite", write(home / "project", {"a": b""})
    git(project, "init")
    commit(project, "a", "first")
    PlanDriver(service, tmp_path / "drive").create(home)
    user.launch()
    with Browser(places) as browser:
        first = browser.keep_busy()
        user.click("Back up now")
        user.read("Your files are backed up")
        browser.rest()
        last = browser.commit()
    commit(project, "a", "second")

    page = user.open_page("Folders")
    user.click("Restore folder…")
    user.click("Re&place my current files")
    user.click("Restore")
    user.read("replaced items are in the trash")
    assert page.restoring.job is None
    assert first <= (then := visits(places)) < last
    trash = home / ".local/share/Trash/files"
    assert (commits(project / ".git"), commits(trash / ".git")) == (1, 2)
    assert visits(trash / "places.sqlite") == last

    later = start_again(new := tmp_path / "new home")
    connect(later, tmp_path / "drive")
    later.click("Restore everything…")
    later.click("Restore")
    later.read("Restored ")
    assert (visits(new / "places.sqlite"), commits(new / "project/.git")) == (then, 1)


def test_a_new_computer_is_warned_and_restores_from_before_the_change(
    user, service, home, tmp_path, start_again
):
    letters = {f"{number}.txt": b"Dear %d" % number for number in range(30)}
    driver = PlanDriver(service, tmp_path / "drive").create(write(home / "Letters", letters))
    driver.add_backup()
    write(home / "Letters", dict.fromkeys(letters, b""))
    driver.add_backup()
    user.launch()
    later = start_again(new := tmp_path / "new home")
    connect(later, tmp_path / "drive")
    later.read("That is the last backup from before the change")
    later.click("Restore everything…")
    later.click("Restore")
    later.read("Restored ")
    assert contents(new / "Letters") == letters


def test_browsing_asks_for_a_password_that_is_stored_nowhere(
    user, plan, source, home, tmp_path, back_up, start_again, monkeypatch
):
    write(source, {"diary": b"x"})
    back_up(plan)
    user.launch()
    monkeypatch.delenv("BORG_PASSPHRASE")
    shutil.move(tmp_path / "repository", tmp_path / "unplugged")
    later = start_again(home)
    later.open_page("Folders")
    later.click("Enter password")
    later.type("Password", PASSWORD, enter=True)
    later.click_row("diary")
    later.read("diary")


@needs_root
def test_each_answer_about_a_mount_is_a_button(user, service, source, tmp_path, disk):
    driver = PlanDriver(service, tmp_path / "drive").create(source)
    for name in ("wanted", "unwanted"):
        (source / name).mkdir()
    far = write(tmp_path / "far", {"thesis": b"x"})
    photos = disk(source / "Photos")
    write(source, {"Photos/one": b"1"})
    user.launch()

    def is_complete():
        return not service.jobs.active() and not driver.view().at(None).gaps

    with share(far, source / "unwanted"):
        user.click("Back up now")
        user.click("Exclude it")
        user.wait(is_complete)
    with share(far, source / "wanted"):
        user.click("Back up now")
        user.click("Back it up")
        user.wait(lambda: driver.view().search("thesis") and is_complete())

        photos.unmount()
        user.click("Back up now")
        user.read(f"Nothing is mounted at {source}/Photos")
        user.open_page("Folders")
        user.click("Restore folder…")
        user.read("Connect its disk, or unlock it, first")
        user.click("Restore here anyway")
        user.read("Restored ")
    assert contents(source / "Photos") == {"one": b"1"}

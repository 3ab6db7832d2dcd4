from PySide6.QtWidgets import QPushButton, QSpinBox

from tests.support import PASSWORD, stock
from ui.text import formats
from ui.text.servers import APPEND_ONLY


def choose(user, destination, text):
    menu = user.control(f"More for {destination}", QPushButton).menu()
    menu.aboutToShow.emit()
    (action,) = (one for one in menu.actions() if one.text() == text)
    assert action.isEnabled()
    action.trigger()


def point_at(user, folder, shown="A folder"):
    user.click(shown)
    user.pick(folder)


def test_a_destination_is_added_missed_found_again_and_removed(user, service, plan, tmp_path):
    first, spare, moved = (tmp_path / name for name in ("repository", "spare", "moved"))
    spare.mkdir()
    window = user.launch()
    user.click("Add destination")
    point_at(user, first)
    user.read("is already a destination of this plan")
    assert not user.control("Add and back up").isEnabled()
    point_at(user, spare, formats.path(bytes(first)))
    assert user.nameless_controls() == []
    user.click("Add and back up")
    user.read("Your files are backed up")
    assert len(stock.borg(spare, "list", "--short").split()) == 1

    first.rename(moved)
    user.click("Back up now")
    user.wait(lambda: sum(bool(run.finished) for run in service.history.runs(plan.id)) >= 3)
    user.read("Not connected")
    user.read("Your files are backed up")
    user.settle()
    assert user.front is window

    choose(user, first, "Back up here now")
    user.click("It has moved…")
    point_at(user, spare)
    user.click("Save")
    user.read("are not this destination’s")
    user.click("Close")
    point_at(user, moved, formats.path(bytes(spare)))
    user.click("Save")
    user.wait(lambda: service.status.of(plan.id).destinations[0].last_backup)
    user.wait(lambda: not service.jobs.active())

    user.open_page("Folders")
    user.wait(lambda: window.view.page.selection.backups)
    window.view.page.selection.choose_destination(
        service.plans.get(plan.id).destinations[1].repository_id
    )
    user.read("“moved” has a newer backup")
    user.click("Read from there")
    assert window.view.page.selection.destination.address == bytes(moved)

    user.open_page("Overview")
    choose(user, spare, "Remove…")
    user.click("Remove destination")
    user.wait(lambda: not user.sees(str(spare)))
    assert [each.address for each in service.plans.get(plan.id).destinations] == [bytes(moved)]
    assert len(stock.borg(spare, "list", "--short").split()) == 2
    user.open_page("History")
    user.settle()


def test_backups_with_another_password_can_be_joined(user, plan, tmp_path):
    theirs = tmp_path / "theirs"
    stock.borg(theirs, "init", "--encryption=repokey", password="their own")
    user.launch()
    user.click("Add destination")
    point_at(user, theirs)
    user.read("There are already backups here")
    user.click("Add and back up")
    user.type("Password", "not it", enter=True)
    user.read("That is not the password")
    user.type("Password", "their own", enter=True)
    user.read("Your files are backed up")
    assert len(stock.borg(theirs, "list", "--short", password="their own").split()) == 1


def test_a_plan_on_an_append_only_server_is_set_up_and_edited(user, service, home, sshd):
    user.launch()
    user.click("A NAS or another computer")
    user.click("A server with Borg")
    user.type("Address", sshd.address("old"))
    user.click("Advanced")
    user.click(APPEND_ONLY)
    user.click("Connect")
    user.read("Step 2 of 3")
    user.click("Continue")
    assert not user.sees("parity")
    user.type("Password", PASSWORD)
    user.type("The same password again", PASSWORD, enter=True)
    user.click("Keep in a file")
    user.read("protects your backups, but not their key")
    user.click("Close")
    user.click("Later")
    user.read(" used")
    user.wait(lambda: not service.jobs.active())

    (sshd.home / "old").rename(sshd.home / "new")
    choose(user, "127.0.0.1", "Edit…")
    user.type("Address", sshd.address("new"), enter=True)
    user.wait(lambda: user.front is user.window)
    user.wait(lambda: user.window.feed.plans == {one.id: one for one in service.plans.all()})
    user.settle()

    sshd.stop()
    choose(user, "127.0.0.1", "Edit…")
    user.control("Upload limit", QSpinBox).setValue(500)
    user.click("Save")
    user.wait(lambda: user.front is user.window)
    (destination,) = service.plans.all()[0].destinations
    assert destination.location == sshd.server("new", upload_limit=500_000, append_only=True)

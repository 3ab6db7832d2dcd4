from pathlib import Path

import pytest
from PySide6.QtWidgets import QPushButton

from app.domain.notices import NoticeChoices
from tests.support.plans import PlanDriver
from ui.gui.dialogs.preferences import PreferencesDialog
from ui.gui.widgets.dialog import Dialog, ProblemDialog


@pytest.fixture
def open_preferences(bridge, user):
    def opened():
        dialog = PreferencesDialog(bridge)
        dialog.open()
        user.settle()
        return dialog

    return opened


@pytest.fixture
def autostart(home):
    return home / ".config/autostart"


def test_looking_writes_nothing_and_each_change_is_kept(service, open_preferences, autostart):
    dialog = open_preferences()
    assert not autostart.exists()
    dialog.start_at_login.click()
    dialog.drives.click()
    dialog.accept()

    again = open_preferences()
    assert [box.isChecked() for box in (again.start_at_login, again.drives)] == [True, False]
    assert "--background" in (autostart / "haypile.desktop").read_text()
    assert service.preferences.notices() == NoticeChoices(problems=True, drives=False)


def test_a_change_that_cannot_be_saved_is_explained_and_undone(open_preferences, user, autostart):
    autostart.parent.mkdir(parents=True, exist_ok=True)
    autostart.touch()
    dialog = open_preferences()
    dialog.start_at_login.click()
    user.settle()
    assert dialog.findChild(ProblemDialog)
    assert not dialog.start_at_login.isChecked()


def test_forgetting_the_list_of_files_leaves_no_name_behind_and_keeps_the_backups(
    service, source, tmp_path, back_up, open_preferences, user
):
    plan = PlanDriver(service, tmp_path / "repository").create(source, encrypt=False).plan

    def name_is_on_this_computer():
        files = (each for each in Path.home().rglob("*") if each.is_file())
        return any(b"secret-name" in each.read_bytes() for each in files)

    (source / "secret-name").touch()
    back_up(plan)
    dialog = open_preferences()
    dialog.forget.click()
    assert name_is_on_this_computer()
    question = dialog.findChild(Dialog)
    next(each for each in question.findChildren(QPushButton) if each.text() == "Forget").click()
    user.settle()
    assert not name_is_on_this_computer()

    repository_id = plan.destinations[0].repository_id
    service.browse.refresh(plan, repository_id).wait()
    assert service.browse.view(plan, repository_id).search("secret-name")

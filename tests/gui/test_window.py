import os
import weakref
from dataclasses import replace
from functools import partial

import pytest
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from app.service import Service
from tests.support import PASSWORD
from tests.support.endless import make_endless
from ui.gui.application import WindowController
from ui.gui.navigation import LINKS, Page


@pytest.fixture
def other(service, plan, source):
    settings = Settings("Other", Selection((bytes(source),)))
    folder = plan.destinations[0].address
    return service.plans.create(settings, [folder], PASSWORD, PasswordStorage.NOWHERE)


def name_in(window):
    return window.sidebar.plan_button.name.text()


def test_a_plan_is_renamed_but_not_to_a_name_in_use(user, service, plan, other):
    window = user.launch()
    user.open_plan(plan.name)
    user.choose_from_plan_menu("Rename…")
    user.type("Name of the plan", "Other", enter=True)
    user.read("There is already a plan named “Other”")
    user.type("Name of the plan", "<b>R&D", enter=True)
    user.wait(lambda: name_in(window) == "<b>R&D")
    assert service.plans.get(plan.id).name == "<b>R&D"


def test_removing_the_last_plan_keeps_its_backups_and_returns_to_set_up(user, service, plan):
    user.launch()
    user.choose_from_plan_menu("Remove…")
    user.click("Cancel")
    user.settle()
    assert service.plans.all() == [plan]
    user.choose_from_plan_menu("Remove…")
    user.click("Remove plan")
    user.read("Where should your backups go?")
    assert service.plans.all() == []
    assert b"config" in os.listdir(plan.destinations[0].address)


def test_another_plans_problem_shows_and_the_keyboard_leads_there(
    user, service, plan, other, source, back_up
):
    for number in range(6):
        settings = Settings(f"More {number}", Selection((bytes(source),)))
        last = service.plans.create(
            settings, [plan.destinations[0].address], PASSWORD, PasswordStorage.NOWHERE
        )
    source.rmdir()
    back_up(last)
    window = user.launch()
    user.wait(window.isActiveWindow)
    assert name_in(window) == plan.name
    user.read("A folder is missing")
    assert not user.sees("More 4")
    assert window.sidebar.pages.verticalScrollBar().maximum() == 0
    user.click("Switch to “More 5”")
    assert name_in(window) == "More 5"
    QTest.keySequence(window, "Ctrl+PgDown")
    assert name_in(window) == plan.name
    QTest.keySequence(window, "Ctrl+PgUp")
    assert name_in(window) == "More 5"


def test_a_running_backup_shows_on_every_page_and_stops_at_its_destination(user, plan, source):
    make_endless(source / "endless")
    window = user.launch()
    user.open_page("Destinations")
    user.click("Back up here now")
    user.wait(lambda: user.named("Progress", within=window.sidebar))
    user.click("Pause")
    user.click("Resume")
    user.click("Stop")
    user.wait(lambda: not user.named("Progress"))


def test_a_right_click_opens_the_menu_of_a_plan_or_a_destination(qapp, user, plan, other):
    user.launch()
    user.open_page("Destinations")
    for name, entry in (
        ("Plan", "New plan"),
        ("Switch to “Other”", "Rename…"),
        ("Last backup", "Change location…"),
    ):
        target = user.control(name)
        place = target.rect().center()
        reason = QContextMenuEvent.Reason.Mouse
        qapp.sendEvent(target, QContextMenuEvent(reason, place, target.mapToGlobal(place)))
        menu = qapp.activePopupWidget()
        assert entry in [action.text() for action in menu.actions()]
        menu.close()


def test_a_menus_button_does_not_stay_highlighted(user, plan):
    user.launch()
    more = user.control("Help and more")
    plain = more.grab().toImage()
    QTest.mouseMove(user.window.windowHandle(), more.mapTo(user.window, more.rect().center()))
    user.wait(lambda: more.grab().toImage() != plain)
    more.menu().popup(more.mapToGlobal(more.rect().center()))
    more.menu().close()
    assert more.grab().toImage() == plain


def test_text_keeps_to_a_column_in_a_wide_window_while_files_take_the_room(user, plan, back_up):
    back_up(plan)
    window = user.launch(size=QSize(1900, 1050))
    user.click("Show all")
    assert window.view.current is Page.HISTORY
    user.wait(lambda: 800 < window.view.width() < 1200)
    user.open_page("Folders")
    user.wait(lambda: window.view.width() > 1600)


def test_a_closed_window_is_dropped_and_opens_again_at_its_plan(user, bridge, plan, other, back_up):
    back_up(other)
    controller = WindowController(bridge)
    controller.dropping.setInterval(10)
    controller.open(other.id)
    user.window = controller.window
    for link in LINKS.values():
        user.open_page(link.title)
        user.settle()
    pages = [weakref.ref(user.window.view.widget(n)) for n in range(user.window.view.count())]
    user.window.close()
    user.window = None
    user.wait(lambda: not any(page() for page in pages))
    back_up(other)
    controller.open()
    user.window = controller.window
    user.read("Your files are backed up")
    assert name_in(user.window) == "Other"


def test_the_schedule_is_paused_and_resumed_without_a_tray(user, service, plan):
    user.launch()
    user.choose_from_plan_menu("Pause for an hour")
    user.read("Backups are paused until")
    user.click("Resume backups")
    user.read("Your files are not backed up yet")
    assert service.plans.get(plan.id).paused_until is None


def test_what_another_process_changed_shows_when_the_window_comes_forward(user, plan):
    window = user.launch()
    user.settle()
    window.hide()
    command_line = Service()
    command_line.plans.edit(plan.id, partial(replace, name="Renamed"))
    command_line.close()
    window.present()
    user.wait(lambda: name_in(window) == "Renamed")


def test_every_page_is_named_fits_and_opens_from_the_keyboard(user, plan, back_up):
    back_up(plan)
    window = user.launch()
    user.wait(window.isActiveWindow)
    for link in LINKS.values():
        QTest.keySequence(window, link.keys)
        user.settle()
        assert window.view.current is link.page
        assert window.sidebar.pages.currentItem().text() == link.title
        assert user.nameless_controls() == []
        assert {label.textFormat() for label in user.visible(QLabel)} == {Qt.PlainText}
        assert window.size().toTuple() == (900, 580)


def test_an_open_mount_is_shown_and_closed(user, service, plan, back_up):
    back_up(plan)
    user.launch()
    mount = service.mounts.mount(plan, plan.destinations[0].repository_id)
    user.read("are open, read-only")
    user.click("Close")
    user.wait(lambda: not user.sees("are open, read-only"))
    assert not os.path.ismount(mount.folder)

"""A number that is still being typed counts on leaving, and only for the plan that showed it."""

from dataclasses import replace
from operator import attrgetter

import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractSpinBox

from app.domain.destination import PasswordStorage
from app.domain.schedule import Frequency, Schedule
from tests.support import PASSWORD
from ui.gui.navigation import Page

FIELDS = [
    ("Files to back up", "Threads", "threads"),
    ("Schedule", "Hours between backups", "schedule.hours"),
]


@pytest.mark.parametrize("way", ["page", "plan", "quit", "refresh"])
@pytest.mark.parametrize(("page", "name", "setting"), FIELDS)
def test_nothing_typed_is_lost(user, bridge, service, plan, page, name, setting, way):
    usual = {"threads": 3, "schedule": Schedule(Frequency.HOURS, 3)}
    plan = service.plans.edit(plan.id, lambda settings: replace(settings, **usual))
    other = service.plans.create(
        replace(plan.settings, name="Other"),
        [plan.destinations[0].address],
        PASSWORD,
        PasswordStorage.NOWHERE,
    )
    window = user.launch()
    user.open_page(page)
    user.click("Advanced")
    field = user.control(name, QAbstractSpinBox)
    field.setFocus()
    user.wait(field.hasFocus)
    field.selectAll()
    QTest.keyClicks(field, "7")
    if way == "refresh":
        service.plans.edit(plan.id, lambda settings: replace(settings, name="Renamed"))
        user.read("Renamed")
    if way == "plan":
        window.show_plan(other.id)
    elif way == "quit":
        window.hide()
        bridge.close()
    else:
        window.view.show_page(Page.HISTORY)
    if way != "quit":
        user.settle()
    stored = [attrgetter(setting)(service.plans.get(each.id).settings) for each in (plan, other)]
    assert stored == [7, 3]

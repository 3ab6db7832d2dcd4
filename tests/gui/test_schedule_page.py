"""The Schedule page, over the real service."""

from dataclasses import replace
from datetime import time

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt, QTime
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QLineEdit, QWidget

from app.domain.destination import PasswordStorage
from app.domain.events import PlansChanged
from app.domain.plan import Role
from app.domain.schedule import Frequency, Schedule
from tests.gui.user import handle_events
from ui.gui.pages.schedule.page import SchedulePage


@pytest.fixture
def settle(user, bridge):
    def wait():
        for _round in range(3):
            user.wait(lambda: bridge.idle and not bridge.service.jobs.active())
            handle_events(0.01)

    return wait


@pytest.fixture
def show(bridge, service, settle):
    """Shows a plan on the page, and keeps it current as the window does."""
    page, shown = SchedulePage(bridge), []
    page.resize(665, 500)
    page.show()

    def on_event(event):
        if isinstance(event, PlansChanged):
            page.set_plan(service.plans.get(shown[-1]))

    def switch(plan):
        shown.append(plan.id)
        page.set_plan(service.plans.get(plan.id))
        settle()
        return page

    bridge.service_event.connect(on_event)
    yield switch
    bridge.service_event.disconnect(on_event)


def test_looking_scrolling_and_switching_change_no_plan(service, plan, show, settle, tmp_path):
    settings = replace(
        plan.settings,
        name="Other",
        schedule=Schedule(Frequency.MONTHLY, 7, time(3, 4), 5, 31, needs_mains=True),
    )
    other = service.plans.create(
        settings, [bytes(tmp_path / "other")], None, PasswordStorage.NOWHERE
    )
    before = service.plans.all()
    page = show(plan)
    for each in (other, plan, other):
        show(each)
    notch = (QPoint(), QPoint(0, -120), Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    for field in (page.timing.frequency, page.timing.day, page.timing.at):
        wheel = QWheelEvent(QPointF(), QPointF(), *notch, Qt.ScrollPhase.NoScrollPhase, False)
        QApplication.sendEvent(field, wheel)
    settle()
    assert service.plans.all() == before
    assert page.timing.day.value() == 31


def test_the_schedule_is_saved_as_it_is_changed(service, plan, show, settle):
    timing = show(plan).timing
    assert not timing.at.isVisible()
    timing.frequency.setCurrentText("Every week")
    timing.weekday.setCurrentText("Friday")
    timing.at.setTime(QTime(18, 30))
    timing.mains.click()
    settle()
    weekly = Schedule(Frequency.WEEKLY, at=time(18, 30), weekday=4, needs_mains=True)
    assert service.plans.get(plan.id).settings.schedule == weekly

    timing.frequency.setCurrentText("Every few hours")
    settle()
    assert timing.hours.isVisible()
    saved = service.plans.get(plan.id).settings.schedule
    assert saved == replace(weekly, frequency=Frequency.HOURS, hours=timing.hours.value())


def test_pausing_and_resuming(service, plan, show, settle):
    timing = show(plan).timing
    timing.pause_day.click()
    settle()
    assert "paused until tomorrow" in timing.next.text()
    assert (timing.resume.isVisible(), timing.pause_hour.isVisible()) == (True, False)
    timing.resume.click()
    settle()
    assert service.plans.get(plan.id).paused_until is None


def test_a_plan_that_only_restores_offers_no_settings(service, plan, show):
    service.plans.update(plan.id, lambda plan: replace(plan, role=Role.RECOVERED))
    page = show(plan)
    assert not page.timing.isVisible()


def test_every_control_has_a_name_and_the_page_fits_the_smallest_window(plan, show):
    page = show(plan)
    for widget in page.findChildren(QWidget):
        takes_keys = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and widget.isVisible()
        if takes_keys and not isinstance(widget, QLineEdit):
            assert widget.accessibleName() or (
                isinstance(widget, QAbstractButton) and widget.text()
            )
    assert page.timing.minimumSizeHint().width() <= 665

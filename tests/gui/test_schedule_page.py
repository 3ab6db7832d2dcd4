"""The Schedule page, over the real service."""

from dataclasses import replace
from datetime import time

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt, QTime
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QLineEdit, QPushButton, QWidget

from app.domain.destination import PasswordStorage
from app.domain.events import PlansChanged
from app.domain.plan import Role
from app.domain.schedule import Frequency, Retention, Schedule
from tests.gui.user import handle_events
from ui.gui.pages.schedule.page import SchedulePage
from ui.gui.widgets.dialog import Dialog

LAST_ONE = Retention(within_hours=0, last=1, daily=0, weekly=0, monthly=0)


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


def listed(page):
    rows = page.retention.backups.list.rows
    return [rows.index(row, 1).data() for row in range(rows.rowCount())]


def select(page, row):
    view = page.retention.backups.list
    view.setCurrentIndex(view.rows.index(row, 0))


def answer(page, text):
    (dialog,) = [each for each in page.findChildren(Dialog) if each.isVisible()]
    next(each for each in dialog.findChildren(QPushButton) if each.text() == text).click()


def test_looking_scrolling_and_switching_change_no_plan(service, plan, show, settle, tmp_path):
    settings = replace(
        plan.settings,
        name="Other",
        schedule=Schedule(Frequency.MONTHLY, 7, time(3, 4), 5, 31, needs_mains=True),
        retention=LAST_ONE,
    )
    other = service.plans.create(
        settings, [bytes(tmp_path / "other")], None, PasswordStorage.NOWHERE
    )
    before = service.plans.all()
    page = show(plan)
    page.retention.rule.fields["daily"].setValue(3)
    for each in (other, plan, other):
        show(each)
    notch = (QPoint(), QPoint(0, -120), Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    for field in (page.timing.frequency, page.timing.day, page.timing.at):
        wheel = QWheelEvent(QPointF(), QPointF(), *notch, Qt.ScrollPhase.NoScrollPhase, False)
        QApplication.sendEvent(field, wheel)
    settle()
    assert service.plans.all() == before
    assert (page.timing.day.value(), page.retention.rule.retention) == (31, LAST_ONE)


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


def test_a_rule_that_keeps_nothing_cannot_be_saved(plan, show):
    card = show(plan).retention
    for field in card.rule.fields.values():
        field.setValue(0)
    assert not card.save.isEnabled()
    assert "at least one" in card.effect.text()
    card.discard.click()
    assert card.rule.retention == Retention(yearly=10)


def test_previewing_pinning_saving_and_deleting(service, plan, back_up, show, settle):
    names = [back_up(plan).run.backup_name for _ in range(4)]
    view = service.browse.view(plan, plan.destinations[0].repository_id)
    page = show(plan)
    card, panel = page.retention, page.retention.backups
    assert listed(page) == ["Newest complete backup", "Recent", "Recent", "Recent"]

    card.rule.kind.setCurrentText("Keep only the latest")
    card.rule.fields["last"].setValue(2)
    select(page, 3)
    panel.pin.click()
    settle()
    assert listed(page)[1:] == ["One of the last few", "To be removed", "Pinned"]
    assert card.effect.text() == "1 of 4 backups would be removed."
    assert "until 2 more backups" in card.survival.text()
    assert service.plans.get(plan.id).settings.retention == Retention(yearly=10)
    assert (panel.pin.text(), panel.delete.isEnabled()) == ("Unpin", False)

    card.save.click()
    settle()
    assert service.plans.get(plan.id).settings.retention == replace(LAST_ONE, last=2)
    card.remove_now.click()
    answer(page, "Cancel")
    settle()
    assert len(view.backups()) == 4

    select(page, 1)
    panel.delete.click()
    answer(page, "Delete")
    settle()
    assert [backup.name for backup in view.backups()] == [names[0], names[1], names[3]]
    assert len(listed(page)) == 3
    assert panel.note.text().startswith("Deleted 1 backup")


def test_a_plan_that_only_restores_offers_no_settings(service, plan, show):
    service.plans.update(plan.id, lambda plan: replace(plan, role=Role.RECOVERED))
    page = show(plan)
    assert not page.timing.isVisible()
    assert not page.retention.isVisible()


def test_every_control_has_a_name_and_the_page_fits_the_smallest_window(plan, show):
    page = show(plan)
    for widget in page.findChildren(QWidget):
        takes_keys = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and widget.isVisible()
        if takes_keys and not isinstance(widget, QLineEdit):
            assert widget.accessibleName() or (
                isinstance(widget, QAbstractButton) and widget.text()
            )
    assert page.retention.minimumSizeHint().width() <= 665

from PySide6.QtWidgets import QComboBox

from app.domain.schedule import Frequency
from tests.gui.test_destinations import choose


def test_a_destination_is_named_and_slowed_down(user, service, plan, webdav, tmp_path):
    service.destinations.add(plan.id, webdav.place(check_budget=5 * 10**9))
    user.launch()
    user.open_page("Destinations")
    user.read("this month")
    choose(user, tmp_path / "repository", "Name and schedule…")
    user.type("Name", "Shelf", enter=True)
    user.control("More for Shelf")

    choose(user, "127.0.0.1", "Name and schedule…")
    user.type("Name", "shelf")
    user.control("How often", QComboBox).setCurrentText("Every week")
    user.control("Day of the week", QComboBox).setCurrentText("Friday")
    assert user.nameless_controls() == []
    user.click("Save")
    user.read("Another of this plan’s destinations is named")
    user.type("Name", " <b>Away</b> & safe ", enter=True)
    user.read("Every Friday")
    assert "<b>Away</b> & safe" in user.words()
    schedule = service.plans.get(plan.id).destinations[1].schedule
    assert (schedule.frequency, schedule.weekday) == (Frequency.WEEKLY, 4)

    choose(user, "<b>Away</b> & safe", "Name and schedule…")
    assert user.control("Day of the week", QComboBox).currentText() == "Friday"
    user.control("How often", QComboBox).setCurrentText("As often as the plan")
    user.type("Name", "", enter=True)
    user.control("More for 127.0.0.1")
    assert not user.sees("Every Friday")

from PySide6.QtWidgets import QLineEdit

from app.domain.destination import PasswordStorage
from tests.support.monitor import CHECK
from tests.support.traces import holding


def test_a_heartbeat_is_set_tested_changed_and_removed(user, plan, monitor, home):
    window = user.launch()
    user.open_page("Schedule")
    user.click("Advanced")
    user.click("Set up heartbeat…")
    assert not user.nameless_controls()
    user.type("Ping URL", CHECK, enter=True)
    user.read("That is not a heartbeat’s address")
    user.type("Ping URL", f" {monitor.address} ")
    user.click("Send a test")
    user.read("The test arrived")
    user.click("Save")
    user.click("Use a file")
    user.read("from the next backup on")
    assert monitor.take() == ["log"]

    monitor.answer_with(404)
    user.open_page("Overview")
    user.click("Back up now")
    user.read("did not accept the heartbeat (HTTP 404)")
    assert monitor.take() == ["start", "success"]
    monitor.answer_with(200)
    user.click("Change heartbeat…")
    field = user.control("Ping URL", QLineEdit)
    user.wait(lambda: monitor.origin in field.placeholderText())
    user.type("Ping URL", monitor.address + "?new=1", enter=True)
    user.wait(lambda: user.front is window and not user.sees("did not accept"))

    user.open_page("Schedule")
    user.click("Change heartbeat…")
    user.click("Send a test")
    user.read("The test arrived")
    assert monitor.requests[0].query["new"] == ["1"]
    user.click("Remove…")
    user.click("Remove heartbeat")
    user.read("Set up heartbeat…")
    user.settle()
    assert holding([CHECK.encode()], home) == []


def test_an_imported_heartbeat_is_shown_and_approved(
    user, service, plan, monitor, source, tmp_path
):
    config = tmp_path / "laptop.yaml"
    config.write_text(
        f"source_directories: [{source}]\nrepositories: [{tmp_path / 'repository'}]\n"
        f"healthchecks: {monitor.address}"
    )
    service.plans.remove(plan.id)
    service.imports.take(service.imports.read(bytes(config)), PasswordStorage.FILE)
    user.launch()
    user.click("Review heartbeat…")
    assert user.control("Reports to", QLineEdit).text() == monitor.origin
    user.click("Approve")
    user.wait(lambda: not user.sees("until you approve it"))
    assert monitor.requests == []
    user.click("Back up now")
    user.wait(lambda: monitor.signals == ["start", "success"])

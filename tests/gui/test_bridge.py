import threading
import weakref

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication, QWidget
from shiboken6 import delete

from app.domain.errors import HaypileError, Reason
from tests.support.waiting import TIMEOUT
from ui.gui.bug_reports import BugReporter
from ui.gui.widgets.buttons import button
from ui.gui.widgets.dialog import ProblemDialog


def problem_dialogs():
    shown = (one for one in QApplication.topLevelWidgets() if one.isVisible())
    return [one for one in shown if isinstance(one, ProblemDialog)]


def test_work_runs_off_the_gui_thread_and_is_answered_on_it(user, bridge):
    threads = []
    bridge.call(
        bridge, threading.get_ident, lambda one: threads.extend([one, threading.get_ident()])
    )
    user.settle()
    assert threads[0] != threads[1] == threading.get_ident()


def test_an_owner_that_is_gone_gets_no_answer(user, bridge):
    owner, answers = QObject(), []
    bridge.call(owner, lambda: 1, answers.append)
    delete(owner)
    user.settle()
    assert answers == []


def test_only_the_latest_call_is_answered_and_those_between_never_run(user, bridge):
    ask, gate, ran, answers = bridge.latest(bridge), threading.Event(), [], []
    for number in range(5):
        ask(lambda n=number: gate.wait() and (ran.append(n) or n), answers.append)
    gate.set()
    user.settle()
    assert (ran, answers) == ([0, 4], [4])


def test_writes_keep_their_order_and_finish_before_closing(bridge):
    written = []
    for number in range(50):
        bridge.save(bridge, lambda n=number: written.append(n))
    bridge.close()
    assert written == list(range(50))


def test_a_failure_that_nobody_handles_calls_the_destination_by_its_name(user, bridge, plan):
    destination, owner = plan.destinations[0], QWidget()

    def refuse():
        raise HaypileError(Reason.PASSWORD_WRONG, destination.address)

    bridge.call(owner, refuse)
    bridge.latest(owner)(refuse)
    user.settle()
    said = [dialog.text.text() for dialog in problem_dialogs()]
    delete(owner)
    assert said == ["The password for “repository” is wrong."] * 2


def test_a_failure_that_nobody_handles_is_shown(user, bridge):
    def refuse():
        raise HaypileError(Reason.NAME_TAKEN, subject="<b>Home")

    owner = QWidget()
    bridge.call(owner, refuse)
    user.settle()
    (dialog,) = problem_dialogs()
    assert "“<b>Home”" in dialog.text.text()


def test_a_bug_in_the_background_is_logged_and_reported(user, bridge, caplog):
    problems = []
    bridge.call(bridge, lambda: 1 / 0, failed=problems.append)
    user.settle()
    assert [problem.reason for problem in problems] == [Reason.UNEXPECTED]
    assert "ZeroDivisionError" in caplog.text
    caplog.clear()


def test_a_bug_in_the_window_is_logged_and_shown_once(user, bridge, caplog):
    broken = button("Broken", lambda: 1 / 0)
    with BugReporter():
        broken.click()
        broken.click()
        user.wait(problem_dialogs)
    (dialog,) = problem_dialogs()
    assert "ZeroDivisionError" in dialog.problem.detail
    assert len(caplog.records) == 2
    caplog.clear()


def test_a_qt_object_in_a_cycle_is_destroyed_on_the_gui_thread(qtbot):
    timer, threads = QTimer(interval=1), []
    timer.itself = timer
    timer.start()
    weakref.finalize(timer, lambda: threads.append(threading.get_ident()))
    del timer
    kept = []  # Only objects that stay alive make a collection due.
    allocating = threading.Thread(target=lambda: kept.extend([] for _ in range(100_000)))
    allocating.start()
    allocating.join()
    qtbot.waitUntil(lambda: bool(threads), timeout=TIMEOUT * 1000)
    assert threads == [threading.get_ident()]

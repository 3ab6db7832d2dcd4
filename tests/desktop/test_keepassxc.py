"""The real KeePassXC, which by default wants the user's consent each time that an entry is read."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pytest

from app.desktop import keyring
from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.importing import DestinationHint
from app.domain.plan import Selection, Settings
from app.domain.run import BackupOptions, Outcome
from app.importers import their_passwords
from app.service import Service
from tests.support.files import contents
from tests.support.keepassxc import KeePassXC
from tests.support.plans import PlanDriver, refused
from tests.support.waiting import TIMEOUT, wait_for

pytestmark = pytest.mark.slow

SECRET = "pïle of {TITLE} 🌾"
ALLOW, DENY = "alt+f", "Escape"


@pytest.fixture
def keepassxc(desktop, session_bus, screen, monkeypatch):
    monkeypatch.delenv("BORG_PASSPHRASE")
    desktop.start_window_manager()
    made = KeePassXC(desktop)
    yield made
    made.stop()


@pytest.fixture
def create(service, source, tmp_path):
    def create(name="Home", storage=PasswordStorage.KEYRING):
        settings = Settings(name, Selection((bytes(source),)))
        return service.plans.create(settings, [bytes(tmp_path / name)], SECRET, storage)

    return create


@pytest.fixture
def start_tray(clock):
    """A Haypile that may open dialogs, and remembers nothing but what was stored."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Service(clock=clock)))


def one_round(service):
    service.scheduler.start()
    service.scheduler.stop()
    wait_for(lambda: not service.jobs.active())


def results(service, plan):
    runs = (run for run in service.history.runs(plan.id) if run.kind == "backup")
    return [run.problem.reason if run.problem else run.outcome for run in runs]


def test_unattended_work_says_what_to_allow_and_then_runs(
    keepassxc, create, start_tray, clock, haypile, source, tmp_path
):
    (source / "letter").write_text("Dear hay")
    keepassxc.start()
    clock.now = datetime.now(UTC)
    plan, other = create(), create("Other", PasswordStorage.FILE)
    haypile("status")
    assert "Confirm when passwords are retrieved by clients" in haypile("run-due", code=2).err
    tray = start_tray()
    assert results(tray, other) == [Outcome.SUCCEEDED]
    for _day in range(2):
        clock.advance(days=1)
        one_round(tray)
    assert results(tray, plan) == [Reason.KEYRING_REFUSED]
    assert not keepassxc.dialogs()

    wait_for(lambda: "Haypile" in keepassxc.saved())
    keepassxc.start(confirms=False)
    one_round(tray)
    assert results(tray, plan)[0] is Outcome.SUCCEEDED
    PlanDriver.of(tray, plan).restore(to=tmp_path / "restored")
    assert contents(tmp_path / "restored/source") == contents(source)

    name = plan.destinations[0].repository_id
    assert keyring.load(name, may_prompt=False) == SECRET
    keyring.delete(name)
    assert keyring.load(name, may_prompt=False) is None
    assert not keepassxc.dialogs()


def test_consent_lasts_until_haypile_quits_or_the_database_is_locked(keepassxc, create, start_tray):
    def scheduled(service):
        return service.backups.start(plan, BackupOptions(scheduled=True))[0].wait(TIMEOUT).run

    keepassxc.start()
    plan, tray = create(), start_tray()
    (job,) = tray.backups.start(plan)
    keepassxc.answer(DENY)
    assert job.wait(TIMEOUT).run.problem.reason is Reason.KEYRING_REFUSED
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(tray.passwords.ask_keyring, plan.destinations[0])
        keepassxc.answer(ALLOW)
        assert asking.result()
    assert scheduled(tray).outcome is Outcome.SUCCEEDED
    assert scheduled(start_tray()).problem.reason is Reason.KEYRING_REFUSED

    keepassxc.lock()
    assert scheduled(tray).problem.reason is Reason.KEYRING_LOCKED
    assert not keepassxc.dialogs()


def test_an_import_asks_only_with_the_user_there_and_no_dialog_waits_for_ever(
    keepassxc, monkeypatch
):
    keepassxc.start()
    keyring.save("theirs", SECRET, may_prompt=False)
    hint = DestinationHint("", True, keyring=(("username", "theirs"),))
    assert their_passwords.fetch(hint, (), may_prompt=False) is None
    assert not keepassxc.dialogs()
    with ThreadPoolExecutor() as pool:
        fetching = pool.submit(their_passwords.fetch, hint, (), may_prompt=True)
        keepassxc.answer(ALLOW)
        assert fetching.result() == SECRET

    monkeypatch.setattr(keyring, "_SECONDS_FOR_A_DIALOG", 0.5)
    with refused(Reason.KEYRING_SILENT):
        keyring.load("theirs", may_prompt=True)
    keepassxc.answer(DENY)

    keepassxc.lock()
    assert their_passwords.fetch(hint, (), may_prompt=False) is None
    assert not keepassxc.dialogs()


def test_the_password_can_be_changed_and_moved_to_a_file(keepassxc, create, start_tray):
    def agreeing(work):
        with ThreadPoolExecutor() as pool:
            working = pool.submit(work)
            while wait_for(lambda: working.done() or keepassxc.dialogs()) is not True:
                keepassxc.answer("Return")
            return working.result()

    keepassxc.start()
    plan, tray = create(), start_tray()
    destination = plan.destinations[0]
    (change,) = agreeing(lambda: [job.wait() for job in tray.keys.change_password(plan, "new")])
    assert not change.problem
    agreeing(
        lambda: start_tray().passwords.supply(
            plan.id, destination.repository_id, None, PasswordStorage.FILE
        )
    )
    assert not keyring.has(destination.repository_id)
    assert not keyring.has(f"{destination.repository_id}.next")
    (job,) = start_tray().backups.start(plan, BackupOptions(scheduled=True))
    assert job.wait(TIMEOUT).run.outcome is Outcome.SUCCEEDED

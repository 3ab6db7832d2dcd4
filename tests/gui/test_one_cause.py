"""With two destinations, the overview is true of both, and one cause is told once."""

import os
from contextlib import closing

import pytest
import secretstorage

from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.plan import Selection, Settings
from app.domain.run import Outcome
from app.service import Service
from tests.gui.user import User
from tests.support import PASSWORD
from tests.support.desktop import ask_x
from tests.support.waiting import wait_for
from ui.gui.bridge import Bridge
from ui.gui.dialogs.password import PasswordDialog
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banner
from ui.gui.widgets.layout import ScrollingColumn


@pytest.fixture
def create(service, source, tmp_path, monkeypatch):
    monkeypatch.delenv("BORG_PASSPHRASE")
    settings = Settings("Home", Selection((bytes(source),)))
    folders = [os.fsencode(tmp_path / name) for name in ("Stick", "Spare")]
    return lambda storage: service.plans.create(settings, folders, PASSWORD, storage)


@pytest.fixture
def restarted(bridge):
    """At a Haypile that remembers nothing but what was stored, and may open dialogs."""
    with closing(Service()) as service, closing(Bridge(service)) as own_bridge:
        yield User(own_bridge)


def banners(user):
    return [each.label.text() for each in user.visible(Banner, user.window)]


def test_one_password_is_asked_for_once(create, restarted):
    create(PasswordStorage.NOWHERE)
    user = restarted
    user.launch()
    user.click("Back up now")
    user.wait(lambda: "Haypile needs the password for “Stick” and “Spare”." in banners(user))
    user.settle()
    assert len(user.visible(PasswordDialog, user.window)) == 1
    user.type("Password", PASSWORD, enter=True)
    user.wait(lambda: user.page.status.headline.text() == "Your files are backed up")
    assert not any("password" in text for text in banners(user))


def test_a_locked_keyring_makes_one_prompt_and_one_banner_and_both_go(desktop, create, restarted):
    def prompts():
        return ask_x("xdotool", "search", "--onlyvisible", "--class", "gcr-prompter").split()

    def answer(*keys):
        ask_x("xdotool", "windowactivate", "--sync", wait_for(prompts)[0], *keys)

    user = restarted
    desktop.start_bus("SESSION")
    desktop.start_screen()
    desktop.start_window_manager()
    desktop.start_keyring()
    prompter = ("env", "GCR_PERSIST=1", "/usr/libexec/gcr-prompter")
    desktop.serve("SESSION", "org.gnome.keyring.SystemPrompter", *prompter)
    plan, service = create(PasswordStorage.KEYRING), user.bridge.service
    with closing(secretstorage.dbus_init()) as bus:
        secretstorage.get_default_collection(bus).lock()
    jobs = service.backups.start(plan)
    answer("key", "Escape")
    assert [job.wait(60).run.problem.reason for job in jobs] == [Reason.KEYRING_LOCKED] * 2
    wait_for(lambda: not prompts())

    user.launch()
    user.read("The keyring is locked")
    assert sum("keyring" in text for text in banners(user)) == 1
    user.click("Unlock keyring")
    answer("key", *"login", "Return")
    user.wait(lambda: user.page.status.headline.text() == "Your files are backed up")
    assert [run.outcome for run in service.history.runs(plan.id)[:2]] == [Outcome.SUCCEEDED] * 2
    assert not any("keyring" in text for text in banners(user))


def test_a_banner_goes_when_the_password_is_given_elsewhere(create, restarted):
    plan, service = create(PasswordStorage.NOWHERE), restarted.bridge.service
    for job in service.backups.start(plan):
        job.wait()
    restarted.launch()
    restarted.read("needs the password")
    first = plan.destinations[0].repository_id
    service.passwords.supply_wherever_lacking(plan.id, first, PASSWORD, PasswordStorage.NOWHERE)
    restarted.read("The last backup to Stick and Spare did not finish")
    assert not restarted.sees("needs the password")


def test_a_password_is_called_wrong_only_until_the_right_one_is_given(
    create, restarted, monkeypatch
):
    plan, service = create(PasswordStorage.FILE), restarted.bridge.service
    first = plan.destinations[0].repository_id

    def back_up_with_a_typo():
        with monkeypatch.context() as patch, closing(Service()) as other:
            patch.setenv("BORG_PASSPHRASE", "a typo")
            other.backups.start(plan, repository_id=first)[0].wait()

    back_up_with_a_typo()
    restarted.launch()
    restarted.read("The password for “Stick” is wrong.")
    service.passwords.supply(plan.id, first, PASSWORD, PasswordStorage.FILE)
    restarted.wait(lambda: not restarted.sees("is wrong"))
    with closing(Service()) as other:
        assert other.status.of(plan.id).destinations[0].problem is None

    back_up_with_a_typo()
    assert service.status.of(plan.id).destinations[0].problem.reason is Reason.PASSWORD_WRONG


@pytest.mark.parametrize("width", [460, 660, 1200])
def test_a_banner_with_many_buttons_fits_its_page(user, width):
    page, banner = ScrollingColumn(), Banner()
    page.body.addWidget(banner)
    names = ("Details", "Take over…", "Choose another folder…")
    text = "Another computer now backs up to “cloud.example.com”, and only one may."
    banner.say(text, Tone.BAD, [(name, print) for name in names])
    page.resize(1400, 400)
    page.show()
    page.resize(width, 400)
    user.wait(lambda: banner.width() == page.viewport().width() == width - 2 * page.frameWidth())
    user.wait(lambda: banner.label.width() > 250)

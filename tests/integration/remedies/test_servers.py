"""Addresses that are refused, and each way in which a server does not serve."""

import re

import pytest

from app.domain.errors import Reason
from tests.integration.remedies.hardware import failing_disk
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support.file_systems import run
from tests.support.privileges import needs_root
from tests.support.relay import Relay
from tests.support.sshd import HOST, make_key


def fingerprint_of(sshd):
    """As the host would publish it."""
    return run("ssh-keygen", "-lf", sshd.host_key).split()[1]


@pytest.fixture
def plan_on_server(scenario, sshd):
    scenario.add(place=sshd.address())


@follows(
    Reason.ADDRESS_INVALID,
    Reason.ADDRESS_PORT,
    Reason.REMOTE_BORG_INVALID,
    Reason.UPLOAD_LIMIT_INVALID,
    Reason.REMOTE_BORG_FAILED,
)
def test_a_server_is_typed_until_it_is_right(scenario, sshd):
    login = f"{sshd.user}@{HOST}:{sshd.port}"
    scenario.meet(Reason.ADDRESS_INVALID, *scenario.adding(f"ftp://{login}/backups"))
    asked = scenario.meet(Reason.ADDRESS_PORT, *scenario.adding(f"{login}/./backups"))
    (meant,) = (word.rstrip("?") for word in asked.err.split() if word.startswith("ssh://"))
    adding = scenario.adding(meant)
    scenario.meet(Reason.UPLOAD_LIMIT_INVALID, *adding, "--upload-limit=500")
    adding += ("--upload-limit=500MB",)
    scenario.meet(Reason.REMOTE_BORG_INVALID, *adding, "--remote-borg=borg serve")
    scenario.meet(Reason.REMOTE_BORG_FAILED, *adding, "--remote-borg=borg12")
    scenario.run(*adding, "--remote-borg=borg-1.2")
    scenario.back_up_and_compare()


@follows(Reason.HOST_KEY_UNKNOWN, Reason.SIGN_IN_REFUSED, Reason.SERVER_PATH_REFUSED)
def test_a_first_connection_is_made_step_by_step(scenario, sshd, home):
    address = sshd.address()
    sshd.introduce(home, key=False, known=False)
    scenario.meet(Reason.HOST_KEY_UNKNOWN, *scenario.adding(address))
    trusting = ("server", "test", address, "--fingerprint", fingerprint_of(sshd))
    scenario.meet(Reason.SIGN_IN_REFUSED, *trusting)
    made = scenario.run("server", "key", address)
    sshd.authorized_keys.write_text(made.out)
    key = re.search(r"--ssh-key ~?[\w./-]+", made.err)[0].split()
    scenario.meet(Reason.SERVER_PATH_REFUSED, *scenario.adding(sshd.address("elsewhere")), *key)
    scenario.add(*key, place=address)
    scenario.back_up_and_compare()


@follows(Reason.SSH_KEY_UNUSABLE)
def test_a_key_that_others_may_read_is_made_private(scenario, sshd):
    sshd.key.chmod(0o644)
    adding = (*scenario.adding(sshd.address()), "--ssh-key", sshd.key)
    scenario.meet(Reason.SSH_KEY_UNUSABLE, *adding)
    sshd.key.chmod(0o600)
    scenario.run(*adding)
    scenario.back_up_and_compare()


@follows(Reason.SSH_MISSING, Reason.SSH_MISCONFIGURED)
@pytest.mark.usefixtures("plan_on_server")
def test_ssh_is_installed_and_its_settings_are_mended(scenario, sshd, home, uninstalled):
    sshd.introduce(home, settings="UseKeychain yes")
    with uninstalled("ssh"):
        scenario.meet(Reason.SSH_MISSING, "backup", PLAN)
    scenario.meet(Reason.SSH_MISCONFIGURED, "backup", PLAN)
    sshd.introduce(home)
    scenario.back_up_and_compare()


@follows(Reason.HOST_KEY_CHANGED)
@pytest.mark.usefixtures("plan_on_server")
def test_a_reinstalled_server_is_trusted_again(scenario, sshd):
    sshd.stop()
    sshd.host_key.unlink()
    make_key(sshd.host_key)
    sshd.start()
    told = scenario.meet(Reason.HOST_KEY_CHANGED, "backup", PLAN)
    assert fingerprint_of(sshd) in told.err
    scenario.run("server", "test", sshd.address(), "--fingerprint", fingerprint_of(sshd))
    scenario.back_up_and_compare()


@follows(Reason.SERVER_TALKS)
@pytest.mark.usefixtures("plan_on_server")
def test_a_greeting_is_taken_out_of_the_start_up_file(scenario, sshd):
    (sshd.programs / "borg").rename(sshd.programs / "quiet-borg")
    sshd.add_program("borg", '. ./.profile; exec quiet-borg "$@"')
    (sshd.home / ".profile").write_text("echo Welcome")
    scenario.meet(Reason.SERVER_TALKS, "backup", PLAN)
    (sshd.home / ".profile").write_text("")
    scenario.back_up_and_compare()


@follows(Reason.SERVER_LACKS_BACKUPS)
@pytest.mark.usefixtures("plan_on_server")
def test_moved_backups_are_given_their_new_address(scenario, sshd):
    scenario.run("backup", PLAN)
    (sshd.home / "repository").rename(sshd.home / "moved")
    scenario.meet(Reason.SERVER_LACKS_BACKUPS, "backup", PLAN)
    scenario.run("set", PLAN, "--moved", sshd.address(), sshd.address("moved"))
    scenario.back_up_and_compare()


@needs_root
@follows(Reason.SERVER_FAILING)
@pytest.mark.usefixtures("mounts", "plan_on_server")
def test_backups_go_on_when_the_servers_disk_works_again(scenario, sshd):
    with failing_disk(sshd.home / "repository", scenario.scratch):
        scenario.meet(Reason.SERVER_FAILING, "backup", PLAN)
    scenario.back_up_and_compare()


@follows(Reason.CONNECTION_LOST)
def test_a_check_is_tried_again_after_a_lost_connection(scenario, sshd):
    """A backup or a restore would connect again by itself."""
    with Relay(sshd.port) as relay:
        scenario.add(place=sshd.server(port=relay.port).url)
        scenario.run("backup", PLAN)
        halfway = relay.moved["down"] + (scenario.source / "photo.jpg").stat().st_size // 2
        relay.fail_when(lambda: relay.moved["down"] > halfway)
        scenario.meet(Reason.CONNECTION_LOST, "verify", PLAN, "--full")
        scenario.run("verify", PLAN, "--full")
        scenario.restore_and_compare()

"""The test of a connection names the step that failed, and keys are used as chosen."""

import os
import pwd
import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from app.desktop.folders import Folders
from app.domain.connection import ConnectionStep as Step
from app.domain.errors import Reason
from app.domain.run import Outcome
from app.jobs.process import EngineProcess
from app.jobs.tasks import RepoSpec, ReserveRepository
from app.locations import ssh
from tests.support.plans import refused
from tests.support.sshd import make_key, public_key
from tests.support.waiting import wait_for


@pytest.fixture
def failure(service):
    def failure(server):
        report = service.servers.test(server)
        return report.failed, report.problem and report.problem.reason

    return failure


def fingerprint_of(key):
    return subprocess.check_output(["ssh-keygen", "-lf", key], text=True).split()[1]


def test_each_step_fails_by_name(service, sshd, home, failure, monkeypatch, tmp_path):
    server = sshd.server()
    sshd.introduce(home, key=False, known=False)
    (home / ".ssh/known_hosts").write_text("# no line break")
    new = service.servers.test(server)
    assert (new.failed, new.problem.reason) == (Step.IDENTIFY, Reason.HOST_KEY_UNKNOWN)
    assert new.host_key.fingerprint == new.problem.subject == fingerprint_of(sshd.host_key)
    service.servers.trust(server, new.host_key)
    assert failure(server) == (Step.SIGN_IN, Reason.SIGN_IN_REFUSED)

    server = replace(server, key_file=os.fsencode(sshd.key))
    assert failure(replace(server, remote_borg="none")) == (
        Step.START_BORG,
        Reason.REMOTE_BORG_FAILED,
    )
    sshd.add_program("greeting", 'echo Welcome; exec borg "$@"')
    assert failure(replace(server, remote_borg="greeting")) == (
        Step.START_BORG,
        Reason.SERVER_TALKS,
    )
    sshd.authorized_keys.write_text(service.servers.client_key(server).line)
    assert failure(replace(server, path="/./other")) == (Step.OPEN, Reason.SERVER_PATH_REFUSED)
    assert service.servers.test(server).inspection.repository_id is None
    assert not (sshd.home / "repository").exists()
    assert failure(replace(server, key_file=os.fsencode(home / ".ssh/config")))[1] is (
        Reason.SSH_KEY_UNUSABLE
    )

    sshd.stop()
    assert failure(server) == (Step.REACH, Reason.SERVER_UNREACHABLE)
    sshd.host_key.unlink()
    make_key(sshd.host_key)
    sshd.start()
    changed = service.servers.test(server)
    assert (changed.failed, changed.problem.reason) == (Step.IDENTIFY, Reason.HOST_KEY_CHANGED)
    assert changed.host_key.fingerprint == fingerprint_of(sshd.host_key)
    assert "Accepted" not in (sshd.folder / "log").read_text()
    service.servers.trust(server, changed.host_key)
    assert failure(server) == (None, None)

    sshd.introduce(home, settings="NoSuchOption yes")
    assert failure(server) == (Step.REACH, Reason.SSH_MISCONFIGURED)
    monkeypatch.setenv("PATH", str(tmp_path / "no-programs"))
    assert failure(sshd.server()) == (Step.REACH, Reason.SSH_MISSING)


@pytest.fixture
def agent(desktop, monkeypatch):
    """Call it to add a key."""
    socket, ask = desktop.folder / "agent", desktop.folder / "askpass"
    ask.write_text("#!/bin/sh\necho secret\n")
    ask.chmod(0o755)
    monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
    desktop.start("ssh-agent", "-D", "-a", socket)
    wait_for(socket.exists)
    typing = os.environ | {"SSH_ASKPASS": str(ask), "SSH_ASKPASS_REQUIRE": "force"}
    return lambda key: subprocess.run(["ssh-add", "-q", key], check=True, env=typing)


@pytest.mark.parametrize("kind", ["plain", "passphrase", "only in the configured agent"])
def test_the_chosen_key_is_used_though_a_configured_one_is_ahead_in_the_agent(
    sshd, home, agent, failure, plan_on, back_up, restore, tmp_path, monkeypatch, kind
):
    chosen = tmp_path / "a %h key"
    public = make_key(chosen, "" if kind == "plain" else "secret")
    fingerprint, server = fingerprint_of(chosen), sshd.server(key_file=os.fsencode(chosen))
    agent(sshd.key)
    agent(chosen)
    if kind == "passphrase":
        Path(f"{chosen}.pub").unlink()
    elif kind != "plain":
        chosen.unlink()
        sshd.introduce(home, settings=f"IdentityAgent {os.environ['SSH_AUTH_SOCK']}")
        monkeypatch.delenv("SSH_AUTH_SOCK")
    assert failure(server) == (Step.SIGN_IN, Reason.SIGN_IN_REFUSED)
    sshd.authorized_keys.write_text(sshd.authorized_keys.read_text() + public)
    log = sshd.folder / "log"
    before = len(log.read_text())

    plan = plan_on(server)
    assert back_up(plan).run.outcome is Outcome.SUCCEEDED
    assert restore(plan, tmp_path / "restored").run.outcome is Outcome.SUCCEEDED
    lines = log.read_text()[before:].splitlines()
    assert {line.split()[-1] for line in lines if "Accepted" in line} == {fingerprint}


@pytest.mark.parametrize("path", ["/./my files", "/~/my files", "/."])
def test_our_line_allows_our_subfolder_and_nothing_else(
    service, sshd, failure, plan_on, back_up, path
):
    (sshd.home / "my files").mkdir()
    (sshd.home / "my files/letter").touch()
    server = replace(sshd.server(), path=path)
    key = service.servers.client_key(server)
    server = replace(server, key_file=key.file)
    sshd.authorized_keys.write_text(key.line)
    assert failure(server) == (None, None)
    plan = plan_on(server)
    assert plan.destinations[0].location == server.subfolder()
    assert back_up(plan).run.outcome is Outcome.SUCCEEDED
    assert failure(replace(server, path=f"{path}/other")) == (Step.OPEN, Reason.SERVER_PATH_REFUSED)


def test_a_line_for_one_folder_alone_is_named_as_the_cause(service, sshd, plan_on, back_up):
    def allow(folder):
        command = f"borg serve --restrict-to-repository {folder}"
        sshd.authorized_keys.write_text(f'command="{command}" {public_key(sshd.key)}')

    (sshd.home / "files").mkdir()
    (sshd.home / "files/letter").touch()
    server = sshd.server("files")
    allow("files")
    with refused(Reason.SERVER_PATH_REFUSED) as caught:
        plan_on(server)
    assert caught.value.problem.path == server.subfolder().address
    allow("files/Haypile")
    plan = plan_on(server.subfolder())
    assert back_up(plan).run.outcome is Outcome.SUCCEEDED
    assert service.servers.test(server).inspection.location == server.subfolder()


def test_the_line_runs_the_borg_and_names_the_home_that_the_plan_will(service, sshd, monkeypatch):
    monkeypatch.setenv("BORG_REMOTE_PATH", "borg-1.2")
    line = service.servers.client_key(replace(sshd.server(), path="/~jo.doe/backups")).line
    assert line.startswith('command="borg-1.2 serve --restrict-to-repository ~jo.doe/backups ')


@pytest.mark.parametrize("setting", ["", "UpdateHostKeys no"])
def test_a_new_host_key_is_learnt_as_plain_ssh_does(sshd, home, failure, tmp_path, setting):
    sshd.introduce(home, settings=setting)
    new = tmp_path / "new-host-key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", new], check=True)
    sshd.stop()
    sshd.start(f"HostKey {new}")
    assert failure(sshd.server()) == (None, None)
    sshd.stop()
    sshd.host_key = new
    sshd.start()
    assert failure(sshd.server())[0] is (Step.IDENTIFY if setting else None)


def test_in_the_accounts_own_home_the_known_hosts_are_left_to_ssh(sshd, home, monkeypatch):
    monkeypatch.setattr(pwd, "getpwuid", lambda _: SimpleNamespace(pw_dir=str(home)))
    ours = ssh.settings(ssh.program(sshd.server(), Folders.from_environment()), sshd.server())
    plain = ssh.settings(["ssh", "-F", "none"], sshd.server())
    assert ours["updatehostkeys"] == plain["updatehostkeys"] == "true"
    assert ours["userknownhostsfile"] == plain["userknownhostsfile"]


def test_a_set_up_that_was_killed_before_its_password_was_kept_resumes(sshd, plan_on, back_up):
    server = sshd.server("deep/repository")
    repo = RepoSpec(server, "", True, Folders.from_environment(), "lost")
    claimed = EngineProcess(ReserveRepository(repo)).run()

    plan = plan_on(server)

    assert plan.destinations[0].repository_id == claimed.repository_id
    assert back_up(plan).run.outcome is Outcome.SUCCEEDED

"""The test of a connection names the step that failed, and keys are used as chosen."""

import os
import subprocess
from dataclasses import replace

import pytest

from app.desktop.folders import Folders
from app.domain.connection import ConnectionStep as Step
from app.domain.errors import Reason
from app.domain.run import Outcome
from app.jobs.process import EngineProcess
from app.jobs.tasks import RepoSpec, ReserveRepository
from tests.support.sshd import make_key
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


def test_the_chosen_key_is_used_while_the_agent_holds_others(sshd, failure, tmp_path, monkeypatch):
    chosen, socket = tmp_path / "a %h key", tmp_path / "agent"
    public = make_key(chosen)
    server = sshd.server(key_file=os.fsencode(chosen))
    monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            wait_for(socket.exists)
            subprocess.run(["ssh-add", "-q", sshd.key], check=True)
            assert failure(server) == (Step.SIGN_IN, Reason.SIGN_IN_REFUSED)
            sshd.authorized_keys.write_text(sshd.authorized_keys.read_text() + public)
            assert failure(server) == (None, None)
        finally:
            agent.terminate()
    accepted = [
        line for line in (sshd.folder / "log").read_text().splitlines() if "Accepted" in line
    ]
    assert accepted[-1].endswith(fingerprint_of(chosen))


def test_a_set_up_that_was_killed_before_its_password_was_kept_resumes(sshd, plan_on, back_up):
    server = sshd.server("deep/repository")
    repo = RepoSpec(server, "", True, Folders.from_environment(), "lost")
    claimed = EngineProcess(ReserveRepository(repo)).run()

    plan = plan_on(server)

    assert plan.destinations[0].repository_id == claimed.repository_id
    assert back_up(plan).run.outcome is Outcome.SUCCEEDED

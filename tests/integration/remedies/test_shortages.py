"""This computer lacks something, or something hangs. Each limit is the kernel's own."""

import os
import shutil
import subprocess
import sys
import threading

import pytest

from app.domain.errors import Reason, ignoring
from app.domain.events import JobKind
from app.domain.run import NoteKind
from app.jobs import queue
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN, PROGRAM
from tests.support import limits as limits_module
from tests.support import stock
from tests.support.file_systems import small_disk
from tests.support.files import noise, write
from tests.support.plans import PlanDriver, refused
from tests.support.privileges import needs_root
from tests.support.settings_files import open_vorta_database, vorta_profile
from tests.support.told import reasons_in
from tests.support.waiting import TIMEOUT, wait_for


def try_limits(scenario, command, limits, *reasons):
    """Raises the limit until a restore works. Until then, only these reasons may be given."""
    told = set()
    for number, limit in enumerate(limits):
        target = scenario.scratch / f"limited-{number}"
        done = subprocess.run(
            [*command(limit), PROGRAM, "restore", PLAN, "--to", target],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert "amaged" not in done.stderr
        told |= reasons_in(done.stderr)
        assert told <= set(reasons), done.stderr
        if not done.returncode:
            assert reasons[0] in told
            scenario.met.add(reasons[0])
            scenario.compare(target / "source")
            return
    raise AssertionError("no limit was enough")


@follows(Reason.OUT_OF_DESCRIPTORS)
@pytest.mark.slow
def test_too_few_descriptors(scenario):
    scenario.add("--threads=1")
    stock.borg(scenario.drive, "config", "::", "max_segment_size", "1K")
    write(scenario.source, {f"many/{n}": noise(2000, n) for n in range(40)})
    scenario.run("backup", PLAN)
    limits = (8, 11, 14, 17, 20, 24)
    try_limits(scenario, lambda n: ("prlimit", f"--nofile={n}"), limits, Reason.OUT_OF_DESCRIPTORS)


@follows(Reason.OUT_OF_MEMORY)
@pytest.mark.slow
@pytest.mark.usefixtures("docs")
def test_too_little_memory(scenario):
    limits = [size << 20 for size in (50, 70, 100, 150, 250, 500, 2000)]
    reasons = Reason.OUT_OF_MEMORY, Reason.OUT_OF_PROCESSES, Reason.ENGINE_DIED
    try_limits(scenario, lambda size: ("prlimit", f"--as={size}"), limits, *reasons)


@needs_root
@follows(Reason.OUT_OF_PROCESSES)
@pytest.mark.slow
@pytest.mark.usefixtures("docs")
def test_too_few_processes(scenario):
    def command(count):
        return sys.executable, limits_module.__file__, str(count)

    try_limits(scenario, command, (1, 2, 3, 4, 5, 7, 50), Reason.OUT_OF_PROCESSES)


@follows(Reason.SYSTEM_ERROR)
@pytest.mark.usefixtures("docs")
def test_an_unusual_error_does_not_blame_the_cable(scenario, as_process):
    write(scenario.source, {"film": noise(9_000_000)})
    limited = as_process("prlimit", "--fsize=5000000", PROGRAM)
    said = scenario.meet(Reason.SYSTEM_ERROR, "backup", PLAN, run=limited)
    assert "File too large" in said.err
    scenario.back_up_and_compare()


@needs_root
def test_a_full_temporary_folder_stops_neither_indexing_nor_a_server(
    scenario, sshd, mounts, as_process, home, tmp_path
):
    scenario.add(place=sshd.address())
    write(scenario.source, {f"{n // 100}/{os.urandom(100).hex()}": b"" for n in range(1000)})
    scenario.run("backup", PLAN)
    shutil.rmtree(home / ".cache")
    limited = as_process(PROGRAM, TMPDIR=str(mounts(small_disk(tmp_path / "small", "16k"))))
    scenario.restore_and_compare(run=limited)
    scenario.back_up_and_compare(run=limited)


@needs_root
@follows(Reason.TEMPORARY_FOLDER_FULL)
def test_a_small_temporary_folder_is_named(scenario, mounts, as_process, tmp_path):
    stock.borg(scenario.drive, "init", "--encryption=repokey")
    profile = vorta_profile(scenario.source, str(scenario.drive), name=PLAN)
    open_vorta_database(vorta := tmp_path / "settings.db", profile).close()
    small = mounts(small_disk(tmp_path / "small", "8k"))
    importing = ("import", vorta, "--password-in=nowhere")
    said = scenario.meet(
        Reason.TEMPORARY_FOLDER_FULL, *importing, run=as_process(PROGRAM, TMPDIR=str(small))
    )
    assert str(small) in said.err
    scenario.run(*importing)
    scenario.back_up_and_compare()


@needs_root
@pytest.mark.usefixtures("docs")
def test_a_name_that_exfat_refuses_is_named_as_that(scenario, disk, tmp_path):
    write(scenario.source, {"why?.txt": b"because", "a:b/inside": b"too"})
    scenario.run("backup", PLAN)
    stick = disk(tmp_path / "stick", "exfat").folder
    (ended,) = scenario.run("restore", PLAN, "--to", stick, "--json", code=1).json
    refusals = [note["path"] for note in ended["notes"] if note["kind"] == NoteKind.NAME_REFUSED]
    assert sorted(refusals) == [f"{stick}/source/a:b", f"{stick}/source/why?.txt"]
    assert (stick / "source/letters/dear.txt").exists()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(queue, "SECONDS_TO_STOP", 0.2)
    monkeypatch.setattr(queue, "SECONDS_TO_DIE", 0.2)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("work", ["backup", "restore", "check", "prune"])
def test_one_stop_ends_work_on_a_server_that_hangs(scenario, sshd, service, tmp_path, work):
    scenario.add(place=sshd.address())
    scenario.back_up_and_compare()
    scenario.run("set", PLAN, "--keep-last=1")
    driver = PlanDriver.of(service, service.plans.named(PLAN))
    request = driver.request(to=tmp_path / "x")
    borg, asked = (sshd.programs / "borg").read_text(), tmp_path / "asked"
    sshd.add_program("borg", f"touch {asked}; exec cat 3>&1 >/dev/null")
    job = {
        "backup": driver.start_backup,
        "restore": lambda: service.restores.start(driver.plan, driver.id, request),
        "check": lambda: service.checks.start(driver.plan)[0],
        "prune": lambda: service.pruning.start(driver.plan)[0],
    }[work]()
    wait_for(asked.exists)
    job.stop()
    with ignoring(Reason.STOPPED):
        job.wait(TIMEOUT)  # Less than the ten minutes after which a silent server is given up.
    (sshd.programs / "borg").write_text(borg)
    scenario.back_up_and_compare()


@pytest.mark.usefixtures("impatient")
def test_one_stop_ends_a_job_that_hangs_in_the_kernel(service, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    began = threading.Event()
    job = service.jobs.submit(JobKind.OTHER, "", "", lambda _: (began.set(), pipe.read_text()))
    began.wait(TIMEOUT)
    job.stop()
    with refused(Reason.STOPPED):
        job.wait(TIMEOUT)
    pipe.write_text("wake up")


@needs_root
@pytest.mark.usefixtures("docs")
def test_a_user_without_a_name_backs_up(scenario, as_process, monkeypatch):
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    scenario.back_up_and_compare(
        run=as_process(sys.executable, limits_module.__file__, "99", PROGRAM)
    )

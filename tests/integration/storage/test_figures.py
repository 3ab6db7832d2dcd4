"""The sizes that Storage shows, against what a destination really gains and loses."""

import os
import shutil
from functools import partial

import pytest

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from app.service import Service
from tests.support.cloud_plans import CloudDriver
from tests.support.files import noise, write
from tests.support.full_drive import KEEP_ALL, MB, measured
from tests.support.plans import PlanDriver
from tests.support.waiting import TIMEOUT


def taken(folder):
    """By segments and their parity."""
    files = (p for p in folder.rglob("*") if p.is_file() and p.parent != folder)
    return sum(path.stat().st_size for path in files)


def remove(driver, names, folder):
    """Returns the bytes that came free."""
    before = taken(folder)
    pruning = driver.service.pruning
    work = partial(pruning.delete_chosen, names=names, needs_room=True)
    job = pruning.submit(driver.plan, driver.plan.at(driver.id), work)
    assert not job.wait(TIMEOUT).run.problem
    for parity in driver.service.parity.under_way():
        parity.wait(TIMEOUT)
    return before - taken(folder)


def test_sharing_compression_links_and_other_archives_are_accounted_for(service, source, tmp_path):
    driver = PlanDriver(service, tmp_path / "backups").create(source, retention=KEEP_ALL)
    gone = {
        "in two backups": noise(2 * MB, 1),
        "a copy of that": noise(2 * MB, 1),
        "moved": noise(MB, 2),
        "in a foreign archive": noise(3 * MB, 3),
        "linked": noise(MB // 2, 4),
        "zeros": bytes(5 * MB),
    }
    write(source, gone | {f"small/{n}": noise(100, n) for n in range(2000)})
    os.link(source / "linked", source / "link")
    driver.borg("create", "::foreign", source / "in a foreign archive")
    driver.back_up()
    write(source, {"only in the second": noise(MB // 4, 5)})
    driver.back_up()
    (source / "moved").rename(source / "moved here")
    for name in {*gone, "link", "only in the second"} - {"moved"}:
        (source / name).unlink()
    write(source, {f"small/{n}": noise(100, 5000 + n) for n in range(0, 2000, 10)})
    driver.back_up()
    first, second, _ = driver.names()
    remove(driver, [], driver.repository)

    report = measured(driver)
    alone, parts = report.alone(), report.parts()
    assert alone[first] < 0.1 * MB < MB // 4 < alone[second] < 0.4 * MB
    assert 3 * MB < parts.other_backups < 3.01 * MB
    assert MB < parts.newest < 1.6 * MB
    assert parts.newest + parts.older + parts.other_backups == taken(driver.repository)
    promised = report.frees([first, second])
    assert promised > 2.75 * MB
    assert remove(driver, [first, second], driver.repository) == pytest.approx(promised, abs=2000)
    driver.assert_restores()


@pytest.mark.parametrize("kind", ["parity", "server", "cloud"])
def test_every_kind_of_destination_frees_what_was_promised(
    service, source, tmp_path, request, kind
):
    if kind == "cloud":
        driver = CloudDriver(service, request.getfixturevalue("webdav"), source, tmp_path)
        folder = driver.create(retention=KEEP_ALL).files
    elif kind == "server":
        sshd = request.getfixturevalue("sshd")
        settings = Settings("Home", Selection((bytes(source),)), retention=KEEP_ALL)
        plan = service.plans.create(settings, [sshd.server()], None, PasswordStorage.NOWHERE)
        driver, folder = PlanDriver.of(service, plan, source), sshd.home / "repository"
    else:
        driver = PlanDriver(service, tmp_path / "backups")
        folder = driver.create(source, encrypt=False, retention=KEEP_ALL, parity=20).repository
    for number in range(2):
        write(source, {"film": noise(3 * MB, number)})
        driver.back_up()
    report = measured(driver)
    for parity in service.parity.under_way():
        parity.wait(TIMEOUT)
    old = driver.names()[:1]
    promised = service.storage.report(driver.plan, driver.id).frees(old)
    assert (report.space is None) == (kind == "cloud")
    assert promised == pytest.approx(3.6 * MB if kind == "parity" else 3 * MB, rel=0.02)
    assert remove(driver, old, folder) == pytest.approx(promised, rel=0.03)


def test_lost_counts_are_renewed_and_the_figures_outlast_an_unplugged_drive(driver, source):
    driver.create(source)
    for number in range(2):
        write(source, {"film": noise(MB, number)})
        driver.back_up()
    shutil.rmtree(driver.folders.borg_cache)
    alone = measured(driver).alone()
    assert all(MB < size < 1.01 * MB for size in alone.values())
    driver.repository.rename(driver.scratch / "unplugged")
    later = Service()
    report = later.storage.report(driver.plan, driver.id)
    later.close()
    assert (report.is_present, report.alone(), len(alone)) == (False, alone, 2)


def test_an_append_only_destination_promises_nothing(driver, source):
    driver.create(source).borg("config", "::", "append_only", "1")
    for number in range(2):
        write(source, {"film": noise(MB, number)})
        driver.back_up()
    assert measured(driver).frees(driver.names()[:1]) == 0

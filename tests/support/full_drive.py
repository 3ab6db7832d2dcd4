"""A plan whose older backups hold films that are gone, and whose next backup may not fit."""

import os
import shutil

from app.domain.run import Outcome
from app.domain.schedule import Retention
from tests.support.files import noise, write
from tests.support.plans import PlanDriver
from tests.support.waiting import TIMEOUT

MB = 1_000_000
KEEP_ALL = Retention(enabled=False)


def with_films(service, source, disk, clock, **settings):
    """Five backups, a month apart. Each of the first four has a film of 8 MB to itself."""
    write(source, {"letter.txt": b"Dear you"})
    driver = PlanDriver(service, disk / "backups")
    driver.scratch = source.parent
    driver.create(source, **{"retention": KEEP_ALL} | settings)
    driver.with_fixed_chunks()  # Or the reserve, and so the room left by a removal, would vary.
    for month in range(5):
        write(source, {"film": noise(8 * MB, month)})
        driver.back_up()
        clock.advance(days=30)
    return driver


def fill(disk, leaving=0):
    with (disk / "other files").open("ab") as file:
        os.posix_fallocate(file.fileno(), file.tell(), shutil.disk_usage(disk).free - leaving)


def overfill(driver, disk, megabytes, leaving=0):
    """Other files take the rest of the disk, and a backup of a new film fails."""
    fill(disk, leaving)
    write(driver.source, {"new film": noise(megabytes * MB, 99)})
    assert driver.back_up(Outcome.FAILED).run.found_destination_full


def measured(driver):
    storage = driver.service.storage
    storage.measure(driver.plan, driver.id).wait(TIMEOUT)
    storage.estimate(driver.plan, driver.id).wait(TIMEOUT)
    return storage.report(driver.plan, driver.id)

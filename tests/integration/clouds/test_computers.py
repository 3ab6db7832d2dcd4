"""One computer writes to a cloud repository, and any other may read it."""

import os
import time

from app.domain.errors import Reason
from app.domain.events import Phase
from tests.support.files import contents, noise, write
from tests.support.segments import assert_no_counter_is_reused, counter_ranges
from tests.support.waiting import wait_for


def test_a_new_computer_reads_and_then_takes_over(cloud, other_computer):
    cloud.create().back_up()
    before = contents(cloud.files)
    with other_computer() as new:
        assert new.service.clouds.test(new.server.place()).problem.reason is (
            Reason.CLOUD_FOLDER_TAKEN
        )
        new.connect().assert_restores_itself()
        assert new.plan.settings == cloud.plan.settings
    assert contents(cloud.files) == before

    write(cloud.source, {"old": noise(50_000, 3)})
    cloud.back_up()
    old_counter = counter_ranges(cloud.files)[-1].stop
    with other_computer() as new:
        new.plan = new.service.recovery.take_over(new.plan.id)
        write(cloud.source, {"new": noise(50_000, 4)})
        new.back_up()
        assert len(new.names()) == 3
        new.assert_whole()
    assert counter_ranges(cloud.files)[-1].start > old_counter + (1 << 40)

    before = contents(cloud.files)
    assert cloud.failure() is Reason.CLOUD_TAKEN_OVER
    assert contents(cloud.files) == before
    cloud.refresh()
    cloud.assert_restores_itself()

    cloud.service.clouds.take_over(cloud.id)
    write(cloud.source, {"old again": noise(50_000, 5)})
    cloud.back_up()
    cloud.assert_whole()
    assert_no_counter_is_reused(cloud.files)
    with other_computer() as new:
        assert new.failure() is Reason.CLOUD_TAKEN_OVER, "taking over must count only once"


def test_a_backup_waits_for_anothers_lease_until_it_expires(cloud):
    cloud.create().back_up()
    (lease := cloud.files / "haypile-lease-1.another.1").touch()
    before = cloud.segments()
    job = cloud.start_backup()
    wait_for(lambda: job.activity.progress.phase is Phase.WAITING_FOR_LOCK)
    assert cloud.segments() == before
    os.utime(lease, (time.time() - 11 * 60,) * 2)
    cloud.finish(job)
    assert not list(cloud.files.glob("haypile-lease*"))
    cloud.assert_whole()


def test_a_restore_does_not_wait_for_a_lease(cloud):
    cloud.create().back_up()
    (cloud.files / "haypile-lease-1.another.1").touch()
    cloud.assert_restores_itself()

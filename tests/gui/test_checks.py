import os

import pytest

from tests.gui.user import cells
from tests.support import segments
from tests.support.files import write


@pytest.mark.quick
def test_checking_in_the_window(user, service, plan, source, back_up):
    write(source, {"letter": b"Dear all"})
    back_up(plan)
    write(source, {"<b>cat.jpg": os.urandom(50_000)})
    newer = back_up(plan).run.backup_name
    user.launch()
    user.read("Not checked yet")
    user.check_destination()
    user.read("Test restore passed")

    segments.damage_largest_chunk(plan.destinations[0].address)
    user.check_destination()
    user.read("Backups on repository are damaged")
    user.read("1 file is damaged, in 1 backup.")
    user.click("Show files")
    user.read("What the check of “repository” found")
    assert cells(user.front.files) == [[str(source / "<b>cat.jpg"), "Damaged", "1 backup"]]
    assert [row[1:] for row in cells(user.front.backups)] == [["1 file is affected", newer]]
    assert user.sees("Repair")
    assert not user.nameless_controls()
    user.click("Close")

    user.open_page("Schedule")
    user.read("All the data has been checked")
    user.click("Check the backups every day, and make a test restore")
    user.wait(lambda: not service.plans.get(plan.id).settings.checks)

"""Names for a destination that are refused."""

from app.domain.errors import Reason
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN


@follows(Reason.NICKNAME_INVALID, Reason.NICKNAME_TAKEN)
def test_a_destination_gets_a_name_of_its_own(scenario, tmp_path):
    scenario.add("--destination-name", "Café")
    naming = ("set", PLAN, "--to", tmp_path / "spare", "--destination-name")
    scenario.meet(Reason.NICKNAME_INVALID, *naming, "two\nlines")
    scenario.meet(Reason.NICKNAME_INVALID, *naming, "x" * 101)
    scenario.meet(Reason.NICKNAME_TAKEN, *naming, " CAFE\u0301 ")
    assert not (tmp_path / "spare").exists()
    scenario.run(*naming, "Attic")
    scenario.back_up_and_compare("--from", "attic")

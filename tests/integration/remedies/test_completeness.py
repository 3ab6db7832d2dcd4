"""Every reason has a remedy that a test has followed to a restore, or is listed as having none.

A test counts if it is marked with `follows`, or listed in ELSEWHERE. In this package, conftest.py
holds each mark against what the test did when it ran. Any other test must name its reasons and
compare files, by itself or through a helper, fixture or table in its own file.
"""

import ast
import importlib
import re
from pathlib import Path

import pytest

from app.domain.errors import Reason
from tests.integration.remedies.marks import followed_by

pytestmark = pytest.mark.quick

HERE = Path(__file__).parent
TESTS = HERE.parents[1]

NO_REMEDY = {
    Reason.UNEXPECTED: "It is a bug in Haypile, which the user can only report.",
}

ELSEWHERE = {
    Reason.KEYRING_REFUSED: "desktop/test_keepassxc.py"
    "::test_unattended_work_says_what_to_allow_and_then_runs",
    Reason.KEYRING_SILENT: "desktop/test_passwords.py"
    "::test_a_keyring_that_hangs_holds_up_no_other_plan",
    Reason.SHARE_MOUNT_FAILED: "desktop/test_gio_shares.py"
    "::test_pikas_share_is_mounted_when_a_backup_or_a_restore_needs_it",
    Reason.DESTINATION_ABSENT: "desktop/with_udisks/test_backups.py"
    "::test_a_drive_pulled_in_mid_run_is_an_interruption_and_the_next_run_carries_on",
    Reason.SERVER_UNREACHABLE: "integration/servers/test_unattended.py"
    "::test_the_schedule_reaches_a_server_and_backs_off_while_it_is_down",
    Reason.ENGINE_DIED: "integration/restore/test_interruptions.py"
    "::test_after_a_killed_engine_the_next_restore_cleans_up_and_finishes",
    Reason.REPOSITORY_DAMAGED: "integration/repair/test_guided_repair.py"
    "::test_no_job_lets_borg_undo_the_backup_whose_commit_is_lost",
    **dict.fromkeys(
        (Reason.STOPPED, Reason.REPAIR_UNFINISHED),
        "integration/repair/test_guided_repair.py"
        "::test_a_lost_segment_of_data_comes_back_from_the_source_even_after_a_kill",
    ),
}

_COMPARES_FILES = re.compile(r"\b(snapshot|contents|assert_restores)\(")
_NEVER_PASSES = re.compile(r"\bmark\.(skip|xfail)\b")


@pytest.fixture(scope="module")
def claims():
    """Each reason with a file and a test that follows it, whether or not pytest collected that."""
    found = []
    for reason, test_id in ELSEWHERE.items():
        file, name = test_id.split("::")
        found.append((reason, TESTS / file, name))
    for file in TESTS.rglob("test_*.py"):
        if "@follows(" in file.read_text():
            parts = file.relative_to(TESTS.parent).with_suffix("").parts
            for name, test in vars(importlib.import_module(".".join(parts))).items():
                if name.startswith("test_"):
                    found += [(reason, file, name) for reason in followed_by(test)]
    return found


def source_of(file, test):
    """The test without its mark, and whatever it uses from the top level of its file."""
    defined = {}
    for node in ast.parse(file.read_text()).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            node.decorator_list = [
                each for each in node.decorator_list if not ast.unparse(each).startswith("follows(")
            ]
            defined[node.name] = ast.unparse(node)
        elif isinstance(node, ast.Assign):
            defined[ast.unparse(node.targets[0])] = ast.unparse(node)
    assert test in defined, f"{file} has no {test}"
    source, wanted = "", {test, "pytestmark"}
    while used := wanted & defined.keys():
        source += "\n".join(map(defined.pop, used)) + "\n"
        wanted = set(re.findall(r"\w+", source))
    return source


def test_every_reason_is_followed_or_has_no_remedy(claims):
    followed = {reason for reason, _, _ in claims}
    assert set(Reason) - followed - NO_REMEDY.keys() == set()
    assert followed & NO_REMEDY.keys() == set()


def test_each_claim_is_borne_out_by_its_test(claims):
    for file, test in {claim[1:] for claim in claims}:
        source = source_of(file, test)
        assert not _NEVER_PASSES.search(source), f"{test} is switched off"
        if not file.is_relative_to(HERE):
            claimed = {reason.name for reason, *where in claims if where == [file, test]}
            named = set(re.findall(r"\bReason\.(\w+)", source))
            assert claimed <= named, f"{test} does not name {claimed - named}"
            assert _COMPARES_FILES.search(source), f"{test} compares no files"

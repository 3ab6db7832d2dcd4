"""Backups that cannot be opened as a folder, and mounts that cannot be a source."""

import pytest

from app.desktop import hanging
from app.domain.errors import Reason
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support.desktop import HAYPILE
from tests.support.privileges import needs_root
from tests.support.shares import dead_share, share
from tests.support.trees import snapshot

pytestmark = [needs_root, pytest.mark.usefixtures("mounts")]


@pytest.fixture
def view(scenario, docs, tmp_path):
    """An empty folder for the backups, which are closed afterwards."""
    yield tmp_path / "view"
    scenario.run("unmount", PLAN)


@pytest.fixture
def sandboxed(as_process):
    """Haypile where the system lets nobody mount or unmount."""
    return as_process("setpriv", "--bounding-set=-sys_admin", HAYPILE)


def newest_in(view, source):
    return view / "latest" / source.relative_to("/")


@follows(Reason.FUSE_MISSING, Reason.MOUNT_FOLDER_UNUSABLE)
def test_fuse_is_installed_and_an_empty_folder_is_chosen(scenario, view, uninstalled, tmp_path):
    with uninstalled("fusermount3"):
        scenario.meet(Reason.FUSE_MISSING, "mount", PLAN, view)
        scenario.restore_and_compare()
    scenario.meet(Reason.MOUNT_FOLDER_UNUSABLE, "mount", PLAN, tmp_path)
    scenario.run("mount", PLAN, view)
    scenario.compare(newest_in(view, scenario.source), metadata=False)


@follows(Reason.MOUNT_FAILED)
def test_restoring_works_where_mounting_is_forbidden(scenario, view, sandboxed):
    scenario.meet(Reason.MOUNT_FAILED, "mount", PLAN, view, run=sandboxed)
    scenario.restore_and_compare(run=sandboxed)


@follows(Reason.UNMOUNT_FAILED)
def test_backups_are_closed_from_where_that_is_allowed(scenario, view, sandboxed):
    scenario.run("mount", PLAN, view)
    scenario.meet(Reason.UNMOUNT_FAILED, "unmount", PLAN, run=sandboxed)
    scenario.run("unmount", PLAN)
    assert not view.is_mount()
    scenario.back_up_and_compare()


@follows(Reason.SOURCE_IS_BACKUP)
def test_the_files_are_chosen_and_not_their_backups(scenario, view):
    scenario.run("mount", PLAN, view)
    shown = newest_in(view, scenario.source)
    scenario.meet(Reason.SOURCE_IS_BACKUP, "add", "more", "--source", shown, "--to", scenario.drive)
    scenario.add(plan="more")
    scenario.back_up_and_compare(plan="more")


@follows(Reason.SOURCE_SILENT)
def test_a_share_is_added_once_it_answers(scenario, tmp_path):
    exported = scenario.source.rename(tmp_path / "exported")
    scenario.source.mkdir()
    with dead_share(scenario.source), pytest.MonkeyPatch.context() as patch:
        patch.setattr(hanging, "TIMEOUT_SECONDS", 0.1)
        scenario.meet(Reason.SOURCE_SILENT, *scenario.adding())
    with share(exported, scenario.source):
        scenario.add()
        scenario.run("backup", PLAN)
    scenario.run("restore", PLAN, "--to", tmp_path / "back")
    scenario.compare(tmp_path / "back/source", snapshot(exported, metadata=False), metadata=False)

import os
import subprocess

from app.program import own_command
from tests.support.files import contents, write
from tests.support.plans import let_settle
from tests.support.privileges import needs_root
from tests.support.trees import snapshot


def test_a_dry_run_the_restore_and_its_undo_agree(driver, source, haypile):
    driver.create(write(source, {"same": b"1", "edited": b"1", "gone": b"1"})).add_backup()
    as_it_was = snapshot(source)
    (source / "gone").unlink()
    current = snapshot(write(source, {"edited": b"22", "new": b"3"}))

    assert haypile("restore", "Home", "--exactly", "--dry-run").out.splitlines()[1:] == [
        "1 file comes back",
        "  gone",
        "1 file goes back to an older version",
        "  edited (your edits are in no backup yet)",
        "1 file was added since",
        "  new (in no backup yet)",
        "1 file is the same",
        "Newer and added files go to the trash. You can undo this.",
    ]
    (said,) = haypile("restore", "Home", "--exactly", "--dry-run", "--json").json
    assert list(said["counts"].values()) == [1, 1, 1, 0, 0, 1]
    assert [(each["path"], each["group"], each["in_no_backup"]) for each in said["named"]] == [
        (str(source / "gone"), "comes-back", False),
        (str(source / "edited"), "goes-back", True),
        (str(source / "new"), "added-since", True),
    ]
    assert "no restore to undo" in haypile("undo", code=1).err
    haypile("restore", "Home", "--exactly", "--existing", "skip", code=2)
    assert snapshot(source) == current

    (done,) = haypile("restore", "Home", "--exactly", "--json").json
    assert [done[key] for key in ("files_read", "unchanged", "replaced", "removed")] == [2, 1, 1, 1]
    assert haypile("undo", "--dry-run", "--json").json[0]["paths"] == [str(source)]
    assert snapshot(source) == as_it_was
    assert "Restore undone · 2 items put back" in haypile("undo").out
    assert snapshot(source) == current
    assert haypile("undo", "--json", code=1).json == []


def test_added_files_are_not_said_to_go_where_they_stay(driver, source, haypile):
    driver.create(write(source, {"edited": b"1", "dropped": b"1"}))
    let_settle()
    driver.add_backup()
    driver.borg("recreate", "--exclude", "*/dropped")
    write(source, {"edited": b"22"})
    assert haypile("restore", "Home", "--exactly", "--dry-run").out.splitlines()[-3:] == [
        "1 item stays, as the backup may have left it out",
        "  dropped",
        "Current files that differ go to the trash. You can undo this.",
    ]


@needs_root
def test_a_folder_that_this_account_cannot_write_is_named_before_and_after(driver, source):
    driver.create(write(source, {"etc/hosts": b"1", "mine": b"2"})).add_backup()
    for name in ("etc/hosts", "mine"):
        (source / name).unlink()
    os.chown(source / "etc", 1234, 1234)

    def restore(*options):
        command = [*own_command(), "restore", "Home", "--in-place", *options]
        without_rights = ["setpriv", "--bounding-set=-dac_override,-fowner"]
        ended = subprocess.run(
            without_rights + command, capture_output=True, text=True, check=False
        )
        assert ended.returncode == 1
        return ended.stdout + ended.stderr

    assert f"This account cannot write to {source}/etc." in restore("--dry-run")
    assert f"{source}/etc/hosts: Could not be restored: Permission denied" in restore()
    assert contents(source) == {"mine": b"2"}

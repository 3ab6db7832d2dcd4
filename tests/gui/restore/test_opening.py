import os
from pathlib import Path

import pytest

from tests.support.files import write_file


@pytest.fixture
def opened(user, tmp_path, monkeypatch):
    """Waits for the next path that the desktop is asked to open."""
    log = tmp_path / "opened"
    opener = write_file(tmp_path / "bin/xdg-open", b'#!/bin/sh\nprintf "%s\\0" "$1" >> "$OPENED"\n')
    opener.chmod(0o755)
    monkeypatch.setenv("OPENED", str(log))
    monkeypatch.setenv("PATH", str(opener.parent), prepend=os.pathsep)

    def take():
        user.wait(lambda: log.exists() and log.read_bytes().endswith(b"\0"))
        path = Path(os.fsdecode(log.read_bytes()[:-1]))
        log.unlink()
        return path

    return take


def test_a_copy_the_folder_in_view_and_a_restored_file_open_in_other_programs(
    source, plan, back_up, user, opened
):
    notes = write_file(source / "My docs/notes.txt", b"old")
    back_up(plan)
    notes.write_bytes(b"newer")
    back_up(plan)
    notes.unlink()

    user.launch_on_restore_page()
    user.enter("My docs")
    user.click_widget(user.browser.timeline_bar.older)
    user.settle()
    user.select("notes.txt")
    user.click("Open a copy")
    copy = opened()
    assert (copy.name, copy.read_bytes(), notes.exists()) == ("notes.txt", b"old", False)

    user.click("Open in file manager")
    folder = opened()
    assert (folder.name, (folder / "notes.txt").read_bytes()) == ("My docs", b"old")

    user.click_widget(user.page.footer.restore_button)
    user.click("Show in folder")
    assert (opened(), notes.read_bytes()) == (notes.parent, b"old")

"""The recovery sheet, the key and the password, in the window."""

import os
import re
import subprocess
from dataclasses import replace

from PySide6.QtPrintSupport import QPrinter

from app.domain.destination import PasswordStorage
from app.domain.key_text import read_key
from app.domain.keys import ExportedKey
from app.domain.location import Folder
from app.domain.plan import Selection, Settings
from tests.support import PASSWORD
from tests.support.keys import lose_key, opens
from tests.support.trees import snapshot
from ui.gui.dialogs.fixes import export_key
from ui.gui.dialogs.sheet_printing import as_pdf
from ui.text.sheet import sheet


def pages_of(pdf):
    command = ["pdftotext", "-layout", "-", "-"]
    return subprocess.check_output(command, input=pdf).decode().split("\f")[:-1]


def test_the_sheet_alone_brings_the_files_back_with_stock_borg(
    user, service, source, back_up, tmp_path
):
    drive = tmp_path / "Zoë's  <b>drive & $(true)" / ("long " * 12)
    (source / "letter").write_text("first draft")
    mine, other = (
        service.plans.create(
            Settings(name, Selection((bytes(source),))),
            [bytes(drive)],
            None,
            PasswordStorage.NOWHERE,
        )
        for name in ("<i>Home</i>", "Other")
    )
    back_up(mine)
    saved = snapshot(source)
    (source / "letter").write_text("only in the other plan")
    back_up(other)
    user.launch()
    user.open_plan(mine.name)
    user.choose_from_plan_menu("Recovery sheet and key…")
    user.click("Save PDF…")
    user.pick(tmp_path / "sheet.pdf")
    user.read("Saved as")
    assert not user.nameless_controls()
    printer = QPrinter()
    printer.setOutputFileName(str(tmp_path / "printed.pdf"))
    user.front.print_on(printer)
    user.read("sent to the printer")

    (page,) = pages_of((tmp_path / "sheet.pdf").read_bytes())
    (printed,) = pages_of((tmp_path / "printed.pdf").read_bytes())
    assert "".join(printed.split()) == "".join(page.split())
    assert "<i>Home</i>" in page
    assert PASSWORD not in page
    lines = [line.strip() for line in page.splitlines()]
    commands = re.search(r"^export .*?^mkdir [^\n]*", "\n".join(lines), re.S | re.M)[0]
    settings, newest, restoring = commands.partition("newest=")
    (importing,) = (line for line in lines if line.startswith("borg key"))
    typed = [line.partition(":")[2] for line in lines if re.match(r"(id|\d+):", line)]
    lose_key(drive)
    stranger = tmp_path / "stranger"
    stranger.mkdir()
    subprocess.run(
        ["bash", "-ec", f"{settings}{importing}\n{newest}{restoring}"],
        input="\n".join([*typed, ""]).encode(),
        env={"PATH": "/usr/bin:/bin", "HOME": stranger, "BORG_PASSPHRASE": PASSWORD},
        cwd=stranger,
        check=True,
    )
    assert snapshot(stranger / "restored" / source.relative_to("/")) == saved


def test_a_sheet_with_a_very_long_path_still_has_one_whole_page(qapp, service, plan):
    destination = replace(plan.destinations[0], location=Folder(b"/folder" * 200))
    key = ExportedKey(destination.repository_id, os.urandom(420), True)
    (page,) = pages_of(as_pdf(sheet(plan, destination, key, service.now())))
    assert read_key(page.encode(), b"", destination.repository_id) == key.encrypted


def test_the_password_is_changed_and_a_lost_key_put_back(
    user, bridge, service, source, tmp_path, monkeypatch
):
    monkeypatch.delenv("BORG_PASSPHRASE")
    first, second, key = tmp_path / "first", tmp_path / "second", tmp_path / "key.txt"
    settings = Settings("Home", Selection((bytes(source),)))
    plan = service.plans.create(
        settings, [bytes(first), bytes(second)], "old", PasswordStorage.FILE
    )
    second.rename(tmp_path / "away")
    window = user.launch()
    export_key(window, bridge, plan, plan.destinations[0].repository_id, insist=True)
    user.click("Close")
    user.read("Continue without a copy of the key?")
    user.click("Cancel")
    user.click("Save key file…")
    user.pick(key)
    user.read("Saved as")
    user.click("Close")

    user.choose_from_plan_menu("Change password…")
    user.type("New password", "a new one")
    user.type("The same password again", "a typo")
    user.read("The two passwords differ")
    assert not user.control("Change password").isEnabled()
    user.type("The same password again", "a new one", enter=True)
    user.read("“first” has the new password")
    user.read("“second” still has its old password")
    user.click("Close")
    user.read("The change is pending")
    user.read("Your copy of the key for “first” still has the old password")

    lose_key(first)
    user.click("Recovery sheet…")
    user.click("Import key…")
    user.click("Choose the key file…")
    user.pick(key)
    user.click("Import")
    user.read("exported under another password")
    user.type("Password", "old", enter=True)
    user.read("The key is imported")
    assert opens(first, "a new one")

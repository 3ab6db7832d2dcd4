from PySide6.QtGui import QGuiApplication

from ui.gui.dialogs.steps.server import ServerForm


def test_the_form_leads_from_an_address_to_a_working_connection(user, bridge, sshd, home):
    sshd.introduce(home, key=False, known=False)
    user.window = form = ServerForm(bridge)
    passed = []
    form.passed.connect(passed.append)
    form.show()
    assert not form.can_test

    user.type("Address", f"{sshd.user}@127.0.0.1:{sshd.port}/./backups", enter=True)
    user.click("Use that address")
    form.test()
    user.read("SHA256:")
    user.click("Trust this server")
    user.read("The step “Sign in” failed.")
    user.click("Put a key on the server…")
    user.click("Copy the line")
    assert "--append-only" not in QGuiApplication.clipboard().text()
    user.click("Append-only: the server keeps whatever this computer deletes")
    user.click("Copy the line")
    assert not user.nameless_controls()
    user.click("Done")
    sshd.authorized_keys.write_text(QGuiApplication.clipboard().text())
    assert "--append-only" in sshd.authorized_keys.read_text()
    form.test()
    user.read("The connection works.")

    assert passed == [form.inspection]
    assert form.inspection.location == form.location()
    assert form.inspection.location.append_only
    assert not user.nameless_controls()
    user.type("Borg on the server", "borg-1.2")
    assert form.inspection is None
    assert not user.sees("The connection works.")

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QComboBox

from app.domain.cloud_forms import Form
from ui.gui.dialogs.steps.server import ServerForm
from ui.text.cloud_forms import FORMS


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


def test_the_fields_reach_a_server_and_its_fingerprint_can_be_trusted_under_advanced(
    user, plan, sshd, home
):
    sshd.introduce(home, known=False)
    user.launch()
    user.click("Add destination")
    user.click("A NAS or another computer")
    user.click("A server with Borg")
    user.type("Address", " 127.0.0.1 ")
    user.type("Port", str(sshd.port))
    user.type("User name", sshd.user)
    user.click("Advanced")
    user.click("Connect")
    trust = user.control("Trust this server")
    user.wait(lambda: trust.visibleRegion().boundingRect() == trust.rect())
    user.click_widget(trust)
    user.wait((sshd.home / "backups/config").exists)


def test_a_nas_leads_to_the_form_for_its_kind(user):
    user.launch()
    user.click("A NAS or another computer")
    user.click("A Windows share")
    assert user.control("Storage", QComboBox).currentText() == FORMS[Form.SMB].name

"""What a user does in the forms for cloud storage."""

from PySide6.QtWidgets import QLineEdit

from tests.support.sshd import HOST


def open_form(user, kind):
    user.click("Cloud storage")
    user.choose("Storage", kind)


def sign_in_to_webdav(user, server, scheme="http://", secret=None, port=None):
    open_form(user, "WebDAV")
    user.type("Address", f"{scheme}{HOST}:{port or server.port}/Backups")
    user.type("User name", server.user)
    user.type("Password", secret or server.secret, enter=True)


def text_in(user, name):
    return user.control(name, QLineEdit).text()

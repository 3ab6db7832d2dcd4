"""borgmatic's `{credential …}` values, as commands that print them."""

import os
import re
import shlex

from app.importers.fields import Fields

_CREDENTIAL = re.compile(r"\{credential( .*)?\}")


def is_credential(value: str) -> bool:
    return _CREDENTIAL.match(value) is not None


def command_for(value: str, config: Fields, base: str) -> str | None:
    """None for a store that we cannot read without the user, such as KeePassXC."""
    try:
        match = _CREDENTIAL.match(value)
        store, name = shlex.split(match[1] or "" if match else "")
    except ValueError:
        return None
    if store == "file":
        reader, path = "cat", os.path.expanduser(name)
    elif store == "container":
        folder = config.group("container").text("secrets_directory", "/run/secrets")
        reader, path = "cat", os.path.join(folder, name)
    elif store == "systemd":
        options = config.group("systemd")
        folder = options.text("encrypted_credentials_directory", "/etc/credstore.encrypted")
        reader, path = "systemd-creds decrypt", os.path.join(folder, name)
    else:
        return None
    path = os.path.join(base, path)
    return f"{reader} {shlex.quote(path)}" if os.path.isabs(path) else None

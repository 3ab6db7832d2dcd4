"""A server's host key and our own key, kept where ssh keeps them, so that stock Borg works too."""

import hashlib
import os
import re
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path

from app.desktop.folders import Folders, private_folder, state_unwritable
from app.domain.connection import ClientKey, HostKey
from app.domain.errors import HaypileError, Reason
from app.domain.location import Server
from app.locations import ssh

_ONLY_LOOKING = (
    "GlobalKnownHostsFile=/dev/null",
    "StrictHostKeyChecking=accept-new",
    "PreferredAuthentications=none",
    "CheckHostIP=no",
    "ControlPath=none",
)


def host_key(server: Server, folders: Folders) -> HostKey | None:
    """Fetches the key with ssh itself, since ssh-keyscan knows nothing of aliases or jump hosts."""
    with tempfile.NamedTemporaryFile("r") as seen:
        options = (f"UserKnownHostsFile={ssh.literal(Path(seen.name))}", *_ONLY_LOOKING)
        command = ssh.program(replace(server, key_file=None), folders, options)
        ssh.run(*command, *ssh.target(server), "true")
        line = seen.readline().strip()
        listed = ssh.run("ssh-keygen", "-l", "-E", "sha256", "-f", seen.name).stdout.split()
    return HostKey(listed[-1].strip("()"), listed[1], line) if line and listed else None


def trust(server: Server, key: HostKey, folders: Folders) -> None:
    """Adds the key to `known_hosts`, replacing any key that the server had before."""
    settings = ssh.settings(ssh.program(replace(server, key_file=None), folders), server)
    file = folders.home / ".ssh" / "known_hosts"
    # A list, in which spaces are not quoted.
    if not f"{settings['userknownhostsfile']} ".startswith(f"{file} "):
        file = Path(settings["userknownhostsfile"].split()[0]).expanduser()
    host, port = settings["hostname"], settings["port"]
    name = settings.get("hostkeyalias") or (host if port == "22" else f"[{host}]:{port}")
    private_folder(file.parent)
    if ssh.run("ssh-keygen", "-F", name, "-f", file).returncode == 0:
        ssh.run("ssh-keygen", "-R", name, "-f", file)
    try:
        with file.open("a+b") as known:
            known.seek(0)
            is_mid_line = known.read()[-1:] not in (b"", b"\n")
            known.write(b"\n" * is_mid_line + os.fsencode(key.line) + b"\n")
    except OSError as error:
        raise state_unwritable(file, error) from None


def client_key(server: Server, folders: Folders) -> ClientKey:
    """The chosen key, or else one that we make, without a passphrase for unattended backups."""
    file = server.key_file or _make(server, folders)
    reading = ssh.run("ssh-keygen", "-y", "-P", "", "-f", file)
    try:
        words = (reading.stdout or Path(os.fsdecode(file + b".pub")).read_text()).split()
    except (OSError, ValueError):
        words = []
    if len(words) < 2:
        raise HaypileError(Reason.SSH_KEY_UNUSABLE, file, detail=reading.stderr.strip())
    public = " ".join([*words[:2], "haypile"])
    return ClientKey(file, public, _line(server, public), _line(server, public, "--append-only"))


def _make(server: Server, folders: Folders) -> bytes:
    """Makes a key for each repository: sshd uses only the first authorized_keys line for a key."""
    mark = hashlib.sha256(server.address).hexdigest()[:6]
    file = private_folder(folders.home / ".ssh") / f"haypile-{server.host[:100]}-{mark}"
    if not file.exists():
        made = ssh.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "haypile", "-f", file)
        if made.returncode:
            raise state_unwritable(file, OSError(made.stderr.strip()))
    return os.fsencode(file)


def _line(server: Server, public: str, *options: str) -> str:
    """The line for authorized_keys.

    Borg allows exactly the folders named, and one that holds other files gets our subfolder.
    """
    words = [server.remote_borg or os.environ.get("BORG_REMOTE_PATH", "borg"), "serve", *options]
    for each in (server, server.subfolder()):
        words += ["--restrict-to-repository", for_shell(each.path)]
    command = " ".join(words).replace('"', '\\"')
    return f'command="{command}",restrict {public}'


def for_shell(path: str) -> str:
    """The command runs in a shell, in the server's home folder."""
    first, _, rest = path[1:].partition("/")
    if not first.startswith("~") and first != ".":
        return shlex.quote(path)
    top = first if re.fullmatch(r"~[\w.-]+", first, re.ASCII) else "."
    return f"{top}/{shlex.quote(rest)}" if rest else top

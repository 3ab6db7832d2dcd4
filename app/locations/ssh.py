"""How ssh is started: with the user's own configuration, and without ever prompting."""

import contextlib
import glob
import os
import pwd
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from app.desktop.folders import Folders, private_folder, state_unwritable
from app.domain.errors import HaypileError, Reason, ignoring
from app.domain.location import Server
from app.locations import ssh_agent

_SECONDS_FOR_A_TOOL = 60
_ALWAYS = (
    "BatchMode=yes",
    "RequestTTY=no",
    "RemoteCommand=none",
    "PermitLocalCommand=no",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ControlMaster=no",
)
_UNLESS_CONFIGURED = ("ConnectTimeout=15", "ServerAliveInterval=15", "ServerAliveCountMax=4")


def program(server: Server, folders: Folders, overriding: Sequence[str] = ()) -> list[str]:
    """The ssh command, without port and host. Of two values for an option, ssh takes the first."""
    options = list(_ALWAYS)
    if words := shlex.split(os.environ.get("BORG_RSH", "")):
        options += _UNLESS_CONFIGURED
    else:
        words = ["ssh", "-F", str(_configuration(folders))]
    if server.key_file:
        overriding = [*overriding, *_key_options(server, server.key_file, words)]
    first, last = ([f"-o{option}" for option in each] for each in (overriding, options))
    return [words[0], *first, *words[1:], *last]


def target(server: Server) -> list[str]:
    port = ["-p", str(server.port)] if server.port else []
    return [*port, "--", f"{server.user}@{server.host}" if server.user else server.host]


def settings(command: Sequence[str], server: Server) -> dict[str, str]:
    """The options that hold for the server, by their names in lower case."""
    listing = run(*command, "-G", *target(server))
    if listing.returncode:
        raise HaypileError(Reason.SSH_MISCONFIGURED, subject=server.host, detail=listing.stderr)
    return dict(line.partition(" ")[::2] for line in listing.stdout.splitlines())


def run(*words: str | bytes | Path) -> subprocess.CompletedProcess[str]:
    """Runs one of OpenSSH's programs."""
    try:
        return subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=_SECONDS_FOR_A_TOOL,
        )
    except FileNotFoundError:
        raise HaypileError(Reason.SSH_MISSING) from None
    except subprocess.TimeoutExpired as error:
        raise HaypileError(Reason.SERVER_UNREACHABLE, detail=str(error)) from None


def quoted(path: bytes | Path) -> str:
    return '"' + os.fsdecode(path).replace("\\", "\\\\").replace('"', '\\"') + '"'


def literal(path: bytes | Path) -> str:
    """Quotes a path for the options in which ssh expands tokens such as %h."""
    return quoted(path).replace("%", "%%")


def _key_options(server: Server, key_file: bytes, command: Sequence[str]) -> list[str]:
    # No ControlPath: a shared connection may have signed in with another key.
    options = [f"IdentityFile={literal(key_file)}", "IdentitiesOnly=yes", "ControlPath=none"]
    reading = run("ssh-keygen", "-y", "-P", "", "-f", key_file)
    if reading.returncode == 0:
        return [*options, "IdentityAgent=none"]  # The agent's keys would be offered first.
    only_in_agent = not os.path.exists(key_file) and os.path.exists(key_file + b".pub")
    if "passphrase" in reading.stderr or only_in_agent:
        return [*options, *_agent_options(server, key_file, command)]
    raise HaypileError(Reason.SSH_KEY_UNUSABLE, key_file, detail=reading.stderr.strip())


def _agent_options(server: Server, key_file: bytes, command: Sequence[str]) -> list[str]:
    agent = "SSH_AUTH_SOCK"
    with ignoring(Reason.SSH_MISCONFIGURED):  # BORG_RSH may name a program that is not ssh.
        agent = settings(command, server).get("identityagent", agent)
    if agent == "SSH_AUTH_SOCK" or agent.startswith("$"):
        agent = os.environ.get(agent.strip("${}"), "none")
    for file in (key_file, key_file + b".pub"):
        listed = run("ssh-keygen", "-l", "-E", "sha256", "-f", file).stdout.split()
        if listed and os.path.exists(agent):
            with contextlib.suppress(OSError):  # Without the relay, the key may still come first.
                return [f"IdentityAgent={ssh_agent.showing_only(agent, listed[1])}"]
    return []


def _known_hosts_options(own: Path) -> list[str]:
    """ssh goes by the account's home, whatever HOME says."""
    with contextlib.suppress(KeyError):
        if own.parent == Path(pwd.getpwuid(os.getuid()).pw_dir):
            return []
    # Naming a file makes ssh stop learning a server's new keys, unless it is told to.
    return [f"UserKnownHostsFile {literal(own / 'known_hosts')}", "UpdateHostKeys yes"]


def _configuration(folders: Folders) -> Path:
    """Writes a config file. Only there can our defaults follow the user's, and reach jump hosts."""
    own = folders.home / ".ssh"
    lines = (
        f"Include {quoted(Path(glob.escape(str(own / 'config'))))}",
        "Include /etc/ssh/ssh_config /usr/etc/ssh/ssh_config",
        *_known_hosts_options(own),
        "BatchMode=yes",
        *_UNLESS_CONFIGURED,
    )
    text = os.fsencode("\n".join(lines) + "\n")
    path = private_folder(folders.state) / "ssh_config"
    try:
        if not path.exists() or path.read_bytes() != text:
            draft = path.with_name(f"ssh_config.{os.urandom(4).hex()}")
            draft.write_bytes(text)
            draft.replace(path)
    except OSError as error:
        raise state_unwritable(path, error) from None
    return path

"""A real sshd on a loopback port, with keys, a configuration and a home folder of its own."""

import getpass
import os
import socket
import subprocess
from pathlib import Path

from app.domain.location import Server
from tests.support.fast_start import borg_in_shell
from tests.support.stock import BORG_1_2, BORG_1_4, QUICK_START
from tests.support.waiting import wait_for

HOST = "127.0.0.1"


def make_key(path, passphrase=""):
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-a", "1", "-f", path], check=True
    )
    return public_key(path)


def public_key(path):
    return " ".join(Path(f"{path}.pub").read_text().split()[:2])


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


class Sshd:
    """Serves our Borg as `borg`, and Debian's as `borg-1.2`. Repositories lie in `home`."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.programs = folder / "bin"
        self.key = folder / "client-key"
        self.host_key = folder / "host-key"
        self.authorized_keys = folder / "authorized_keys"
        self.user, self.port = getpass.getuser(), free_port()
        self.home.mkdir(parents=True)
        self.programs.mkdir()
        make_key(self.host_key)
        self.authorized_keys.write_text(make_key(self.key) + "\n")
        self.add_program("borg", f'exec {borg_in_shell(BORG_1_4)} "$@"')
        self.add_program("borg-1.2", f'exec {borg_in_shell(BORG_1_2)} "$@"')
        self._process = None

    def add_program(self, name, script):
        """sshd starts in the account's real home, whatever HOME says."""
        (self.programs / name).write_text(f"#!/bin/sh\ncd\n{script}\n")
        (self.programs / name).chmod(0o755)

    def server(self, name="repository", **options):
        options = {"user": self.user, "port": self.port} | options
        return Server(HOST, str(self.home / name), **options)

    def address(self, name="repository"):
        return self.server(name).url

    def introduce(self, home, key=True, known=True, settings=""):
        """Sets up the ~/.ssh of a user who already signs in there."""
        folder = Path(home) / ".ssh"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        identity = self.key if key else folder / "no-key"
        # With the alias, one known key also holds for a relay's port.
        (folder / "config").write_text(
            f"{settings}\nHost *\nHostKeyAlias test-server\nIdentityFile {identity}\n"
        )
        (folder / "config").chmod(0o600)
        line = f"test-server {public_key(self.host_key)}\n"
        (folder / "known_hosts").write_text(line if known else "")

    def rsh(self):
        """BORG_RSH for stock Borg."""
        known = self.folder / "known_hosts"
        known.write_text(f"test-server {public_key(self.host_key)}\n")
        return (
            f"ssh -F none -i {self.key} -oBatchMode=yes -oHostKeyAlias=test-server "
            f"-oUserKnownHostsFile={known}"
        )

    def start(self, settings=""):
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        config = self.folder / "sshd_config"
        config.write_text(
            f"{settings}\nListenAddress {HOST}:{self.port}\nHostKey {self.host_key}\nPidFile none\n"
            f"AuthorizedKeysFile {self.authorized_keys}\nStrictModes no\nUsePAM no\n"
            "AuthenticationMethods publickey\nPermitUserRC no\nKexAlgorithms curve25519-sha256\n"
            f"SetEnv HOME={self.home} PATH={self.programs}:/usr/bin:/bin LANG=C.UTF-8 "
            + " ".join(f"{name}={value}" for name, value in QUICK_START.items())
        )
        log = self.folder / "log"
        log.write_text("")
        self._process = subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", config, "-E", log])
        wait_for(lambda: "Server listening" in log.read_text() or self._process.poll() is not None)
        assert self._process.poll() is None, log.read_text()

    def stop(self):
        """Connections that are already open stay open."""
        self._process.terminate()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

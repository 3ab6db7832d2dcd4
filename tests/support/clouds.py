"""Servers for cloud destinations, all on loopback. Each knows how to download what it holds."""

import base64
import contextlib
import hashlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from app.domain.location import Cloud, CloudKind
from tests.support.sshd import HOST, free_port
from tests.support.waiting import wait_for

USER, SECRET = "someone@example.org", "s3cret, 'quoted' & $odd"
# So that a server sees what a test does to its files. With 0, a current rclone spins.
_BRIEF_CACHE = "--dir-cache-time=10ms"


def rclone(*arguments, **options):
    """Runs it as a user would, but with none of the user's configuration."""
    environment = {"PATH": os.environ["PATH"], "RCLONE_CONFIG": os.devnull}
    done = subprocess.run(
        ["rclone", *map(str, arguments)], env=environment, capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


class CloudServer:
    """`root` is where its files lie, if they can be seen on the disk."""

    user, secret, top = USER, SECRET, ""

    def __init__(self, folder):
        self.folder, self.root, self.port = folder, folder / "files", free_port()
        self.root.mkdir(parents=True)
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command())),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env={"PATH": os.environ["PATH"], "RCLONE_CONFIG": os.devnull},
                start_new_session=True,
            )
        wait_for(self._answers, (self.folder / "log").read_text)

    def stop(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, 9)
        self.process.communicate()

    def place(self, path="Backups", **changes):
        """The location with its secret, as a form would give it."""
        cloud = Cloud(self.kind, HOST, self.top + path, self.user, self.port, secret=self.secret)
        is_http = self.kind in (CloudKind.WEBDAV, CloudKind.S3)
        return replace(cloud, **{"plain_http": is_http, **changes})

    def introduce(self, name="remote", port=None):
        """Adds it to the user's own configuration of rclone, and returns the address to type."""
        path = Path.home() / ".config" / "rclone" / "rclone.conf"
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = [f"{key} = {value}" for key, value in self.options(port or self.port).items()]
        with path.open("a") as file:
            print(f"[{name}]", f"type = {self.kind.value}", *lines, sep="\n", file=file)
        return f"rclone:{name}:{self.top}Backups"

    def download(self, into, path="Backups"):
        """With `rclone copy`, as the recovery sheet says."""
        shutil.rmtree(into, ignore_errors=True)
        options = "".join(f',{key}="{value}"' for key, value in self.options(self.port).items())
        rclone("copy", f":{self.kind.value}{options}:{self.top}{path}", into)
        return into

    def _login(self):
        return {"user": self.user, "pass": rclone("obscure", "-", input=self.secret).strip()}

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


class WebDav(CloudServer):
    kind = CloudKind.WEBDAV

    def __init__(self, folder, certificate=None):
        super().__init__(folder)
        self.certificate = certificate

    def command(self):
        passwords = self.folder / "passwords"
        digest = base64.b64encode(hashlib.sha1(self.secret.encode()).digest())
        passwords.write_text(f"{self.user}:{{SHA}}{digest.decode()}\n")
        tls = ["--cert", self.certificate, "--key", self.certificate] if self.certificate else []
        where = ["--addr", f"{HOST}:{self.port}", _BRIEF_CACHE, self.root]
        return ["rclone", "serve", "webdav", "--htpasswd", passwords, *tls, *where]

    def options(self, port):
        return {"url": f"http://{HOST}:{port}", **self._login()}


class S3(CloudServer):
    """moto, which keeps its objects in memory and takes any key."""

    kind, user, secret, top = CloudKind.S3, "KEYID", "the/secret+key", "bucket/"

    def command(self):
        return [Path(sys.executable).with_name("moto_server"), "-H", HOST, "-p", self.port]

    def start(self):
        super().start()
        options = "".join(f',{key}="{value}"' for key, value in self.options(self.port).items())
        rclone("mkdir", f":s3{options}:{self.top}")

    def options(self, port):
        keys = {"access_key_id": self.user, "secret_access_key": self.secret}
        return {"provider": "Other", "endpoint": f"http://{HOST}:{port}", **keys}


class Samba(CloudServer):
    """It needs root, and has an account for root in a database of its own."""

    kind, user, top = CloudKind.SMB, "root", "share/"

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._state, ignore_errors=True)

    def command(self):
        # The paths of its sockets must be short.
        self._state = state = Path(tempfile.mkdtemp(prefix="smb-", dir="/tmp"))
        places = ("private", "lock", "state", "cache", "pid", "ncalrpc")
        words = {"private": "dir", "ncalrpc": "dir"}
        lines = [
            "[global]",
            f"smb ports = {self.port}",
            f"interfaces = {HOST}",
            "bind interfaces only = yes",
            "load printers = no",
            "disable netbios = yes",
            f"log file = {state}/log",
            *(f"{each} {words.get(each, 'directory')} = {state}/{each}" for each in places),
            "[share]",
            f"path = {self.root}",
            "read only = no",
        ]
        for each in places:
            (state / each).mkdir()
        (config := state / "smb.conf").write_text("\n".join(lines))
        subprocess.run(
            ["pdbedit", "-s", config, "-a", "-t", "-u", self.user],
            input=f"{self.secret}\n" * 2,
            text=True,
            capture_output=True,
            check=True,
        )
        return ["/usr/sbin/smbd", "-F", "--no-process-group", "--debug-stdout", "-s", config]

    def options(self, port):
        return {"host": HOST, "port": port, **self._login()}


class Sftp(CloudServer):
    """rclone's own, which takes a password. `Sshd` is OpenSSH's, which takes a key."""

    kind, user = CloudKind.SFTP, "someone"

    def command(self):
        login = ["--user", self.user, "--pass", self.secret, "--cache-dir", self.folder / "keys"]
        where = ["--addr", f"{HOST}:{self.port}", _BRIEF_CACHE, self.root]
        return ["rclone", "serve", "sftp", "--authorized-keys=", *login, *where]

    def options(self, port):
        return {"host": HOST, "port": port, **self._login()}


def make_certificate(path, name=f"IP:{HOST}"):
    """A self-signed one, with its key in the same file."""
    request = ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=nas", "-days", "2"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", "-"]
    made = subprocess.run(
        [*request, *key, "-addext", f"subjectAltName={name}"], capture_output=True, check=True
    )
    path.write_bytes(made.stdout)
    return path

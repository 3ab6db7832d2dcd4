"""A server behind a proxy, which notes every state of the repository and every upload."""

import http.client
import re
import shutil
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import quote

from tests.support.clouds import S3
from tests.support.files import contents, write
from tests.support.http_proxy import Exchange, HttpProxy
from tests.support.sshd import HOST

FOLDER = "Backups"
SEGMENT = re.compile(r"data/\d+/(\d+)")
"""It also finds the name under which a segment is uploaded."""


@dataclass(frozen=True)
class State:
    files: dict
    cause: str


class Remote(HttpProxy):
    """`fate` is given each `Exchange`, with its body read."""

    def __init__(self, server):
        super().__init__(server.port, decide=self._decide, after_change=self.note_state)
        self.server = server
        self._files = _Bucket(server) if isinstance(server, S3) else _Folder(server)
        self.reset({})

    def place(self):
        return self.server.place(FOLDER, port=self.port)

    def reset(self, files):
        self._files.replace(files)
        self.fate, self.states, self.requests = Exchange.pass_on, [State(files, "the start")], []
        self.late_segments = set()
        """Those whose upload was held back, and arrived as a file of the repository."""
        self.segments = defaultdict(set)
        """All that was ever sent under each number, whether or not it arrived."""
        for name, data in files.items():
            self._note_upload(name, data)

    def download(self):
        return self._files.read()

    def note_state(self, request):
        self.states.append(State(self._files.read_after(request), str(request)))

    def note_late(self, request):
        name = request.path.partition(f"/{FOLDER}/")[2]
        if request.method == "PUT" and SEGMENT.fullmatch(name):
            self.late_segments.add(name)

    def _decide(self, exchange):
        if (request := exchange.whole()).method == "PUT":
            self._note_upload(request.path, b"".join(request.body))
        self.fate(exchange)

    def _note_upload(self, name, data):
        if segment := SEGMENT.search(name):
            self.segments[int(segment[1])].add(data)


class _Folder:
    def __init__(self, server):
        self._path, self._seen = server.root / FOLDER, {}

    def replace(self, files):
        shutil.rmtree(self._path, ignore_errors=True)
        write(self._path, files)
        self._seen = {data: data for data in files.values()}

    def read(self):
        """The states share their equal files, to save memory."""
        found = contents(self._path)
        return {name: self._seen.setdefault(data, data) for name, data in found.items()}

    def read_after(self, request):
        return self.read()


class _Bucket:
    def __init__(self, server):
        self._port, self._top, self._files = server.port, f"/{server.top}", {}

    def replace(self, files):
        for name in self._files.keys() - files.keys():
            self._ask("DELETE", name)
        for name, data in files.items():
            if self._files.get(name) != data:
                self._ask("PUT", name, data)
        self._files = files

    def read(self):
        listed = self._request("GET", f"{self._top}?prefix={FOLDER}/").decode()
        names = re.findall(f"<Key>{FOLDER}/(.*?)</Key>", listed)
        return {name: self._ask("GET", name) for name in names}

    def read_after(self, request):
        """A request changes only the object that it names."""
        name = request.path.removeprefix(f"{self._top}{FOLDER}/")
        self._files = {other: data for other, data in self._files.items() if other != name}
        if (data := self._ask("GET", name)) is not None:
            self._files[name] = data
        return self._files

    def _ask(self, method, name, body=None):
        return self._request(method, quote(f"{self._top}{FOLDER}/{name}"), body)

    def _request(self, method, target, body=None):
        login = "AWS4-HMAC-SHA256 Credential=KEYID/20200101/us-east-1/s3/aws4_request"
        headers = {"Authorization": login, "Content-Type": "application/octet-stream"}
        with closing(http.client.HTTPConnection(HOST, self._port)) as connection:
            connection.request(method, target, body, headers)
            answer = connection.getresponse()
            data = answer.read()
        assert answer.status < 300 or answer.status == 404, data
        return None if answer.status == 404 else data

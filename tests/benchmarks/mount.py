"""Our mount beside `borg mount`, on the same repository: in a folder, on a server, in a cloud.

python -m tests.benchmarks.mount --work DIR [--scale 1] [--rounds 3] [folder] [server] [cloud]

At scale 1 there are 10,000 small files, 50 to a folder; a folder of 20,000 empty ones; 50 files of
4 MB; and one of 200 MB. Each figure is from a fresh mount, whose CPU time and memory are given.
The server and the cloud are on loopback, with 50 ms added to each request. The cloud is MinIO,
which must be on the PATH. Borg cannot mount a cloud, and reads only the first 200 small files from
the server, since it waits for each.
"""

import argparse
import contextlib
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import psutil

from tests.benchmarks import report
from tests.benchmarks.cloud import DELAY, READ_ALL, CloudHaypile, Minio
from tests.benchmarks.ssh import served
from tests.benchmarks.tools import BIN, Haypile
from tests.support.files import noise, write
from tests.support.http_proxy import HttpProxy
from tests.support.relay import Relay
from tests.support.sshd import Sshd

WORK = {
    "small/0": ("200 small files", READ_ALL),
    "small": ("All small files", READ_ALL),
    "flat": ("Listing the large folder", ("ls", "-lU")),
    "media": ("The files of 4 MB", READ_ALL),
    "large": ("The large file", READ_ALL),
}


def fill(source, scale):
    small = range(int(10_000 * scale))
    write(source, {f"small/{n // 200}/{n // 50}/{n}": b"%100d" % n for n in small})
    write(source, {f"flat/{n}": b"" for n in range(int(20_000 * scale))})
    write(source, {"large/file": b""})
    with (source / "large/file").open("wb") as large:
        for number in range(int(50 * scale)):
            write(source, {f"media/{number}": noise(4_000_000, seed=2 * number)})
            large.write(noise(4_000_000, seed=2 * number + 1))


@contextlib.contextmanager
def in_a_folder(scratch, source):
    yield Haypile(scratch, source)


@contextlib.contextmanager
def on_a_server(scratch, source):
    with Sshd(scratch / "server") as sshd, Relay(sshd.port, DELAY) as relay:
        tool = served(Haypile(scratch, source), sshd, relay.port)
        tool.environment |= {"BORG_REPO": tool.place, "BORG_RSH": sshd.rsh()}
        yield tool


@contextlib.contextmanager
def in_a_cloud(scratch, source):
    with Minio(scratch / "server") as server, HttpProxy(server.port, DELAY) as proxy:
        tool = CloudHaypile(scratch, source)
        tool.aim(server, proxy.port, "backups")
        yield tool


PLACES = {"folder": in_a_folder, "server": on_a_server, "cloud": in_a_cloud}


@contextlib.contextmanager
def ours(tool, folder, plan="bench"):
    tool.run(tool.program, "mount", plan, folder)
    try:
        (claim,) = Path(tool.environment["HOME"]).rglob("locks/mount-*")
        yield (folder / "latest").resolve(), psutil.Process(int(claim.read_text()))
    finally:
        tool.run(tool.program, "unmount", plan)


@contextlib.contextmanager
def borgs(tool, folder):
    process = subprocess.Popen([BIN / "borg", "mount", "-f", "::", folder], env=tool.environment)
    try:
        while not os.path.ismount(folder) and process.poll() is None:
            time.sleep(0.05)
        yield folder / os.listdir(folder)[0], psutil.Process(process.pid)
    finally:
        subprocess.run(["fusermount3", "-u", folder], check=True)
        process.wait()


def cost(mount, tool, name):
    (folder := tool.target / "mounted").mkdir(exist_ok=True)
    with mount(tool, folder) as (backup, server):
        cpu, start = sum(server.cpu_times()[:2]), time.monotonic()
        path = backup / tool.source.relative_to("/") / name
        subprocess.run([*WORK[name][1], path], check=True, stdout=subprocess.DEVNULL)
        seconds = time.monotonic() - start
        return seconds, sum(server.cpu_times()[:2]) - cpu, server.memory_info().rss / 1e6


def measure(place, tool, rounds):
    tool.create()
    tool.back_up("only")
    for name, (title, _) in WORK.items():
        has_peer = place == "folder" or (place == "server" and name != "small")
        costs = defaultdict(list)
        for mount in [ours, borgs][: 1 + has_peer] * rounds:
            costs[mount].append(cost(mount, tool, name))
        cells = [
            "{:.2f} / {:.2f} / {:.0f}".format(*map(median, zip(*each, strict=True)))
            for each in costs.values()
        ]
        yield [f"{place}: {title}", *cells, ""][:3]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="*", default=list(PLACES))
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory(dir=options.work.resolve()) as scratch:
        fill(source := Path(scratch, "source"), options.scale)
        for place in options.places:
            with PLACES[place](Path(scratch, place), source) as tool:
                rows += measure(place, tool, options.rounds)
    print(report.table(["Wall s / CPU s / MB", "Haypile", "`borg mount`"], rows))


if __name__ == "__main__":
    main()

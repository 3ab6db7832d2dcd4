"""On S3 on loopback with 50 ms added to each request, beside restic: time, requests and space.

python -m tests.benchmarks.cloud --work DIR [--rounds 3] [home] [tar] [media] [tiny]

The server is MinIO, which must be on the PATH: moto reads a whole object for each range. The server
and the delaying proxy share the cores with the tool. Memory is the client's, rclone included.
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import tempfile
import threading
from collections import defaultdict
from pathlib import Path
from statistics import median

import psutil

from tests.benchmarks import report, workloads
from tests.benchmarks.tools import Haypile, Restic
from tests.support.clouds import S3
from tests.support.files import noise, write
from tests.support.http_proxy import HttpProxy
from tests.support.sshd import HOST

DELAY, HOURS = 0.05, 60
READ_ALL = "sh", "-c", 'tar -c -C "$1" . | cat >/dev/null', "sh"


class Minio(S3):
    def command(self):
        keys = f"MINIO_ROOT_USER={self.user}", f"MINIO_ROOT_PASSWORD={self.secret}"
        quiet = "MINIO_UPDATE=off", "MINIO_BROWSER=off", f"HOME={self.folder}"
        return ["env", *keys, *quiet, "minio", "server", f"--address={HOST}:{self.port}", self.root]


class CloudHaypile(Haypile):
    def aim(self, server, port, folder):
        options = {"type": "s3", **server.options(port)}
        self.environment |= {f"RCLONE_CONFIG_S_{k.upper()}": v for k, v in options.items()}
        self.place = f"rclone:s:{server.top}{folder}"

    def restore_one(self, path):
        return self.run(self.program, "restore", "bench", path, "--to", self.target / "one")

    def read_mounted(self, folder):
        top = self.run(self.program, "mount", "bench").output.decode().strip()
        try:
            return self.run(*READ_ALL, f"{top}/latest{folder}")
        finally:
            self.run(self.program, "unmount", "bench")

    def prune_all_but_last(self):
        self.run(self.program, "set", "bench", "--keep-last", "1")
        return self.run(self.program, "prune", "bench")


class CloudRestic(Restic):
    def aim(self, server, port, folder):
        self.environment |= {
            "RESTIC_REPOSITORY": f"s3:http://{HOST}:{port}/{server.top}{folder}",
            "AWS_ACCESS_KEY_ID": server.user,
            "AWS_SECRET_ACCESS_KEY": server.secret,
        }

    def hourly(self):
        both = 'restic backup --quiet "$1" && restic forget --quiet --keep-last 2 --prune'
        return self.run("sh", "-c", both, "sh", self.source)

    def restore_one(self, path):
        return self.run("restic", "restore", "latest", "--include", path, "--target", "one")


def nameless_bytes(home):
    """Of the open files in that folder that have no name, as a spooled segment has none."""
    sizes = {}
    for process in psutil.Process().children(recursive=True):
        for link in Path(f"/proc/{process.pid}/fd").glob("*"):
            with contextlib.suppress(OSError):
                if os.readlink(link).startswith(home) and not (found := link.stat()).st_nlink:
                    sizes[found.st_ino] = found.st_blocks * 512
    return sum(sizes.values())


def kept_bytes(home):
    """Without the catalog and the files cache, which every destination has."""
    usage = subprocess.check_output(["du", "-sB1", "--exclude=catalog", home])
    return int(usage.split()[0])


class Bench:
    def __init__(self, server, proxy, scratch):
        self.server, self.proxy, self.scratch = server, proxy, scratch
        self.rows = defaultdict(lambda: defaultdict(list))

    def tool(self, kind, source):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        tool = kind(folder, source)
        tool.aim(self.server, self.proxy.port, folder.name)
        tool.create()
        return tool

    def measure(self, row, tool, step, *arguments):
        home, done, spooled = tool.environment["HOME"], threading.Event(), [0]

        def sample():
            while not done.wait(0.3):
                with contextlib.suppress(OSError):
                    spooled.append(nameless_bytes(home))

        self.proxy.requests.clear()
        threading.Thread(target=sample, daemon=True).start()
        cost = step(*arguments)
        done.set()
        disk = max(spooled) + kept_bytes(home)
        figures = cost.seconds, len(self.proxy.requests), cost.peak_bytes / 1e6, disk / 1e6
        self.rows[row][tool.name].append(figures)

    def workload(self, name, source, kinds):
        for tool in (self.tool(kind, source) for kind in kinds):
            workloads.warm(source)
            self.measure(f"{name}, first", tool, tool.back_up, "first")
            self.measure(f"{name}, again", tool, tool.back_up, "again")
            self.measure(f"{name}, restore", tool, tool.restore)
            subprocess.run(["diff", "-rq", "--no-dereference", source, tool.restored], check=True)

    def hours(self, name, source, kind):
        """Each hour, 20 files of 10 kB are rewritten, and a backup is pruned."""
        tool, edits = self.tool(kind, source), source / "edits"
        tool.keep_two()
        for hour in range(-2, HOURS if kind is CloudHaypile else 3):
            write(edits, {str(each): noise(10_000, 1000 + 20 * hour + each) for each in range(20)})
            self.measure(f"{name}, hourly", tool, tool.hourly) if hour >= 0 else tool.back_up("")
        self.measure(f"{name}, one small file", tool, tool.restore_one, edits / "7")
        shutil.rmtree(edits)

    def narrow(self, name, source):
        """With uploads slower than the backup, the spool is full. Then the mount is read."""
        tool = self.tool(CloudHaypile, source)
        tool.run(tool.program, "set", "bench", "--upload-limit", "40MB")
        self.measure(f"{name}, first, at 40 MB/s", tool, tool.back_up, "first")
        folder = source / "include" if name == "home" else source
        self.measure(f"{name}, reading {folder.name} in the mount", tool, tool.read_mounted, folder)

    def growth(self, count):
        """The same 20 MB, in few files or in many."""
        source, size = self.scratch / f"{count} files", 20_000_000 // count
        write(source, {f"{n // 50}/{n}": noise(size, n) for n in range(count)})
        tool = self.tool(CloudHaypile, source)
        tool.back_up("first")
        self.measure(f"{count} files, restore", tool, tool.restore)
        write(source, {f"{n // 50}/{n}": noise(size, count + n) for n in range(count) if n % 3})
        tool.back_up("second")
        self.measure(f"{count} files, prune", tool, tool.prune_all_but_last)

    def table(self):
        header = ["", "Tool", "Seconds", "Requests", "Most requests", "Peak MB", "Local disk MB"]
        lines = []
        for row, tools in self.rows.items():
            for name, figures in sorted(tools.items()):
                seconds, requests, memory, disk = zip(*figures, strict=True)
                cells = median(requests), max(requests), max(memory), max(disk)
                lines.append([row, name, f"{median(seconds):.1f}", *(f"{c:.0f}" for c in cells)])
        return report.table(header, lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["home", "media"])
    parser.add_argument("--work", type=Path, required=True, help="needs about 30 GB")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    work, kinds = options.work.resolve(), [CloudHaypile, CloudRestic]
    sources = {name: workloads.build(name, work) for name in options.workloads}
    scratch = Path(tempfile.mkdtemp(dir=work))
    with Minio(scratch / "server") as server, HttpProxy(server.port, DELAY) as proxy:
        bench = Bench(server, proxy, scratch)
        try:
            for name, source in sources.items():
                for number in range(options.rounds):
                    bench.workload(name, source, kinds[::-1] if number % 2 else kinds)
                bench.narrow(name, source)
            for kind in kinds:
                bench.hours(*next(iter(sources.items())), kind)
            for count in (1000, 100_000):
                bench.growth(count)
        finally:  # What was measured is worth having, even if the run is cut short.
            print(bench.table(), flush=True)
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()

"""Every command at a usual size and ten times that, on a folder, a server and a cloud, beside Borg.

python -m tests.benchmarks.commands --work DIR [--files 1500] [--backups 3] [--cpu]
    [--places folder server cloud] [--sizes usual files backups plans]

Each program gets a copy of the same repository, and begins as a new computer would. The server is
sshd and the cloud is WebDAV, both on loopback. A figure is from one run of the whole command.
`free-space` removes half of the backups, and `prune` one. `advise` is left out, since it samples
for a fixed time.
"""

import argparse
import contextlib
import json
import random
import shutil
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from tests.benchmarks import report
from tests.benchmarks.ssh import served
from tests.benchmarks.tools import Borg, Haypile
from tests.support import damage
from tests.support.clouds import WebDav
from tests.support.files import write
from tests.support.http_proxy import HttpProxy
from tests.support.sshd import Sshd

PLACES = ("folder", "server", "cloud")
SIZES = ("usual", "files", "backups", "plans")
FILES_IN_A_FOLDER, FILES_EDITED = 20, 20
REPAIR = "verify --repair"
EVEN_WITH_LOSS = "sh", "-c", '"$@" || [ $? = 1 ]', "sh"


@dataclass(frozen=True)
class Size:
    files: int
    backups: int
    plans: int = 1


def grow(usual, grown):
    return usual if grown == "usual" else replace(usual, **{grown: 10 * getattr(usual, grown)})


def file_name(number):
    folder = number // FILES_IN_A_FOLDER
    return f"{folder // 10}/{folder}/file {number}.txt"


def edit(source, size, turn):
    edited = [0, *random.Random(turn).sample(range(1, size.files), FILES_EDITED - 1)]
    write(source, {file_name(n): b"file %d in turn %d" % (n, turn) for n in edited})


def prepare(folder, size):
    """Returns the tool that made the backups. Further plans back up a single folder, once."""
    source = write(folder / "source", {file_name(n): b"file %d" % n for n in range(size.files)})
    tool = Haypile(folder / "original", source)
    tool.create()
    tool.run(tool.program, "set", "bench", "--keep-all", "--no-checks")
    for turn in range(size.backups):
        edit(source, size, turn)
        tool.back_up("")
    for name in map(str, range(1, size.plans)):
        tool.run(tool.program, "add", name, "--source", source / "0/1", "--to", tool.place)
        tool.run(tool.program, "backup", name)
    edit(source, size, size.backups)
    return tool


def commands(original, place):
    """By the name of its row: our arguments, and those with which Borg does the same."""
    listed = original.run(original.program, "list", "bench", "--json").output
    names, source = [backup["name"] for backup in json.loads(listed)], original.source
    first, *more = older_half = names[: len(names) // 2]
    last = names[-1]
    file, other = source / file_name(0), source / file_name(1)
    stored, newest = file.relative_to("/"), f"::{last}"
    return {
        "connect": (["connect", place], ["info"]),
        "set": (["set", "bench", "--activate"],),
        "list": (["list", "bench"], ["list"]),
        "ls": (["ls", "bench", file.parent], ["list", newest, stored.parent]),
        "find": (["find", "bench", "file 7"],),
        "versions": (["versions", "bench", file],),
        "deleted": (["deleted", "bench"],),
        "diff": (["diff", "bench", first, last], ["diff", f"::{first}", last]),
        "show": (["show", "bench", file], ["extract", "--stdout", newest, stored]),
        "restore a file": (["restore", "bench", file, "--to", "1"], ["extract", newest, stored]),
        "restore": (["restore", "bench", "--to", "all"], ["extract", newest]),
        "undo": (["undo"],),
        "mount": (["mount", "bench"],),
        "unmount": (["unmount", "bench"],),
        "backup, reading all": (["backup", "bench"], ["create", "::own-1", source]),
        "backup": (["backup", "bench"], ["create", "::own-2", source]),
        "backup --dry-run": (["backup", "bench", "--dry-run"], ["create", "-n", "::c", source]),
        "status": (["status", "bench"],),
        "run-due": (["run-due"],),
        "storage": (["storage", "bench"], ["info", newest]),
        "verify --full": (["verify", "bench", "--full"], ["check", "--verify-data"]),
        REPAIR: (["verify", "bench", "--full", "--repair", "--yes"], ["check", "--repair"]),
        "erase --dry-run": (["erase", "bench", other, "--dry-run"],),
        "erase": (
            ["erase", "bench", other, "--yes"],
            ["recreate", "--exclude", other.relative_to("/")],
            ["compact", "--threshold=0"],
        ),
        "free-space": (
            ["free-space", "bench", *older_half, "--yes"],
            ["delete", f"::{first}", *more],
            ["compact"],
        ),
        "set --keep-last": (["set", "bench", "--keep-last", "1"],),
        "prune": (
            ["prune", "bench"],
            ["prune", "--keep-last=1", "--glob-archives=own-*"],
            ["compact"],
        ),
        "pin": (["pin", "bench", "latest"],),
        "key export": (["key", "export", "bench", "key"], ["key", "export", "::", "key"]),
        "key import": (["key", "import", "bench", "key"], ["key", "import", "::", "key"]),
        "passwd": (["passwd", "bench"], ["key", "change-passphrase"]),
        "export": (["export"],),
        "remove": (["remove", "bench"],),
    }


def spoil_first_file(original, copy):
    """Its contents are in no other backup, nor in the source, so a repair gives them up."""
    places = damage.places(original.repository)
    segment, offset = next(at for chunk_id, at in places.items() if chunk_id != damage.MANIFEST)
    damage.flip(damage.segment_file(copy.repository, segment), offset + 50)


def newcomer(kind, folder, original):
    tool = kind(folder / kind.__name__, original.source)
    shutil.copytree(original.repository, tool.repository)
    tool.environment |= {
        "BORG_NEW_PASSPHRASE": "another",
        "BORG_DISPLAY_PASSPHRASE": "no",
        "BORG_CHECK_I_KNOW_WHAT_I_AM_DOING": "YES",
    }
    return tool


@contextlib.contextmanager
def tools_at(place, folder, original):
    """Yields ours, Borg if it can go there, and the requests that a cloud has had."""
    ours = newcomer(Haypile, folder, original)
    if place == "folder":
        yield ours, newcomer(Borg, folder, original), None
    elif place == "server":
        with Sshd(folder / "server") as sshd:
            yield served(ours, sshd), served(newcomer(Borg, folder, original), sshd), None
    else:
        server = WebDav(folder / "server")
        ours.repository = ours.repository.rename(server.root / "Backups")
        with server, HttpProxy(server.port) as proxy:
            options = {"type": "webdav", **server.options(proxy.port)}
            ours.environment |= {f"RCLONE_CONFIG_S_{k.upper()}": v for k, v in options.items()}
            ours.place = "rclone:s:Backups"
            yield ours, None, proxy.requests


def measure(place, folder, original, figure):
    """Yields each row's name and its cell."""
    with tools_at(place, folder, original) as (ours, borg, requests):
        for name, (arguments, *of_borg) in commands(original, ours.place).items():
            program = [ours.program]
            if name == REPAIR:
                program[:0] = EVEN_WITH_LOSS
                for tool in filter(None, (ours, borg)):
                    spoil_first_file(original, tool)
            before = len(requests or ())
            cell = f"{getattr(ours.run(*program, *arguments), figure):.2f}"
            if requests is not None:
                cell += f" ({len(requests) - before})"
            elif of_borg:
                costs = (borg.run(borg.program, *each) for each in of_borg)
                cell += f" / {sum(getattr(cost, figure) for cost in costs):.2f}"
            yield name, cell


def table(place, columns):
    title = "cloud: seconds (requests)" if place == "cloud" else f"{place}: ours / Borg"
    names = next(iter(columns.values()))
    rows = [[name, *(column[name] for column in columns.values())] for name in names]
    return report.table([title, *columns], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--files", type=int, default=1500)
    parser.add_argument("--backups", type=int, default=3)
    parser.add_argument("--places", nargs="+", choices=PLACES, default=PLACES)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--cpu", action="store_true", help="CPU seconds, for a busy machine")
    options = parser.parse_args()
    usual, figure = (
        Size(options.files, options.backups),
        "cpu_seconds" if options.cpu else "seconds",
    )
    columns = defaultdict(dict)
    try:
        for grown in options.sizes:
            size = grow(usual, grown)
            heading = "Usual" if grown == "usual" else f"{getattr(size, grown):,} {grown}"
            with tempfile.TemporaryDirectory(dir=options.work.resolve()) as scratch:
                original = prepare(Path(scratch), size)
                # Plans weigh on this computer alone, so one place shows their cost.
                for place in options.places[: 1 if grown == "plans" else None]:
                    cells = measure(place, Path(scratch, place), original, figure)
                    columns[place][heading] = dict(cells)
    finally:  # What was measured is worth having, even if the run is cut short.
        print(f"Usual is {usual.files:,} files, {usual.backups} backups and one plan.\n")
        for place, measured in columns.items():
            print(table(place, measured))


if __name__ == "__main__":
    main()

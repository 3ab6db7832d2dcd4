"""Every page of the window, and listing a folder, at a usual size and at ten times that.

    python -m tests.benchmarks.pages --work DIR [--scale 10]

At scale 1 there are 3 plans. The first has 100 backups of 100,000 files in one folder and 20,000
in small ones, 1,000 exclusions, and 200 runs, the last ten of which skipped 5,000 files. Its
catalog and history are written directly, and its destination is unplugged while pages are timed.
`restore_page` times what needs real backups. DIR is kept, and used again.
"""

import argparse
import hashlib
import json
import os
import stat
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path

from tests.benchmarks import restore_page
from tests.benchmarks.photos import memory
from tests.benchmarks.restore_page import WANTED, WORDS, browse, isolate, open_each_page, report


def entry(folder, name, version=0, mode=stat.S_IFREG | 0o644, size=100):
    from app.catalog import items

    item = {b"path": folder[1:] + b"/" + name, b"mode": mode, b"uid": 0, b"gid": 0}
    item[b"mtime"] = (1_700_000_000 + version) * 10**9
    if stat.S_ISREG(mode):
        item[b"chunks"] = [(hashlib.sha256(b"%b %d" % (name, version)).digest(), size, size)]
    return name, items.pack(item), size


def subfolders(folder, names):
    return [entry(folder, name, mode=stat.S_IFDIR | 0o755) for name in names]


def files(folder, numbers, version=0):
    names = (f"{WORDS[n % len(WORDS)]} {n:06}.{'txt' if n % 10 else 'jpg'}" for n in numbers)
    return [entry(folder, name.encode(), version) for name in names]


def fill_catalog(view, plan, model, skipped, scale):
    """Each backup changes one small folder. The newest is the last in the history."""
    from app.catalog.writer import SeriesWriter
    from app.domain.paths import at_most, parents, split

    source = model.roots[0].path
    big, tree, count = source + b"/Big", source + b"/Tree", 100 * scale
    small = {tree + b"/%04d" % n: range(100 * n, 100 * n + 100) for n in range(200 * scale)}
    names, gaps = [split(path)[1] for path in small], at_most(1000, skipped[: 100 * scale])
    with view.reading() as reader:
        stamp = reader.timeline.stamp
    with closing(SeriesWriter(view._unlock(), plan.id)) as writer:
        writer.remove({model.id})
        for number in range(count):
            writer.begin()
            changed = list(small)[number : number + 1] if number else small
            for path in changed:
                writer.put_folder(path, files(path, small[path], number), [])
            if not number:
                for path in (source, *parents(source)):
                    above, name = split(path)
                    if name:
                        writer.put_folder(above, [], subfolders(above, [name]))
                writer.put_folder(source, [], subfolders(source, [b"Big", b"Tree"]))
                writer.put_folder(big, files(big, range(100_000 * scale)), [])
            if number < 2:
                lost = [] if number else [entry(tree, WANTED.encode())]
                writer.put_folder(tree, lost, subfolders(tree, names))
            writer.keep([*small, big, tree, source, *parents(source)])
            time = model.time - timedelta(hours=count - number)
            made = {"time": time, "order": number + 1, "gaps": gaps, "computer": ""}
            writer.publish(replace(model, id=f"{number:064x}", name=f"{number}", **made))
        writer.mark_current(stamp)


def fill_history(service, model, skipped, scale):
    from app.domain.run import FileNote, NoteKind, Outcome, RunDetails

    notes = tuple(FileNote(NoteKind.SKIPPED, path, "Permission denied") for path in skipped)
    run = replace(model, outcome=Outcome.INCOMPLETE, shortfalls=len(notes))
    for left in reversed(range(200 * scale)):
        service.history.add(RunDetails(run, notes if left < 10 else ()))


def prepare(work, scale):
    from app.domain.destination import PasswordStorage
    from app.domain.plan import Selection, Settings
    from app.domain.schedule import Frequency, Schedule
    from app.service import Service

    (source := work / "source").mkdir()
    patterns = tuple(f"dir{n}/*" if n % 2 else f"*.kind{n}" for n in range(1000 * scale))
    selection = Selection((bytes(source),), patterns=patterns)
    skipped = [b"%b/no/%d/%d" % (bytes(source), n // 100, n) for n in range(5000 * scale)]
    with closing(Service()) as service:
        for number in range(3 * scale):
            settings = Settings(f"Plan {number:02}", selection, Schedule(Frequency.NEVER))
            place = [bytes(work / f"backups {number}")]
            service.plans.create(settings, place, "benchmark", PasswordStorage.FILE)
            plan = service.plans.all()[-1]
            run = service.backups.start(plan)[0].wait().run
            if not number:
                view = service.browse.view(plan, run.repository_id)
                fill_catalog(view, plan, view.backups()[0], skipped, scale)
                fill_history(service, run, skipped, scale)
            selection = replace(selection, patterns=patterns[:10])


def list_the_large_folder(work):
    from tests.benchmarks.mount import ours
    from tests.benchmarks.tools import Haypile

    tool = Haypile(work / f"commands {os.getpid()}", work / "source")
    tool.environment["HOME"], big = str(work / "home"), work / "source/Big"
    for options in ([], ["--json"], ["--deleted"]):
        cost = tool.run(tool.program, "ls", "Plan 00", big, *options)
        name = " ".join(["haypile ls", *options])
        yield from [(name, None, "s", cost.seconds, 0), (name, None, "CPU s", cost.cpu_seconds, 0)]
        yield name, None, "MB", cost.peak_bytes / 1e6, 0
    (folder := tool.target / "mounted").mkdir()
    with ours(tool, folder, "Plan 00") as (backup, server):
        inside = (work / "source/Tree/0000").relative_to("/")
        cost = tool.run("ls", "-l", *(each / inside for each in folder.iterdir()))
        yield "ls of a small folder of every backup in the mount", None, "s", cost.seconds, 0
        before = sum(server.cpu_times()[:2])
        cost = tool.run("ls", "-U", backup / big.relative_to("/"))
        yield "ls in the mount", None, "s", cost.seconds, 0
        yield "ls in the mount", None, "CPU s", sum(server.cpu_times()[:2]) - before, 0
        yield "ls in the mount", None, "MB", server.memory_info().rss / 1e6, 0


def use_the_window(user, watch, options):
    from PySide6.QtCore import Qt

    from ui.gui.navigation import LINKS

    open_each_page(user, watch)
    for link in LINKS.values():
        go_there = partial(user.open_page, link.title)
        watch.time(f"Open {link.title} again", None, go_there, lambda: user.bridge.idle)
    user.open_page("Folders")
    browse(user, watch, 100_000 * options.scale)
    user.open_page("Folders")
    user.select("Big")
    watch.time_list("Open the large folder", None, partial(user.key, Qt.Key.Key_Return))
    model = user.table.rows_model
    for name, row in (("Scroll to its middle", 50_000), ("Scroll on from there", 70_000)):
        index = model.index(row * options.scale, 0)
        scroll, shown = partial(user.table.scrollTo, index), partial(model.display, index.row())
        watch.time(name, None, scroll, shown)
    watch.note("Memory", None, "MiB", memory())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--only", choices=["listing", "window"])
    parser.add_argument("--visit", action="store_true", help=argparse.SUPPRESS)
    parser.set_defaults(size=(1100, 720))
    options = parser.parse_args()
    if options.visit:
        return restore_page.measure(options, use_the_window)
    work = options.work.resolve() / f"scale {options.scale}"
    work.mkdir(parents=True, exist_ok=True)
    isolate(work)
    if not (work / "source").exists():
        prepare(work, options.scale)
    figures = [] if options.only == "window" else list(list_the_large_folder(work))
    if options.only != "listing":
        (work / "backups 0").rename(work / "unplugged")
        try:
            command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--visit"]
            figures += json.loads(subprocess.check_output(command))
        finally:
            (work / "unplugged").rename(work / "backups 0")
    return report(figures)


if __name__ == "__main__":
    sys.exit(main())

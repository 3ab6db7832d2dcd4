"""How quickly the pages answer with many files and backups, measured through the real window.

    python -m tests.benchmarks.restore_page --work DIR

Each time runs from the click or the key to the painted answer. The window runs in a process of
its own, on the display if there is one. It exits with 1 when a target is missed.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections import defaultdict
from functools import partial
from pathlib import Path

from tests.benchmarks.photos import look_at_photos, memory, write_photos

CHANGING = 0.01
FILES_PER_FOLDER = 100
WORDS = ("report", "Résumé", "photo", "invoice", "notes", "draft", "song", "budget")
WANTED = "the lost letter.txt"


def isolate(work):
    """Before anything reads the environment."""
    os.environ.setdefault("XAUTHORITY", str(Path.home() / ".Xauthority"))
    for name in list(os.environ):
        if name.startswith(("BORG_", "XDG_")):
            del os.environ[name]
    (work / "home").mkdir(exist_ok=True)
    (work / "run").mkdir(0o700, exist_ok=True)
    no_bus = f"unix:path={work}/run/none"
    os.environ.update(
        HOME=str(work / "home"),
        XDG_RUNTIME_DIR=str(work / "run"),
        DBUS_SESSION_BUS_ADDRESS=no_bus,
        DBUS_SYSTEM_BUS_ADDRESS=no_bus,
        BORG_PASSPHRASE="benchmark",
        QT_QPA_PLATFORM="xcb" if os.environ.get("DISPLAY") else "offscreen",
    )


def path_of(source, number, big_folder):
    folder = "Big" if number < big_folder else f"Tree/{number // FILES_PER_FOLDER:04}"
    return source / folder / f"{WORDS[number % len(WORDS)]} {number:06}.txt"


def prepare(work, sizes):
    """Real backups. An interrupted preparation goes on where it stopped."""
    from app.domain.destination import PasswordStorage
    from app.domain.plan import Selection, Settings
    from app.domain.schedule import Frequency, Retention, Schedule
    from app.service import Service

    source, service = work / "source", Service()
    if not service.plans.all():
        write_photos(source / "Pictures", sizes["photos"])
        for number in range(sizes["files"]):
            path = path_of(source, number, sizes["big_folder"])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"File {number}\n" * 20)
        (source / "Tree" / WANTED).write_text(WANTED)
        selection = Selection(sources=(os.fsencode(source),))
        settings = Settings("Home", selection, Schedule(Frequency.NEVER), Retention(enabled=False))
        service.plans.create(
            settings, [os.fsencode(work / "backups")], "benchmark", PasswordStorage.FILE
        )
    (plan,) = service.plans.all()
    repository_id = plan.destinations[0].repository_id
    service.browse.refresh(plan, repository_id).wait()
    for made in range(len(service.browse.view(plan, repository_id).backups()), sizes["backups"]):
        chance = random.Random(made)
        for number in chance.sample(range(sizes["files"]), int(sizes["files"] * CHANGING)):
            path_of(source, number, sizes["big_folder"]).write_text(f"{number} in {made}\n" * 20)
        (job,) = service.backups.start(plan)
        run = job.wait().run
        assert run.counts_as_backup, run
        print(f"Backup {made + 1} of {sizes['backups']}", end="\r", file=sys.stderr)
        (source / "Tree" / WANTED).unlink(missing_ok=True)
    service.close()


class Stopwatch:
    """Times steps, and keeps the longest gap between the ticks of a 2 ms timer during each."""

    def __init__(self, user):
        from PySide6.QtCore import Qt, QTimer

        self.user = user
        self.figures = []
        self._freeze, self._ticked = 0, time.perf_counter()
        self._timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def _tick(self):
        before, self._ticked = self._ticked, time.perf_counter()
        self._freeze = max(self._freeze, self._ticked - before)

    def note(self, name, target, unit, value, freeze=0):
        self.figures.append((name, target, unit, value, freeze))

    def start(self, act):
        self._started = self._ticked = time.perf_counter()
        self._freeze = 0
        act()

    def lap(self, name, target, done, settles=True):
        """The time since `start`."""
        from tests.gui.user import handle_events
        from tests.support.waiting import wait_for

        wait_for(done, pause=handle_events, interval=0.004)
        self.user.window.repaint()
        seconds = time.perf_counter() - self._started
        if settles:
            self.user.settle()
            handle_events(0.02)
        self.note(name, target, "s", seconds, self._freeze)

    def time(self, name, target, act, done):
        self.start(act)
        self.lap(name, target, done)

    def time_list(self, name, target, act, may_be_empty=False):
        """Until the list in view has been answered anew."""
        before = [pane.rows for pane in self.user.browser.panes.values()]

        def answered():
            pane = self.user.browser.pane
            is_new = all(pane.rows is not rows for rows in before)
            return is_new and (pane.rows.total or may_be_empty)

        self.time(name, target, act, answered)


def open_each_page(user, watch):
    from ui.gui.navigation import LINKS

    for link in LINKS.values():
        go_there = partial(user.open_page, link.title)
        watch.time(
            f"Open {link.title} for the first time", None, go_there, lambda: user.bridge.idle
        )


def browse(user, watch, big_folder):
    from PySide6.QtCore import Qt

    from tests.gui.user import ALT, CTRL, loaded_cells

    keys, footer = Qt.Key, user.page.footer

    def key(*arguments):
        return lambda: user.key(*arguments)

    user.open_page("Folders")
    for folder, name in (("Tree", "Open a folder"), ("Big", f"Open a folder of {big_folder:,}")):
        user.select(folder)
        watch.time_list(name, 0.2, key(keys.Key_Return))
        user.select(loaded_cells(user.table)[3])
        for direction in (keys.Key_Left, keys.Key_Right):
            watch.time_list(
                name.replace("Open", "Move on the timeline in"), 0.2, key(direction, ALT)
            )
        if folder == "Big":
            last = big_folder - 1
            watch.time(
                "Go to its end",
                0.2,
                key(keys.Key_End),
                lambda n=last: user.table.rows_model.display(n),
            )
            watch.time(
                "Select all of it, and add up its size",
                None,
                key(keys.Key_A, CTRL),
                lambda: footer.what.text().startswith(f"{big_folder:,} items selected,"),
            )
        watch.time_list("Open a folder", 0.2, key(keys.Key_Backspace))

    user.key(keys.Key_F, CTRL)
    for name, text in (
        ("a rare name", "lost let"),
        ("a common name", "resume"),
        ("one letter", "t"),
    ):
        watch.time_list(f"Search for {name}", 0.5, lambda t=text: user.browser.search.setText(t))
    watch.time_list("List recently deleted files", 0.5, lambda: user.open_page("Recently deleted"))
    watch.time_list("Compare with the backup before", 0.5, lambda: user.open_page("Changes"))
    other = user.browser.pane.other
    other.setFocus()
    watch.time_list("Compare the last backup with the first", 0.5, key(keys.Key_End))
    user.key(keys.Key_Home)
    user.settle()


def restore(user, watch, work):
    wanted, footer = work / "source" / "Tree" / WANTED, user.page.footer
    wanted.unlink(missing_ok=True)
    user.search("lost letter")
    user.select(WANTED)
    user.wait(lambda: footer.outcome.text().endswith("Nothing is replaced."))
    # The preview has just begun to load, as it has when someone clicks on without waiting.
    user.wait(user.bridge.service.jobs.active)
    watch.time(
        "Restore one small file", 2, lambda: user.click_widget(footer.restore_button), wanted.exists
    )
    user.report()
    assert wanted.read_text() == WANTED
    wanted.unlink()


def use_restore_page(user, watch, options):
    from tests.gui.user import loaded_cells

    go_there = partial(user.open_page, "Folders")
    watch.time("Show Folders at first", None, go_there, lambda: loaded_cells(user.table))
    for _round in range(options.rounds):
        browse(user, watch, options.big_folder)
        restore(user, watch, options.work)
    watch.note("Memory after browsing", 160, "MiB", memory())


def look_at_storage(user, watch, options):
    """First with nothing measured, and then again."""
    from PySide6.QtCore import Qt

    for sizes in (options.work / "home").rglob("*.sizes*"):
        sizes.unlink()

    def figures():
        return user.page.feed.figures

    for which in ("at first", "again"):
        watch.start(partial(user.open_page, "Storage"))
        watch.lap(
            f"Storage lists the backups {which}", 1, lambda: user.page.usage.table.values, False
        )
        watch.lap(f"Storage shows their sizes {which}", 1, lambda: figures().alone, False)
        watch.lap(
            f"Storage shows the next backup's need {which}", None, lambda: figures().report.need
        )
        user.open_page("Overview")
    user.open_page("Storage")
    user.settle()
    user.page.backups.list.selectAll()
    user.page.backups.list.setFocus()
    watch.time(
        "Tick every backup",
        0.1,
        lambda: user.key(Qt.Key.Key_Space),
        lambda: user.page.backups.ticked,
    )


VISITS = {
    "photos": lambda user, watch, options: look_at_photos(user, watch, options.work, False),
    "scrolling": lambda user, watch, options: look_at_photos(user, watch, options.work, True),
    "pages": lambda user, watch, _options: open_each_page(user, watch),
    "storage": look_at_storage,
    "browsing": use_restore_page,
}


def measure(options, visit):
    """One visit, within the whole application as its launcher starts it. Prints the figures."""
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    from tests.gui.user import User, handle_events
    from ui.gui.application import run_window
    from ui.gui.window import MainWindow

    def use(window):
        try:
            user = User(window._bridge, window)
            window.show()
            window.activateWindow()
            user.wait(lambda: window.view.isVisible() and window.isActiveWindow())
            window.resize(*options.size)
            user.settle()
            handle_events(0.5)  # No user clicks sooner.
            visit(user, watch := Stopwatch(user), options)
            print(json.dumps(watch.figures))
        except Exception:
            traceback.print_exc()
        QApplication.exit()

    MainWindow.present = lambda window: QTimer.singleShot(0, partial(use, window))
    return run_window(False, b"")


def report(figures):
    values, freezes = defaultdict(list), defaultdict(float)
    for name, target, unit, value, freeze in figures:
        values[name, target, unit].append(value)
        freezes[name] = max(freezes[name], freeze)
    values["Longest freeze of the window", 0.1, "s"].append(max(freezes.values()))
    print("| Work | Median | Worst | Longest freeze | Target |\n|---|---|---|---|---|")
    missed = False
    for (name, target, unit), found in values.items():
        median, digits = statistics.median(found), 3 if unit.endswith("s") else 0
        over = target is not None and median > target
        missed |= over
        row = (median, max(found), freezes[name])
        cells = [f"{one:.{digits}f} {unit}" if one else "" for one in row]
        goal = f"{target} {unit}{' MISSED' * over}" if target else ""
        print(f"| {name} | {' | '.join(cells)} | {goal} |")
    return int(missed)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=200_000)
    parser.add_argument("--photos", type=int, default=20_000, help="how many of the files")
    parser.add_argument("--big-folder", type=int, help="files in one folder (default: half)")
    parser.add_argument("--backups", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--work", type=Path, help="keep the data here, and reuse it")
    parser.add_argument("--size", type=int, nargs=2, default=(1100, 720), help="of the window")
    parser.add_argument("--only", choices=VISITS)
    parser.add_argument("--visit", choices=VISITS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.big_folder = big_folder = options.big_folder or options.files // 2
    if options.visit:
        return measure(options, VISITS[options.visit])
    texts = options.files - options.photos
    if not 10 <= big_folder <= texts - 500 or options.backups < 2 or options.rounds < 1:
        parser.error("it needs 2 backups, 10 files in the big folder and 500 outside it")
    sizes = {
        "files": texts,
        "photos": options.photos,
        "big_folder": big_folder,
        "backups": options.backups,
    }
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).absolute()
        work.mkdir(parents=True, exist_ok=True)
        record = work / "sizes.json"
        if any(work.iterdir()) and not (
            record.exists() and json.loads(record.read_text()) == sizes
        ):
            parser.error(f"{work} is neither empty nor prepared for these sizes")
        record.write_text(json.dumps(sizes))
        isolate(work)
        prepare(work, sizes)
        print(
            f"\n{options.files:,} files, {options.backups} backups, {options.rounds} rounds\n",
            flush=True,
        )
        command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--work", work, "--visit"]
        visits = ["photos"] * (options.rounds - 1) + ["scrolling", "pages", "storage", "browsing"]
        outputs = (
            subprocess.check_output([*command, one])
            for one in ([options.only] if options.only else visits)
        )
        return report([figure for output in outputs for figure in json.loads(output)])


if __name__ == "__main__":
    sys.exit(main())

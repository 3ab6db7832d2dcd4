"""The command line or the window, in a process of its own."""

import itertools
import json
import os
import threading
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from alembic.config import Config
from PySide6.QtWidgets import QApplication

from app.domain.errors import HaypileError
from app.service import Service
from app.store import database, migrations
from tests.faults import processes
from tests.faults.moments import CHILD, FRONT
from ui.cli.main import run
from ui.gui.bridge import Bridge
from ui.gui.bug_reports import log_to_file
from ui.gui.theme import Theme
from ui.gui.window import MainWindow

_numbers = itertools.count()


@dataclass
class Ended:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        return self.out + self.err


class Front:
    def __init__(self, world, main, moment=None, password=None, forks_engines=True):
        self._world = world
        number = next(_numbers)
        self._files = [world.shown / f"{number}.{kind}" for kind in ("out", "err")]

        def begin():
            os.setsid()
            for stream, path in enumerate([os.devnull, *self._files]):
                os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), stream)
            if world.upgraded:
                _become_the_next_version()
            if password:
                os.environ["BORG_PASSPHRASE"] = password
            if forks_engines:
                processes.Engines(
                    world.shown / "engines", lambda: moment and moment.count_in(CHILD)
                )
            if moment:
                moment.count_in(FRONT)
            return main()

        for path in self._files:
            path.touch()
        self.process_id = processes.fork(begin)

    @classmethod
    def of_command(cls, world, arguments, **options):
        return cls(world, lambda: run(list(map(str, arguments))), **options)

    @classmethod
    def of_window(cls, world, work, **options):
        """It quits once the jobs that `work` starts in its service are done."""
        return cls(world, lambda: _window(work), **options)

    @property
    def has_ended(self):
        return self.process_id in self._world.reaper.codes

    def wait(self):
        code = self._world.reaper.code_of(self.process_id)
        return Ended(code, *(path.read_text(errors="replace") for path in self._files))


def _window(work):
    application = QApplication(["haypile"])
    theme = Theme(application)
    log_to_file()
    with closing(Service(interactive=False)) as service, closing(Bridge(service)) as bridge:
        window = MainWindow(bridge)
        window.present()

        def work_and_quit():
            try:
                for job in work(service, service.plans.all()[0]):
                    print(job.wait(), flush=True)
            except HaypileError as error:
                print(error.problem, flush=True)
            finally:
                bridge.post(application.exit)

        threading.Thread(target=work_and_quit).start()
        application.exec()
        theme.deleteLater()
    return 1  # Only the command line tells by its code whether it has succeeded.


def _become_the_next_version():
    """No released version needs a migration yet, so the suite brings one."""
    folders = (Path(migrations.__file__).with_name("versions"), Path(__file__).with_name("next"))
    database.REVISIONS += ("next",)
    set_option = Config.set_main_option

    def with_our_folder(config, name, value):
        set_option(config, name, value)
        set_option(config, "path_separator", "os")
        set_option(config, "version_locations", os.pathsep.join(map(str, folders)))

    Config.set_main_option = with_our_folder

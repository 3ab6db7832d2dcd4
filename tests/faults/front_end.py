"""The command line or the window, in a process of its own."""

import itertools
import os
import threading
from contextlib import closing
from pathlib import Path

from alembic.config import Config
from PySide6.QtWidgets import QApplication

from app.domain.errors import HaypileError
from app.service import Service
from app.store import database, migrations
from tests.faults import processes
from tests.faults.stop_points import CHILD, FRONT_END
from tests.support.commands import CommandResult
from ui.cli.main import run
from ui.gui.bridge import Bridge
from ui.gui.bug_reports import log_to_file
from ui.gui.garbage import collect_only_on_this_thread
from ui.gui.theme import Theme
from ui.gui.window import MainWindow

_numbers = itertools.count()


class FrontEnd:
    def __init__(
        self, computer, main, stop_point=None, password=None, forks_engines=True, first=None
    ):
        self._computer = computer
        number = next(_numbers)
        self._files = [computer.outputs / f"{number}.{kind}" for kind in ("out", "err")]

        def begin():
            os.setsid()
            for stream, path in enumerate([os.devnull, *self._files]):
                os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), stream)
            if first:
                first()
            if computer.upgraded:
                _add_a_migration()
            if password:
                os.environ["BORG_PASSPHRASE"] = password
            if forks_engines:
                processes.ForkedEngines(
                    computer.outputs / "engines",
                    lambda: stop_point and stop_point.count_steps_as(CHILD),
                )
            if stop_point:
                stop_point.count_steps_as(FRONT_END)
            return main()

        for path in self._files:
            path.touch()
        self.process_id = processes.fork(begin)

    @classmethod
    def of_command(cls, computer, arguments, **options):
        return cls(computer, lambda: run(list(map(str, arguments))), **options)

    @classmethod
    def of_window(cls, computer, work, **options):
        """It quits once the jobs that `work` starts in its service are done."""
        return cls(computer, lambda: _window(work), **options)

    @property
    def has_ended(self):
        return self.process_id in self._computer.reaper.codes

    def wait(self):
        code = self._computer.reaper.code_of(self.process_id)
        return CommandResult(code, *(path.read_text(errors="replace") for path in self._files))


def _window(work):
    application = QApplication(["haypile"])
    collect_only_on_this_thread()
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


def _add_a_migration():
    """Makes this process act as a later version, which has one more migration."""
    folders = (Path(migrations.__file__).with_name("versions"), Path(__file__).with_name("next"))
    database.REVISIONS += ("next",)
    set_option = Config.set_main_option

    def with_our_folder(config, name, value):
        set_option(config, name, value)
        set_option(config, "path_separator", "os")
        set_option(config, "version_locations", os.pathsep.join(map(str, folders)))

    Config.set_main_option = with_our_folder

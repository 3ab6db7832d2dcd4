"""What stock Borg makes of the states of a cloud repository. Use it in a fork."""

import contextlib
import logging
import os
import re
import shutil
import sys
from dataclasses import dataclass

from borg import helpers
from borg.archiver import Archiver

from tests.support.files import write
from tests.support.trees import snapshot

_BACKUP = re.compile(r"^[0-9a-f]{12}-\S+Z$", re.MULTILINE)


@dataclass(frozen=True)
class Verdict:
    complaint: str | None
    backups: frozenset
    password: str | None


class StockBorg:
    """Runs its commands unpatched, but builds their parser once, which is most of their cost."""

    def __init__(self, folder, passwords):
        self._folder, self._passwords = folder / "stock", passwords
        self._archiver = Archiver(prog="borg")
        parser = self._archiver.build_parser()
        self._archiver.build_parser = lambda: parser
        self._output = os.memfd_create("output")
        for stream in (1, 2):
            os.dup2(self._output, stream)
        os.environ.update(BORG_BASE_DIR=str(self._folder), BORG_REPO=str(self._folder / "copy"))
        os.environ["BORG_SELFTEST"] = "disabled"

    def judge(self, files, *options):
        """On a fresh copy. The check comes first, since other commands may write an index."""
        for password in self._passwords:
            shutil.rmtree(self._folder, ignore_errors=True)
            write(self._folder / "copy", files)
            os.environ["BORG_PASSPHRASE"] = password
            code, said = self._run("check", *options)
            if "is incorrect" not in said:
                backups = _BACKUP.findall(self._run("list", "--short")[1])
                return Verdict(said if code else None, frozenset(backups), password)
        return Verdict("no password opens it", frozenset(), None)

    def extract(self, name, source):
        """From the copy that was judged last."""
        (into := self._folder / name).mkdir()
        with contextlib.chdir(into):
            code, said = self._run("extract", f"::{name}")
        return said if code else snapshot(into / source.relative_to("/"))

    def _run(self, *arguments):
        logging.getLogger().handlers.clear()
        helpers.init_ec_warnings()
        start = os.fstat(self._output).st_size
        try:
            code = self._archiver.run(self._archiver.parse_args(list(arguments)))
        except Exception as error:
            code = 2
            print(error.get_message() if isinstance(error, helpers.Error) else repr(error))
        sys.stdout.flush()
        sys.stderr.flush()
        return code, os.pread(self._output, 100_000, start).decode(errors="replace")

import os
import subprocess
import sys

import pytest

from app.domain.errors import Problem, Reason
from tests.support import PASSWORD
from ui.gui import requirements
from ui.text import bug_report


def test_details_have_versions_and_the_log_but_no_secret(home):
    bug_report.log_file().parent.mkdir(parents=True)
    bug_report.log_file().write_text(f"failed in {home}/notes\nPGPASSWORD=hunter2 pg_dump\n")
    said = f"ValueError: {PASSWORD} at https://me:p@ss@host/x"

    text = bug_report.report(Problem(Reason.UNEXPECTED, detail=said))

    assert all(part in text for part in ("Borg: 1.4", "Qt: 6", "ValueError", "failed in ~/notes"))
    assert not any(secret in text for secret in (PASSWORD, "hunter2", "p@ss", str(home)))
    assert "-pSesame" not in bug_report.report(
        Problem(Reason.COMMAND_FAILED, detail="mysql -pSesame")
    )


@pytest.mark.parametrize(
    ("library", "package"),
    [("libxcb-cursor.so.0", "libxcb-cursor0"), ("libEGL.so.1", "libegl1")],
)
def test_an_unusable_library_is_named_with_its_package(tmp_path, library, package):
    (tmp_path / library).write_text("not a library")
    settings = {"LD_LIBRARY_PATH": str(tmp_path), "QT_QPA_PLATFORM": "xcb"}

    def haypile(*arguments):
        command = [sys.executable, "-m", "ui.main", *arguments]
        return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)

    window = haypile()
    assert window.returncode == 2
    assert f"Install the package {package}," in window.stderr
    assert haypile("status", "--json").stdout == "[]\n"


def test_packages_are_named_by_debians_rule():
    assert requirements._package("libdbus-1", "3") == "libdbus-1-3"
    assert requirements._package("libglib-2.0", "0") == "libglib2.0-0"

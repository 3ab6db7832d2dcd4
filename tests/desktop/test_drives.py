"""Runs each file of with_udisks/ where udisksd can see no disk but the test's own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.desktop_drives import in_namespace

FILES = sorted(Path(__file__).with_name("with_udisks").glob("test_*.py"))


@pytest.mark.skipif(os.geteuid() != 0 and not os.environ.get("CI"), reason="loop devices need root")
@pytest.mark.timeout(900)
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
@pytest.mark.slow
def test_with_udisks(file, tmp_path, pytestconfig):
    options = ("-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inner'}")
    command = in_namespace(sys.executable, "-m", "pytest", *options, file)
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

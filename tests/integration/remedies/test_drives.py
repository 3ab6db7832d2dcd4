"""Runs with_udisks/ where udisksd can see no disk but the test's own."""

import sys
from pathlib import Path

import pytest

from tests.support.desktop_drives import in_namespace
from tests.support.privileges import needs_root


@needs_root
@pytest.mark.slow
def test_with_udisks(as_process, tmp_path, monkeypatch, pytestconfig):
    monkeypatch.chdir(pytestconfig.rootpath)
    run_pytest = as_process(*in_namespace(sys.executable, "-m", "pytest"))
    options = ("-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inner'}")
    run_pytest(*options, Path(__file__).with_name("with_udisks"))

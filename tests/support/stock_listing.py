"""Asks stock Borg which files it would store."""

import os
import tempfile
from pathlib import Path

from tests.support import fast_start, stock


def stock_listing(options, roots, cwd="/"):
    """The absolute paths, without folders, that `borg create` takes with these arguments."""
    command = [
        stock.BORG_1_4,
        "create",
        "--dry-run",
        "--list",
        *options,
        "/none::a",
        *map(str, roots),
    ]
    with tempfile.TemporaryDirectory() as base:
        environment = {"LC_ALL": "C.UTF-8", "BORG_BASE_DIR": base, **stock.QUICK_START}
        done = fast_start.run_borg(command, environment | {"PATH": os.environ["PATH"]}, str(cwd))
    assert done.returncode == 0, done.stderr
    lines = done.stderr.decode().splitlines()
    paths = (Path(cwd, line[2:]) for line in lines if line.startswith("- "))
    return {path for path in paths if path.is_symlink() or not path.is_dir()}

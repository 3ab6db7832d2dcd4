"""Runs stock Borg, unpatched and with a cache of its own, to check what Haypile writes."""

import os
import sys
import tempfile
from pathlib import Path

from tests.support import PASSWORD, fast_start

BORG_1_4 = str(Path(sys.executable).with_name("borg"))
BORG_1_2 = "/usr/bin/borg"
QUICK_START = {
    "PYTHONPATH": str(Path(__file__).with_name("as_users_have_it")),
    "BORG_FUSE_IMPL": "none",
}


def borg(repository, *arguments, program=BORG_1_4, cwd=None, base=None, password=PASSWORD, **env):
    """`repository` is BORG_REPO. Each call has a fresh cache, unless it is given a `base`."""
    with tempfile.TemporaryDirectory() as scratch:
        environment = {
            "PATH": os.environ["PATH"],
            "LC_ALL": "C.UTF-8",
            "BORG_BASE_DIR": str(base or scratch),
            "BORG_REPO": os.fsdecode(repository),
            "BORG_PASSPHRASE": password,
            "BORG_UNKNOWN_UNENCRYPTED_REPO_ACCESS_IS_OK": "yes",
            "BORG_RELOCATED_REPO_ACCESS_IS_OK": "yes",
            **QUICK_START,
            **env,
        }
        done = fast_start.run_borg([program, *arguments], environment, cwd)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def extract(repository, archive, into, source, **options):
    """Returns where `source` arrived."""
    into.mkdir(parents=True)
    borg(repository, "extract", "--sparse", f"::{archive}", cwd=into, **options)
    return into / Path(source).relative_to("/")

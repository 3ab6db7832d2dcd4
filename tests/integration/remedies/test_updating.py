"""What a newer Haypile has written can be used after an update."""

import shutil
import sysconfig
import venv
from pathlib import Path

import pytest

from app.domain.errors import Reason
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN

NEXT_FORMATS = {
    "app/store/database.py": 'REVISIONS = (*REVISIONS, "next")',
    "app/importers/haypile.py": "VERSION += 1",
    "app/locations/parity_folder.py": "VERSION += 1",
}


@pytest.fixture
def newer(as_process, pytestconfig, tmp_path):
    """A copy of Haypile whose formats are one version ahead.

    It has an environment of its own, since its engine ignores PYTHONPATH.
    """
    ours, copy = pytestconfig.rootpath, tmp_path / "newer"
    venv.create(copy, symlinks=True)
    for package in ("app", "ui", "resources"):
        shutil.copytree(ours / package, copy / package)
    shutil.copy(ours / "tests/faults/next/migration.py", copy / "app/store/migrations/versions")
    for name, line in NEXT_FORMATS.items():
        with (copy / name).open("a") as module:
            print(line, file=module)
    packages = Path(sysconfig.get_path("purelib", vars={"base": copy}))
    (packages / "newer.pth").write_text(f"{copy}\n{sysconfig.get_path('purelib')}\n")
    return as_process(copy / "bin/python", "-I", "-m", "ui.main")


@follows(Reason.SETTINGS_TOO_NEW, Reason.IMPORT_TOO_NEW, Reason.PARITY_TOO_NEW)
def test_an_update_reads_what_a_newer_haypile_wrote(scenario, newer, new_computer, tmp_path):
    export = tmp_path / "export"
    scenario.add("--parity=5", "--no-encryption")
    newer("backup", PLAN)
    export.write_text(newer("export").out)
    scenario.meet(Reason.SETTINGS_TOO_NEW, "backup", PLAN)
    scenario.restore_and_compare(run=newer)

    new_computer()
    scenario.meet(Reason.IMPORT_TOO_NEW, "import", export)
    scenario.run("connect", scenario.drive)
    scenario.run("set", PLAN, "--activate")
    scenario.meet(Reason.PARITY_TOO_NEW, "backup", PLAN, code=1)
    scenario.run("remove", PLAN)
    newer("import", export)
    scenario.back_up_and_compare(run=newer)

"""A plan with 1,000 backups of 1,000 files, of which ten change each time.

python -m tests.benchmarks.many_backups --work DIR

The backups are kept in DIR, and an interrupted preparation goes on where it stopped.
"""

import argparse
import random
from contextlib import closing
from pathlib import Path

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from app.domain.schedule import Retention
from app.service import Service
from tests.benchmarks.restore_page import isolate
from tests.benchmarks.tools import Haypile
from tests.support.files import write

BACKUPS = FILES = 1000


def prepare(work, source):
    with closing(Service()) as service:
        if not service.plans.all():
            write(source, {f"{n // 50}/{n}.txt": b"%d" % n for n in range(FILES)})
            settings = Settings(
                "bench", Selection((bytes(source),)), retention=Retention(enabled=False)
            )
            service.plans.create(settings, [bytes(work / "backups")], None, PasswordStorage.NOWHERE)
        (plan,) = service.plans.all()
        view = service.browse.view(plan, plan.destinations[0].repository_id)
        for made in range(len(view.backups()), BACKUPS):
            changing = random.Random(made).sample(range(FILES), 10)
            write(source, {f"{n // 50}/{n}.txt": b"%d in %d" % (n, made) for n in changing})
            assert service.backups.start(plan)[0].wait().run.counts_as_backup
        return view.backups()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    work = parser.parse_args().work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    isolate(work)
    backups = prepare(work, source := work / "source")
    tool = Haypile(work / f"after {len(backups)}", source)
    tool.environment["HOME"] = str(work / "home")
    for name, *command in (
        ("Another backup", "backup"),
        ("List them", "list", "bench"),
        ("Search", "find", "bench", "49.txt"),
        ("A file's versions", "versions", "bench", source / "0/49.txt"),
        ("Restore the first", "restore", "bench", "--at", backups[0].name, "--to", "."),
    ):
        cost = tool.run(tool.program, *command)
        print(f"| {name} | {cost.seconds:.1f} s | {cost.peak_bytes / 1e6:.0f} MB |", flush=True)
    assert (tool.restored / "0/49.txt").read_bytes().startswith(b"49")


if __name__ == "__main__":
    main()

"""Over SSH on loopback, beside stock Borg; then how many round trips a distant server costs.

python -m tests.benchmarks.ssh --work DIR [--rounds 3] [home] [tar] [media] [tiny]

Memory and CPU are the client's, ssh included. Both tools are served by the same Borg.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from tests.benchmarks import report, workloads
from tests.benchmarks.backup import Results, one_round
from tests.benchmarks.tools import Borg, Haypile
from tests.support.files import write
from tests.support.relay import Relay
from tests.support.sshd import Sshd

TARGETS = {"first": 1.0, "again": 0.35, "restore": 1.0}
DELAYS = (0.05, 0.3)


def served(tool, sshd, port=None):
    sshd.introduce(tool.environment["HOME"])
    tool.place = sshd.server(tool.repository, port=port or sshd.port).url
    if isinstance(tool, Borg):
        tool.environment |= {"BORG_REPO": tool.place, "BORG_RSH": sshd.rsh()}
    return tool


def round_trips(count, scratch, sshd):
    """What more delay adds to the time, over that delay."""
    source, costs = scratch / f"{count} files", []
    write(source, {f"{n // 50}/{n}": b"%d" % n for n in range(count)})
    for delay in DELAYS:
        with Relay(sshd.port, delay) as relay:
            tool = served(Haypile(scratch / f"{count}-{delay}", source), sshd, relay.port)
            tool.create()
            costs.append((tool.back_up("first").seconds, tool.restore().seconds))
    trips = [(far - near) / (DELAYS[1] - DELAYS[0]) for near, far in zip(*costs, strict=True)]
    return [str(count), *(f"{each:.0f}" for each in trips)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["home", "tar", "media", "tiny"])
    parser.add_argument("--work", type=Path, required=True, help="needs about 45 GB")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    work, results = options.work.resolve(), Results()
    sources = {name: workloads.build(name, work) for name in options.workloads}
    scratch = Path(tempfile.mkdtemp(dir=work))
    with Sshd(scratch / "server") as sshd:
        for name, source in sources.items():
            for number in range(options.rounds):
                kinds = (Borg, Haypile) if number % 2 else (Haypile, Borg)
                tools = [
                    kind(scratch / f"{name}-{kind.__name__}-{number}", source) for kind in kinds
                ]
                one_round(name, source, [served(tool, sshd) for tool in tools], results)
        targets = {row: TARGETS.get(row[1]) for row in results.costs}
        print(report.tables(results, [Haypile, Borg], targets), flush=True)
        rows = [round_trips(count, scratch, sshd) for count in (1000, 20_000)]
        print(report.table(["Files", "Round trips to back up", "To restore"], rows))
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main()

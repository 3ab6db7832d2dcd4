"""Time and memory with millions of files, one huge folder and one huge file.

python -m tests.benchmarks.scale --work DIR [tiny] [millions] [flat] [huge]
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.benchmarks import workloads
from tests.benchmarks.tools import Haypile


def measure(name, work):
    source = workloads.build(name, work)
    tool = Haypile(Path(tempfile.mkdtemp(dir=work)), source)
    tool.create()
    if name != "huge":  # That one would not fit the page cache.
        workloads.warm(source)
    costs = [
        tool.back_up("first"),
        tool.back_up("again"),
        tool.run(tool.program, "ls", "bench", source if name == "huge" else source / "0"),
        tool.run(tool.program, "find", "bench", "huge" if name == "huge" else "49.txt"),
        tool.restore(),
    ]
    subprocess.run(["diff", "-rq", source, tool.restored], check=True)
    cells = [f"{c.seconds:.1f} / {c.cpu_seconds:.1f} / {c.peak_bytes / 1e6:.0f}" for c in costs]
    print("|", " | ".join([name, *cells]), "|", flush=True)
    return tool.target.parent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["tiny", "millions", "flat", "huge"])
    parser.add_argument("--work", type=Path, required=True, help="needs about 90 GB")
    options = parser.parse_args()
    print("| Wall s / CPU s / peak MB | First | Again | Browse | Search | Restore |")
    print("|---|---|---|---|---|---|", flush=True)
    for scratch in [measure(name, options.work.resolve()) for name in options.workloads]:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()

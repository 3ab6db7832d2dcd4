"""Gathers the licence of everything in the bundle: licences.py LIST_OF_SOURCES FOLDER."""

import re
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

_LICENCE = re.compile(r"licen[cs]e|copying|notice|authors", re.IGNORECASE)
_COMMON = Path("/usr/share/common-licenses")
_QT = """Qt, PySide6 and Shiboken are used under the GNU Lesser General Public License, version 3.
They are unchanged shared libraries in _internal/PySide6 and _internal/shiboken6, which you may
replace. Their source, and the terms of the code that they contain (ICU among it), are at
https://download.qt.io and https://doc.qt.io/qt-6/licenses-used-in-qt.html.
"""
_HEIF = """libheif and libde265 are used under the GNU Lesser General Public License, version 3.
They are unchanged shared libraries in _internal/pi_heif.libs, which you may replace. The list of
bundled licences beside this file says where their source is.
"""


def _of_python_packages(sources: set[Path], folder: Path) -> None:
    for package in metadata.distributions(path=[sysconfig.get_path("purelib")]):
        files = [Path(str(each.locate())) for each in package.files or ()]
        if package.name in ("haypile", "pyinstaller") or not sources.isdisjoint(files):
            own = folder / f"{package.name}-{package.version}"
            own.mkdir(parents=True)
            texts = [f for f in files if _LICENCE.search(str(f).partition(".dist-info/")[2])]
            for number, text in enumerate(texts):
                shutil.copy(text, own / f"{number}-{text.name}")
            if package.name.lower().startswith(("pyside6", "shiboken6")):
                (own / "README").write_text(_QT)
            elif package.name.lower().replace("-", "_") == "pi_heif":
                (own / "README").write_text(_HEIF)
            elif not texts:
                raise SystemExit(f"{package.name} has no licence file")


def _of_system_packages(sources: set[Path], folder: Path) -> None:
    # With a merged /usr, dpkg knows a file by only one of its two paths.
    wanted = {f"*/{path.parent.name}/{path.name}" for path in sources}
    found = subprocess.run(["dpkg-query", "-S", *wanted], capture_output=True, text=True).stdout
    for name in {
        re.split("[:,]", line)[0] for line in found.splitlines() if "diversion" not in line
    }:
        (folder / name).mkdir()
        shutil.copy(Path("/usr/share/doc", name, "copyright"), folder / name)
    shutil.copytree(_COMMON, folder / "common-licenses")


def main(listing: Path, folder: Path) -> None:
    sources = set(map(Path, listing.read_text().splitlines()))
    _of_python_packages(sources, folder)
    system = {path for path in sources if re.match(r"(/usr)?/lib.*\.so", str(path))}
    _of_system_packages(system, folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

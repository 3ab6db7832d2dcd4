# PyInstaller's recipe for the folder bundle. packaging/build runs it.

import re
from pathlib import Path

from PyInstaller.depend.bindepend import get_imports
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

root = Path(SPECPATH).parent

# The desktop's own graphics, font and D-Bus libraries must be the ones that are used. Of the
# system's libraries, only those whose versions differ between distributions, or that are often
# missing, come along.
SYSTEM_LIBRARIES = re.compile(
    r"lib(python3|ssl|crypto|sqlite3|acl|lz4|xxhash|fuse3|ffi|bz2|lzma"
    r"|xcb-(cursor|icccm|image|keysyms|render-util|util))[.\d]*\.so"
)
QT_PLUGINS = re.compile(
    r"platforms/libq(xcb|wayland|offscreen)|imageformats/libq(gif|ico|jpeg|svg|tiff|webp)"
    r"|iconengines/|platforminputcontexts/lib(compose|ibus)|platformthemes/|printsupport/"
    r"|wayland-decoration-client/|wayland-shell-integration/libxdg"
)
UNUSED = [
    *("pytest", "_pytest", "hypothesis", "mypy", "setuptools", "pkg_resources", "pip"),
    *("cython", "Cython", "pyximport"),
    *("tkinter", "readline", "curses", "borg.testsuite.archiver", "sqlalchemy.testing"),
    *("PySide6.QtNetwork", "PySide6.QtOpenGL", "PySide6.QtQml", "PySide6.QtTest"),
    *("zstandard._cffi", "PIL.ImageTk", "PIL._imagingtk", "PIL._imagingft"),
]

analysis = Analysis(
    [str(root / "ui/main.py")],
    pathex=[str(root)],
    hiddenimports=[
        *collect_submodules("app"),
        *collect_submodules("ui"),
        "resources",
        "borg.platform.posix",
        "borg.platform.linux",
        "borg.platform.syncfilerange",
    ],
    datas=[
        *collect_data_files("resources", excludes=["**/*.po", "manual"]),
        (str(root / "docs"), "resources/manual"),
        *collect_data_files("app.store.migrations", include_py_files=True),
        *collect_data_files("borg", includes=["paperkey.html"]),
        *(each for name in ("haypile", "borgbackup", "PySide6-Essentials") for each in copy_metadata(name)),
    ],
    excludes=UNUSED,
)


def is_wanted(name, source):
    if "/Qt/plugins/" in name:
        return QT_PLUGINS.search(name)
    if "/Qt/translations/" in name:
        return Path(name).name in ("qtbase_de.qm", "qtbase_fr.qm")
    if "/" not in name and source.startswith(("/lib", "/usr/lib")) and ".cpython-" not in name:
        return SYSTEM_LIBRARIES.match(name)
    return not name.endswith(("direct_url.json", "RECORD"))  # They name the builder's folders.


def without_unused_qt(files):
    """The plugins that were dropped leave their libraries behind."""
    is_qt = re.compile(r"lib(Qt6|icu)").match
    needed = {
        Path(library).name
        for name, source, kind in files
        if kind in ("BINARY", "EXTENSION") and "PySide6" in name and not is_qt(Path(name).name)
        for library, _ in get_imports(source)
    }
    return [each for each in files if not is_qt(name := Path(each[0]).name) or name in needed]


files = without_unused_qt([each for each in analysis.binaries + analysis.datas if is_wanted(*each[:2])])
# These start-up hooks would load Qt and more into every command. Qt finds its plugins by itself.
scripts = [each for each in analysis.scripts if not each[0].startswith("pyi_rth_")]
Path(workpath, "sources").write_text("\n".join(each[1] or "" for each in files + analysis.pure))

program = EXE(
    PYZ(analysis.pure),
    scripts,
    [("X utf8", None, "OPTION")],
    exclude_binaries=True,
    name="haypile",
)
COLLECT(program, files, name="haypile")

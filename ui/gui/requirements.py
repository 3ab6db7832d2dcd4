"""Finds a missing display or library before Qt does, which would abort."""

import ctypes
import os
import re
from importlib import import_module
from pathlib import Path

from ui.text.translate import _

_ODD_PACKAGES = {"libglib-2.0": "libglib2.0-0", "libgthread-2.0": "libglib2.0-0"}


def missing_requirement() -> str:
    if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        return _("There is no display for the window. For the command line, run: haypile --help")
    try:
        widgets = import_module("PySide6.QtWidgets")
        if _uses_x11():
            plugins = Path(widgets.__file__ or "").with_name("Qt") / "plugins"
            ctypes.CDLL(str(plugins / "platforms/libqxcb.so"))
    except (ImportError, OSError) as error:
        if not (missing := re.search(r"(lib[\w.+-]+)\.so\.(\d+): ", str(error))):
            raise
        text = _(
            "The window needs the library {library}. Install the package {package}, as Debian and "
            "Ubuntu call it. The command line works without it: haypile --help"
        )
        return text.format(library=missing[0][:-2], package=_package(*missing.groups()))
    return ""


def _uses_x11() -> bool:
    platform = os.environ.get("QT_QPA_PLATFORM")
    return platform == "xcb" if platform else not os.environ.get("WAYLAND_DISPLAY")


def _package(library: str, version: str) -> str:
    """By Debian's rule for naming them."""
    regular = f"{library.lower()}{'-' if library[-1].isdigit() else ''}{version}"
    return _ODD_PACKAGES.get(library, regular)

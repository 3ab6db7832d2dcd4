"""Hatch's build hook: every install compiles today's translations, and the Cython modules."""

import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from babel.messages import mofile, pofile
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Python's stable interface, so that one wheel serves 3.11 and all that follow.
_FLAGS = "-shared -fPIC -O2 -s -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPy_LIMITED_API=0x030B0000"


class Compile(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for source in Path(self.root, "resources/locale").glob("*/LC_MESSAGES/*.po"):
            self._compile_translation(source)
        for source in Path(self.root, "app").rglob("*.pyx"):
            self._compile_module(source.relative_to(self.root))
        platform = sysconfig.get_platform().replace("-", "_")
        build_data.update(pure_python=False, tag=f"cp311-abi3-{platform}")

    def _compile_translation(self, source: Path) -> None:
        """Renamed into place, since a Haypile that runs from this checkout may be reading it."""
        with tempfile.TemporaryDirectory(dir=self.root, prefix=".compiling-") as folder:
            with source.open("rb") as text, open(f"{folder}/words.mo", "wb") as compiled:
                mofile.write_mo(compiled, pofile.read_po(text), use_fuzzy=False)
            os.replace(compiled.name, source.with_suffix(".mo"))

    def _compile_module(self, source: Path) -> None:
        """Renamed into place, since a Haypile that runs from this checkout has the old one open."""
        with tempfile.TemporaryDirectory(dir=self.root, prefix=".compiling-") as folder:
            code, module = f"{folder}/module.c", f"{folder}/module.so"
            compiler = shlex.split(f"{os.environ.get('CC', 'cc')} {_FLAGS}")
            for command in (
                [sys.executable, "-m", "cython", str(source), "-o", code],
                [*compiler, "-I", sysconfig.get_path("include"), code, "-o", module],
            ):
                subprocess.run(command, cwd=self.root, check=True)
            os.replace(module, Path(self.root, source.with_suffix(".abi3.so")))

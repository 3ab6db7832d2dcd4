"""Ready-made exclusions, each with the size of what it matches."""

from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QWidget

from app.domain.plan import Preset, Selection
from app.domain.survey import Amount, Survey
from ui.gui.pages.files.changes import Change, adding, removing, selecting
from ui.gui.theme import Tone
from ui.gui.widgets.fields import number_field
from ui.gui.widgets.labels import SMALL, ElidedLabel, Label
from ui.gui.widgets.layout import Card, row
from ui.text import formats
from ui.text.translate import _

_MEGABYTE = 1_000_000
_USUAL_MEGABYTES = 1000
_PRESETS = {
    Preset.CACHES: (_("Caches"), _("Programs fill them again by themselves")),
    Preset.TRASH: (_("The trash"), _("What you have deleted, on any drive")),
    Preset.BUILD_OUTPUT: (
        _("Build output and downloaded packages"),
        _("node_modules, __pycache__, .venv and the like"),
    ),
    Preset.VIRTUAL_MACHINES: (
        _("Virtual machines and containers"),
        _("Their disk images, with everything inside"),
    ),
    Preset.GAMES: (_("Game libraries"), _("Games that can be downloaded again")),
    Preset.SNAPSHOTS: (
        _("Snapshots of Snapper and Timeshift"),
        _("Each is a copy of the whole system"),
    ),
    Preset.CACHEDIR_TAG: (
        _("Folders marked with CACHEDIR.TAG"),
        _("Programs put this file in their caches"),
    ),
    Preset.NOBACKUP: (
        _("Folders marked with .nobackup"),
        _("Put a file of this name in any folder"),
    ),
}
_FOR_EXPERTS = (Preset.SNAPSHOTS, Preset.CACHEDIR_TAG, Preset.NOBACKUP)


class _Presets(Card):
    def __init__(
        self, title: str, presets: Iterable[Preset], change: Callable[[Change], None]
    ) -> None:
        super().__init__(title)
        self._change = change
        self.boxes: dict[Preset, QCheckBox] = {}
        self._sizes: dict[Preset, Label] = {}
        for preset in presets:
            name, explanation = _PRESETS[preset]
            box = self.boxes[preset] = QCheckBox(name)
            box.setAccessibleDescription(explanation)
            box.clicked.connect(partial(self._switch, preset))
            self._sizes[preset] = self._add_row(box, explanation=explanation)

    def show_selection(self, selection: Selection) -> None:
        for preset, box in self.boxes.items():
            box.setChecked(preset in selection.presets)

    def show_sizes(self, selection: Selection, survey: Survey | None) -> None:
        for preset, label in self._sizes.items():
            label.setText(size_of(survey.presets.get(preset, Amount()) if survey else None))

    def _add_row(self, *controls: QWidget, explanation: str = "") -> Label:
        size, about = Label(tone=Tone.MUTED), ElidedLabel(explanation, Tone.MUTED, scale=SMALL)
        self.body.addLayout(row(*controls, about, size, grow=about))
        return size

    def _switch(self, preset: Preset) -> None:
        self._change((adding if self.boxes[preset].isChecked() else removing)("presets", [preset]))


class PresetsCard(_Presets):
    def __init__(self, change: Callable[[Change], None]) -> None:
        super().__init__(_("Exclude"), (one for one in _PRESETS if one not in _FOR_EXPERTS), change)


class ExpertPresetsCard(_Presets):
    def __init__(self, change: Callable[[Change], None]) -> None:
        super().__init__(_("More exclusions"), _FOR_EXPERTS, change)
        self._one_file_system = QCheckBox(_("Other disks mounted inside these folders"))
        self._one_file_system.clicked.connect(self._save_one_file_system)
        self._other_disks = self._add_row(self._one_file_system)

        self._limited = QCheckBox(_("Files larger than"))
        self._ceiling = number_field(_("Largest file to back up, in megabytes"), 1, 10_000_000)
        self._ceiling.setSingleStep(100)
        self._ceiling.setValue(_USUAL_MEGABYTES)
        self._limited.clicked.connect(self._save_ceiling)
        self._ceiling.valueChanged.connect(self._save_ceiling)
        self._too_large = self._add_row(self._limited, self._ceiling, Label(_("MB")))

    def show_selection(self, selection: Selection) -> None:
        super().show_selection(selection)
        self._one_file_system.setChecked(selection.one_file_system)
        self._limited.setChecked(selection.max_file_size is not None)
        self._ceiling.setEnabled(selection.max_file_size is not None)
        if selection.max_file_size:
            with QSignalBlocker(self._ceiling):
                self._ceiling.setValue(round(selection.max_file_size / _MEGABYTE))

    def show_sizes(self, selection: Selection, survey: Survey | None) -> None:
        super().show_sizes(selection, survey)
        too_large = size_of(survey.too_large if survey else None)
        self._too_large.say(too_large if selection.max_file_size else "")
        other_disks = size_of(survey.other_file_systems if survey else None)
        self._other_disks.say(other_disks if selection.one_file_system else "")

    def _save_one_file_system(self) -> None:
        self._change(selecting(one_file_system=self._one_file_system.isChecked()))

    def _save_ceiling(self) -> None:
        ceiling = self._ceiling.value() * _MEGABYTE if self._limited.isChecked() else None
        self._change(selecting(max_file_size=ceiling))


def size_of(amount: Amount | None) -> str:
    """Empty where there is nothing to weigh, or it could not be read."""
    if amount is None:
        return "…"
    return formats.size(amount.size) if amount.size else ""

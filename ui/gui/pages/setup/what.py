"""The second step: which folders, and the plan's name."""

import os
from collections.abc import Collection, Sequence
from functools import partial
from itertools import chain, count

from PySide6.QtWidgets import QLineEdit

from app.domain.errors import HaypileError, Problem, Reason
from app.domain.location import Address, Inspection, Remote
from app.domain.plan import MAX_NAME_LENGTH, Selection, Settings
from app.domain.settings import check_settings
from ui.gui.bridge import Bridge
from ui.gui.dialogs.steps import disk_space
from ui.gui.dialogs.steps.step import Step
from ui.gui.pages.files.measurer import SourceMeasurer
from ui.gui.pages.files.sources import SourcesCard, is_home
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Message
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.labels import Label, hint
from ui.gui.widgets.layout import STRETCH, add_to, row
from ui.gui.widgets.parity_choice import ParityChoice
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _


class WhatStep(Step):
    def __init__(self, bridge: Bridge, taken_names: Collection[str]) -> None:
        super().__init__()
        self._service = bridge.service
        self._query_address = bridge.latest(self)
        self._taken = {name.casefold() for name in taken_names}
        self._inspection: Inspection | None = None
        self._folder = b""
        self._inspection_problem: Problem | None = None
        self.heading, self.button_text = _("What should be backed up?"), _("Continue")
        self.sources: tuple[bytes, ...] = ()
        self.measurer = SourceMeasurer(bridge, self, all_presets=False)
        self.card = SourcesCard(keep_one=False)
        self.name = QLineEdit(maxLength=MAX_NAME_LENGTH)
        self.name.setAccessibleName(_("Name of the plan"))
        left_out = _("Caches and the trash are excluded. You can exclude more after set-up.")
        self.card.body.addWidget(hint(left_out))
        add_to(self.body, self.card, row(Label(_("Name of the plan")), self.name, spacing=12))
        self.parity = ParityChoice()
        self.parity.hide()
        self._advanced = link_button(_("Advanced"), self._reveal_advanced)
        add_to(self.body, self.banners, row(self._advanced, STRETCH), self.parity, STRETCH)
        self.card.added.connect(self._add)
        self.card.removed.connect(self._remove)
        self.name.textEdited.connect(self._show)
        self.name.returnPressed.connect(self.submitted)
        self.measurer.changed.connect(self._show)
        self._add([os.path.normpath(os.path.expanduser(b"~"))])

    @property
    def settings(self) -> Settings:
        name, parity = self.name.text().strip(), self.parity.percent
        return Settings(name, Selection(self.sources), parity=parity)

    @property
    def needed(self) -> int | None:
        return self.measurer.survey.total.size if self.measurer.survey else None

    def set_address(self, address: Address | None) -> None:
        """Only a folder can hold a source, or share its disk."""
        self._folder = address if isinstance(address, bytes) else b""
        if isinstance(address, Remote) and not address.supports_parity:
            self.parity.percent = 0
            self.parity.hide()
            self._advanced.hide()
        else:
            self._advanced.setVisible(self.parity.isHidden())
        self._inspect()

    def _reveal_advanced(self) -> None:
        self.parity.show()
        self.parity.wanted.setFocus()
        self._advanced.hide()

    def _add(self, paths: Sequence[bytes]) -> None:
        self._set_sources(tuple(dict.fromkeys((*self.sources, *paths))))

    def _remove(self, paths: Sequence[bytes]) -> None:
        self._set_sources(tuple(source for source in self.sources if source not in paths))

    def _set_sources(self, sources: tuple[bytes, ...]) -> None:
        self.sources = sources
        if sources and not self.name.isModified():
            self.name.setText(self._free_name(sources[0]))
        self.measurer.measure(Selection(sources))
        self._inspect()

    def _free_name(self, source: bytes) -> str:
        base = _("Home") if is_home(source) else formats.name(os.path.basename(source) or source)
        base = base[: MAX_NAME_LENGTH // 2]
        names = chain([base], (f"{base} {number}" for number in count(2)))
        return next(name for name in names if name.casefold() not in self._taken)

    def _inspect(self) -> None:
        self._query_address.cancel()
        self._on_inspected(None)
        if self._folder:
            inspect = partial(self._service.plans.inspect, self._folder, self.sources)
            self._query_address(inspect, self._on_inspected, self._on_inspected)

    def _on_inspected(self, found: Inspection | Problem | None) -> None:
        self._inspection = found if isinstance(found, Inspection) else None
        self._inspection_problem = found if isinstance(found, Problem) else None
        self._show()

    def _name_problem(self) -> Problem | None:
        try:
            name = check_settings(self.settings).name
        except HaypileError as error:
            return error.problem
        return Problem(Reason.NAME_TAKEN, subject=name) if name.casefold() in self._taken else None

    def _show(self) -> None:
        self.card.show_sources(self.sources, self.measurer.survey, self.measurer.total)
        self.parity.set_size(self.needed)
        problem = self._inspection_problem or self._name_problem()
        if problem:
            self.banners.say([Message(describe(problem), Tone.BAD)])
        else:
            self.banners.say(
                disk_space.warnings(self._inspection, self.needed) if self._inspection else []
            )
        self.ready = bool(self.sources) and not problem
        self.changed.emit()

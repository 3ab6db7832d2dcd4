"""The page "Files to back up". Its cards propose changes; only this page writes them."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtGui import QHideEvent, QShowEvent

from app.domain.errors import Problem
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.pages.files.advanced import AdvancedCard
from ui.gui.pages.files.borg_rules import BorgRulesCard
from ui.gui.pages.files.changes import Change, adding, removing
from ui.gui.pages.files.measurer import SourceMeasurer
from ui.gui.pages.files.own_exclusions import OwnExclusionsCard
from ui.gui.pages.files.presets import PresetsCard
from ui.gui.pages.files.sources import SourcesCard
from ui.gui.pages.files.speed import SpeedCard
from ui.gui.widgets.dialog import show_problem
from ui.gui.widgets.layout import STRETCH, ScrollingColumn, add_to


class FilesPage(ScrollingColumn):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._plan: Plan | None = None
        self._unsaved = 0
        self._measurer = SourceMeasurer(bridge, self, all_presets=True)
        self.sources = SourcesCard(keep_one=True)
        self.rules = BorgRulesCard(self._change)
        self.presets = PresetsCard(self._change)
        self.own = OwnExclusionsCard(bridge, self._change)
        self.speed = SpeedCard(bridge, self._save)
        self.advanced = AdvancedCard(self._save)
        add_to(self.body, self.sources, self.rules, self.presets, self.own)
        add_to(self.body, self.speed, self.advanced, STRETCH)
        self.sources.added.connect(lambda paths: self._change(adding("sources", paths)))
        self.sources.removed.connect(lambda paths: self._change(removing("sources", paths)))
        self._measurer.changed.connect(self._show_sizes)

    def set_plan(self, plan: Plan) -> None:
        if self._plan and plan.id != self._plan.id:
            self.own.start_over()
        elif self._unsaved:
            return  # This plan predates an unsaved change. Saving will bring a newer one.
        self._plan = plan
        self._show()

    def showEvent(self, event: QShowEvent) -> None:
        self._show()

    def hideEvent(self, event: QHideEvent) -> None:
        self._measurer.stop()

    def _show(self) -> None:
        if self._plan and self.isVisible():
            self.presets.show_selection(self._plan.settings.selection)
            self.rules.show_rules(self._plan.settings.selection.borg_rules)
            self.speed.show_plan(self._plan)
            self.advanced.show_plan(self._plan)
            self._measurer.measure(self._plan.settings.selection, self._plan.id)
            self._show_sizes()

    def _show_sizes(self) -> None:
        if self._plan:
            selection, survey = self._plan.settings.selection, self._measurer.survey
            self.sources.show_sources(selection.sources, survey, self._measurer.total)
            self.presets.show_sizes(selection, survey)
            self.advanced.parity.set_size(survey.total.size if survey else None)
            self.own.show_exclusions(selection, survey)

    def _save(self, **fields: Any) -> None:
        self._change(partial(replace, **fields))

    def _change(self, change: Change) -> None:
        if self._plan:
            self._unsaved += 1
            edit = partial(self._bridge.service.plans.edit, self._plan.id, change)
            self._bridge.save(self, edit, self._saved, self._refused)

    def _saved(self, plan: Plan) -> None:
        self._unsaved -= 1
        if self._plan and plan.id == self._plan.id:
            self._plan = plan
        if not self._unsaved:
            self._show()

    def _refused(self, problem: Problem) -> None:
        self._unsaved -= 1
        self.own.start_over()
        self._show()
        show_problem(self, problem)

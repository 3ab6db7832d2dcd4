"""The page "Files to back up". Its cards propose changes; only this page writes them."""

from functools import partial

from PySide6.QtGui import QHideEvent, QShowEvent

from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.pages.files.borg_rules import BorgRulesCard
from ui.gui.pages.files.changes import adding, excluding, removing
from ui.gui.pages.files.measurer import SourceMeasurer
from ui.gui.pages.files.own_exclusions import OwnExclusionsCard
from ui.gui.pages.files.presets import ExpertPresetsCard, PresetsCard
from ui.gui.pages.files.sources import SourcesCard
from ui.gui.pages.files.speed import SpeedCard
from ui.gui.path_menu import about_path
from ui.gui.plan_editor import PlanEditor
from ui.gui.widgets.advanced import Advanced
from ui.gui.widgets.layout import STRETCH, ScrollingColumn, add_to


class FilesPage(ScrollingColumn):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._editor = editor = PlanEditor(bridge, self)
        self._measurer = SourceMeasurer(bridge, self, all_presets=True)
        self.sources = SourcesCard(
            keep_one=True,
            exclude=lambda paths: editor.change(excluding(paths)),
            about_path=partial(about_path, self, bridge),
        )
        self.rules = BorgRulesCard(editor.change)
        self.presets = PresetsCard(editor.change)
        self.own = OwnExclusionsCard(bridge, editor.change)
        self.more_presets = ExpertPresetsCard(editor.change)
        self.speed = SpeedCard(bridge, editor.save)
        self.advanced = Advanced(self.more_presets, self.speed)
        add_to(self.body, self.sources, self.rules, self.presets, self.own, self.advanced, STRETCH)
        self.sources.added.connect(lambda paths: editor.change(adding("sources", paths)))
        self.sources.removed.connect(lambda paths: editor.change(removing("sources", paths)))
        self._measurer.changed.connect(self._show_sizes)
        editor.changed.connect(self._show)

    def set_plan(self, plan: Plan) -> None:
        if not self._editor.plan or plan.id != self._editor.plan.id:
            self.own.start_over()
            selection = plan.settings.selection
            if selection.max_file_size or selection.one_file_system:
                self.advanced.unfold()  # What keeps a user's own files out must be in sight.
        self._editor.set_plan(plan)

    def showEvent(self, event: QShowEvent) -> None:
        self._show()

    def hideEvent(self, event: QHideEvent) -> None:
        self._measurer.stop()

    def _show(self) -> None:
        if (plan := self._editor.plan) and self.isVisible():
            selection = plan.settings.selection
            self.presets.show_selection(selection)
            self.more_presets.show_selection(selection)
            self.rules.show_rules(selection.borg_rules)
            self.speed.show_plan(plan)
            self._measurer.measure(selection, plan.id)
            self._show_sizes()

    def _show_sizes(self) -> None:
        if plan := self._editor.plan:
            selection, survey = plan.settings.selection, self._measurer.survey
            self.sources.show_sources(selection.sources, survey, self._measurer.total)
            self.presets.show_sizes(selection, survey)
            self.more_presets.show_sizes(selection, survey)
            self.speed.parity.set_size(survey.total.size if survey else None)
            self.own.show_exclusions(selection, survey)

"""Measures a selection in the background. A new measurement stops the previous one."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from app.domain.errors import Problem
from app.domain.events import Job
from app.domain.plan import Selection
from app.domain.survey import Survey
from ui.gui.bridge import Bridge
from ui.text import formats, runs
from ui.text.problems import describe
from ui.text.translate import _


class SourceMeasurer(QObject):
    changed = Signal()

    def __init__(self, bridge: Bridge, parent: QObject, all_presets: bool) -> None:
        super().__init__(parent)
        self._bridge = bridge
        self._all_presets = all_presets
        self._job: Job[Survey] | None = None
        self._measured: tuple[Selection, str] | None = None
        self._problem: Problem | None = None
        self.survey: Survey | None = None
        """None while it measures: an old figure would be a wrong one."""

    @property
    def total(self) -> str:
        if self.survey is None:
            return describe(self._problem) if self._problem else _("Measuring…")
        return _("{size} in {files}").format(
            size=formats.size(self.survey.total.size), files=runs.files(self.survey.total.entries)
        )

    def measure(self, selection: Selection, plan_id: str = "") -> None:
        if self._measured == (selection, plan_id):
            return
        self.stop()
        self._measured = (selection, plan_id)
        self._problem = None
        self.survey = None if selection.sources else Survey()
        if selection.sources:
            job = self._job = self._bridge.service.survey.measure(
                selection, plan_id, self._all_presets
            )
            self._bridge.watch(self, job, partial(self._end, job), partial(self._end, job))
        self.changed.emit()

    def stop(self) -> None:
        if self._job:
            self._job.stop()
        self._job = self._measured = None

    def _end(self, job: Job[Survey], result: Survey | Problem) -> None:
        if job is not self._job:
            return
        self._job = None
        if isinstance(result, Survey):
            self.survey = result
        else:
            self._problem = result
        self.changed.emit()

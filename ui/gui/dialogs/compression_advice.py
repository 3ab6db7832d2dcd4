"""What each compression would do with this plan, as a small chart."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from app.domain.advice import CompressionAdvice
from app.domain.errors import Problem
from app.domain.events import Job
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.theme import Tone
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import SMALL, Label, hint
from ui.gui.widgets.layout import add_to
from ui.gui.widgets.progress import Meter
from ui.text import formats, speed
from ui.text.problems import describe
from ui.text.translate import _


class AdvisorDialog(Dialog):
    def __init__(
        self, parent: QWidget, bridge: Bridge, plan: Plan, save: Callable[..., None]
    ) -> None:
        waiting = _("Trying each setting on a sample of your files. This takes a few seconds.")
        super().__init__(parent, _("Which compression suits your files?"), waiting, width=560)
        self._current, self._save = plan.settings.compression, save
        self._close = self.add_button(_("Close"), self.reject)
        service = bridge.service

        def start() -> Job[CompressionAdvice]:
            return service.survey.advise(plan, service.destination_choice.pick(plan, None))

        def follow(job: Job[CompressionAdvice]) -> None:
            self.finished.connect(lambda: job.stop())
            bridge.watch(self, job, self._show, self._show_problem)

        bridge.call(self, start, follow, self._show_problem)

    def _show(self, advice: CompressionAdvice) -> None:
        self.text.setText(speed.recommendation(advice))
        add_to(self.body, _chart(advice), hint(speed.basis(advice)))
        if advice.recommended != self._current:
            text = _("Use “{choice}”").format(choice=speed.PLAIN_CHOICES[advice.recommended])
            self.add_answer(text, partial(self._save, compression=advice.recommended), primary=True)

    def _show_problem(self, problem: Problem) -> None:
        self.text.say(describe(problem), Tone.BAD)


def _chart(advice: CompressionAdvice) -> QGridLayout:
    grid = QGridLayout()
    grid.setHorizontalSpacing(12)
    largest = max(each.size for each in advice.forecasts) or 1
    longest = max(each.seconds for each in advice.forecasts) or 1
    for column, title in ((1, _("Size")), (3, _("Time"))):
        grid.addWidget(Label(title, Tone.MUTED, scale=SMALL), 0, column)
        grid.setColumnStretch(column, 1)
    for line, each in enumerate(advice.forecasts, 1):
        is_best, name = each.compression == advice.recommended, speed.choice(each.compression)
        grid.addWidget(Label(name, bold=is_best), line, 0)
        for column, share, figure in (
            (1, each.size / largest, formats.size(each.size)),
            (3, each.seconds / longest, formats.stopwatch(each.seconds)),
        ):
            bar = Meter(f"{name}: {figure}")
            bar.set_fraction(share)
            grid.addWidget(bar, line, column)
            grid.addWidget(
                Label(figure, bold=is_best), line, column + 1, Qt.AlignmentFlag.AlignRight
            )
    return grid

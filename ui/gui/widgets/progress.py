"""A running job: its bar, its figures, the current file, Pause and Stop."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtWidgets import QProgressBar, QWidget

from app.domain.events import Activity, Event, Job, JobChanged
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button
from ui.gui.widgets.labels import SMALL, ElidedLabel
from ui.gui.widgets.layout import column, row
from ui.text import formats, runs
from ui.text.translate import _


class Meter(QProgressBar):
    """It never animates: a moving bar would repaint all through a backup."""

    _STEPS = 1000

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setTextVisible(False)
        self.setRange(0, self._STEPS)

    def set_fraction(self, fraction: float | None) -> None:
        self.setValue(round(min(max(fraction or 0, 0), 1) * self._STEPS))


class ProgressRow(QWidget):
    """Give it the job with `follow`. To update it, call that again or connect `on_event`."""

    def __init__(self) -> None:
        super().__init__()
        self._job: Job[object] | None = None
        self._controlled: Sequence[Job[object]] = ()
        self.meter = Meter(_("Progress"))
        self.figures = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self.path = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self.pause = button(_("Pause"), self._pause_or_resume)
        self.stop = button(_("Stop"), self._stop)
        lines = column(self.meter, column(self.figures, self.path, spacing=1), spacing=6)
        self.setLayout(row(lines, row(self.pause, self.stop), spacing=16, grow=lines))

    def follow(self, job: Job[object], together: Sequence[Job[object]] = ()) -> None:
        """Pause and Stop reach all that run `together`, such as backups to several places."""
        self._job, self._controlled = job, together or [job]
        self._show(job.activity)

    def on_event(self, event: Event) -> None:
        if isinstance(event, JobChanged):
            self._show(event.activity)

    def _show(self, activity: Activity) -> None:
        if self._job is None or activity.job_id != self._job.activity.job_id:
            return
        progress = activity.progress
        self.meter.set_fraction(progress.fraction)
        figures, phase = _figures(activity), runs.phase(progress.phase)
        self.figures.setText(figures or phase)
        self.path.setText(formats.path(progress.path) or (phase if figures else ""))
        self.pause.setText(_("Resume") if activity.paused else _("Pause"))
        self.pause.setEnabled(not activity.stopping)
        self.stop.setText(_("Stop now") if activity.stopping else _("Stop"))

    def _pause_or_resume(self) -> None:
        paused = self._job and self._job.activity.paused
        for job in self._controlled:
            if paused:
                job.resume()
            else:
                job.pause()

    def _stop(self) -> None:
        for job in self._controlled:
            job.stop()


def _figures(activity: Activity) -> str:
    progress = activity.progress
    if activity.stopping:
        return _("Stopping. What is done so far is kept.")
    share = "" if progress.fraction is None else formats.percent(progress.fraction)
    if activity.paused:
        return " · ".join(filter(None, (share, _("Paused"))))
    if progress.bytes_total:
        progress = replace(progress, files=0)
    return " · ".join(filter(None, (share, runs.progress_line(progress))))

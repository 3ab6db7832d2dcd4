"""Progress bars on a terminal, which are erased when the work ends."""

from collections.abc import Sequence
from contextlib import suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from app.domain.events import Activity, Phase
from ui.text import formats, runs
from ui.text.translate import _

_BAR_WIDTH = 36


class ProgressBars:
    def __init__(self) -> None:
        self._live = Live(
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def show(self, activities: Sequence[Activity]) -> None:
        started = [each for each in activities if each.progress.phase is not Phase.QUEUED]
        # A terminal that has been closed must not keep the job from stopping in order.
        with suppress(OSError):
            self._live.start()
            self._live.update(Group(*map(_block, started or activities[:1])), refresh=True)

    def close(self) -> None:
        with suppress(OSError):
            self._live.stop()


def _block(activity: Activity) -> RenderableType:
    progress, fraction = activity.progress, activity.progress.fraction
    title = (
        _("Stopping; Ctrl-C again forces it") if activity.stopping else runs.phase(progress.phase)
    )
    heading = Table.grid(padding=(0, 1))
    heading.add_row(
        _line(title, "bold"),
        ProgressBar(None if fraction is None else 1, fraction or 0, _BAR_WIDTH),
        _line("" if fraction is None else formats.percent(fraction)),
    )
    lines = [_line(runs.progress_line(progress)), _line(formats.path(progress.path), "dim")]
    return Group(heading, *filter(None, lines))


def _line(text: str, style: str = "") -> Text:
    return Text(text, style, no_wrap=True, overflow="ellipsis")

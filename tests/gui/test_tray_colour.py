import pytest

from app.domain.status import Cause, PlanStatus
from ui.gui.colours import badge_colour
from ui.gui.theme import Tone
from ui.gui.tray_icon import Badge, tray_icon
from ui.gui.widgets.health import health_icon, urgency


@pytest.mark.parametrize(
    ("causes", "tone"),
    [
        ([Cause.BACKED_UP, Cause.FILES_SKIPPED], Tone.WARNING),
        ([Cause.FILES_SKIPPED, Cause.FAILED, Cause.BACKING_UP], Tone.BAD),
        ([Cause.PAUSED, Cause.BACKING_UP], Tone.ACCENT),
        ([Cause.FOREIGN, Cause.BACKED_UP], Tone.GOOD),
    ],
)
def test_the_tray_has_the_windows_colour_for_the_most_urgent_plan(plan, causes, tone):
    status = max((PlanStatus(plan, cause, ()) for cause in causes), key=urgency)
    picture = tray_icon(Badge.of(status)).pixmap(64).toImage()
    assert health_icon(status)[1] is tone
    assert picture.pixelColor(31, 46) == badge_colour(tone)

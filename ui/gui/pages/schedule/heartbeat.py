"""The Schedule page's card for the heartbeat."""

from datetime import datetime

from app.domain.plan import Plan
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.dialogs.heartbeat import next_step
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action, button
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import Card, row
from ui.text.heartbeat import ABOUT
from ui.text.status import heartbeat_line
from ui.text.translate import _


class HeartbeatCard(Card):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__(_("Heartbeat"))
        self._bridge = bridge
        self._plan_id = ""
        self._action: Action = lambda: None
        self.state = hint()
        self._button = button("", lambda: self._action())
        self.body.addLayout(row(self.state, self._button, grow=self.state))

    def set_plan(self, plan: Plan) -> None:
        if plan.id != self._plan_id:
            self.state.clear()
            self._button.hide()
        self._plan_id = plan.id

    def show_status(self, status: PlanStatus, now: datetime) -> None:
        heartbeat = status.heartbeat
        tone = Tone.WARNING if heartbeat and heartbeat.problem else Tone.MUTED
        self.state.say(heartbeat_line(heartbeat, now) if heartbeat else ABOUT, tone)
        name, self._action = next_step(self, self._bridge, status.plan, heartbeat)
        self._button.setText(name)
        self._button.show()

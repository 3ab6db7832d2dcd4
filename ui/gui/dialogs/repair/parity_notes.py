"""On the overview: parity that is being made, and parity that could not be."""

from functools import partial

from app.domain.events import Event, JobChanged, JobEnded, JobKind
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banners, Message
from ui.text import repairs
from ui.text.translate import _


class ParityNotes(Banners):
    def __init__(self, bridge: Bridge):
        super().__init__()
        self._bridge, self._parity = bridge, bridge.service.parity
        self._ask = bridge.latest(self)
        self._plan: Plan | None = None
        bridge.happened.connect(self._notice)

    def set_plan(self, plan: Plan) -> None:
        self._plan = plan
        self._ask(partial(self._messages, plan), self.say)

    def _notice(self, event: Event) -> None:
        is_ours = isinstance(event, JobChanged | JobEnded) and event.activity.kind is JobKind.PARITY
        if self._plan and is_ours:
            self.set_plan(self._plan)

    def _messages(self, plan: Plan) -> list[Message]:
        jobs = {job.activity.repository_id: job for job in self._parity.under_way()}
        messages = []
        for each in plan.destinations if plan.settings.parity else ():
            if job := jobs.get(each.repository_id):
                progress = job.activity.progress
                if progress.seconds_left is not None:  # Most updates are over within a second.
                    text = repairs.parity_progress(each.name, progress.fraction)
                    messages.append(Message(text, Tone.ACCENT, [(_("Later"), job.stop)]))
            elif (state := self._parity.state(each.repository_id)).failure:
                start = partial(self._parity.start, plan.id, each.repository_id)
                retry = (_("Try again"), partial(self._bridge.call, self, start))
                text = repairs.parity_failure(each.name, state)
                messages.append(Message(text, Tone.WARNING, [retry]))
        return messages

"""Says which backups are open as a folder, and closes them."""

from functools import partial

from app.domain.backup import Mount
from app.domain.events import Event, MountsChanged
from ui.gui.bridge import Bridge
from ui.gui.plan_feed import PlanFeed
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banners, Message
from ui.text import formats
from ui.text.translate import _


class MountBar(Banners):
    def __init__(self, bridge: Bridge, feed: PlanFeed) -> None:
        super().__init__()
        self._bridge = bridge
        self._feed = feed
        self._query = bridge.latest(self)
        bridge.service_event.connect(self._on_event)
        feed.statuses_changed.connect(self._reload)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, MountsChanged):
            self._reload()

    def _reload(self) -> None:
        self._query(self._bridge.service.mounts.current, self._show)

    def _show(self, mounts: list[Mount]) -> None:
        self.say([self._message(mount) for mount in mounts])

    def _message(self, mount: Mount) -> Message:
        service = self._bridge.service
        plan = self._feed.plans.get(mount.plan_id)
        text = _("The backups of “{plan}” are open, read-only, in {folder}.").format(
            plan=formats.text(plan.name if plan else mount.plan_id),
            folder=formats.path(mount.folder),
        )
        show = partial(self._bridge.call, self, partial(service.file_manager.show, mount.folder))
        close = partial(self._bridge.call, self, partial(service.mounts.unmount, mount.plan_id))
        return Message(text, Tone.ACCENT, [(_("Show"), show), (_("Close"), close)])

"""A plan's pages: their order, names, icons and keys."""

from dataclasses import dataclass
from enum import Enum, auto

from app.domain.plan import Plan, Role
from ui.text.translate import _


class Page(Enum):
    OVERVIEW = auto()
    FOLDERS = auto()
    PHOTOS = auto()
    DELETED = auto()
    CHANGES = auto()
    FILES = auto()
    DESTINATIONS = auto()
    SCHEDULE = auto()
    STORAGE = auto()
    HISTORY = auto()

    def is_offered_for(self, plan: Plan) -> bool:
        """Backups that another program makes have no settings here."""
        return plan.role is not Role.FOREIGN or self not in (Page.FILES, Page.SCHEDULE)


@dataclass(frozen=True)
class Link:
    page: Page
    title: str
    icon: str
    keys: str


SECTIONS = {
    "": (Link(Page.OVERVIEW, _("Overview"), "layout-dashboard", "Alt+1"),),
    _("Restore"): (
        Link(Page.FOLDERS, _("Folders"), "folder", "Alt+2"),
        Link(Page.PHOTOS, _("Photos"), "images", "Alt+6"),
        Link(Page.DELETED, _("Recently deleted"), "trash-2", "Alt+7"),
        Link(Page.CHANGES, _("Changes"), "git-compare-arrows", "Alt+8"),
    ),
    _("Plan"): (
        Link(Page.FILES, _("Files to back up"), "list-checks", "Alt+3"),
        Link(Page.DESTINATIONS, _("Destinations"), "hard-drive", "Alt+9"),
        Link(Page.SCHEDULE, _("Schedule"), "calendar-clock", "Alt+4"),
        Link(Page.STORAGE, _("Storage"), "chart-pie", "Alt+0"),
        Link(Page.HISTORY, _("History"), "history", "Alt+5"),
    ),
}
LINKS = {link.page: link for links in SECTIONS.values() for link in links}

TEXT_PAGES = (Page.OVERVIEW, Page.FILES, Page.DESTINATIONS, Page.SCHEDULE, Page.HISTORY)
"""They keep to a reading width, while lists of files take all the room."""

_TOPICS = {
    Page.OVERVIEW: "user/window.md",
    Page.FILES: "user/exclusions.md",
    Page.DESTINATIONS: "user/destinations.md",
    Page.SCHEDULE: "user/schedule.md",
    Page.STORAGE: "user/storage.md",
    Page.HISTORY: "user/troubleshooting.md",
}


def topic_for(page: Page) -> str:
    """Where the manual opens."""
    return _TOPICS.get(page, "user/restore.md")

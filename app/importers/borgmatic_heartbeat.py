"""borgmatic's `healthchecks` hook, as our heartbeat."""

import re
from urllib.parse import urlsplit

from app.domain.errors import HaypileError
from app.domain.heartbeat import check_address, server_of
from app.domain.importing import Caveat
from app.importers.draft import Draft
from app.importers.fields import Fields

_HOOK = "healthchecks"
_DEFAULT_SERVER = "https://hc-ping.com/"
_WITHOUT_SERVER = re.compile(r"[\w-]+(/[\w-]+)?")
"""A check's UUID, or a ping key and a slug."""
_ENDS_IN_UUID = re.compile(r"\w{8}(-\w{4}){3}-\w{12}$")
_OUR_STATES = {"start", "finish", "fail"}


def carry_heartbeat(draft: Draft, config: Fields) -> None:
    if (given := config.raw(_HOOK)) in (None, "false", "False"):
        return
    hook = Fields({"ping_url": given} if isinstance(given, str) else given, config.path, _HOOK)
    draft.heartbeat = _address(hook)
    if draft.heartbeat:
        draft.note(Caveat.HEARTBEAT, server_of(draft.heartbeat))
    states = {state.strip() for state in hook.texts("states")}
    left_out = {
        "states": states and not states >= _OUR_STATES,
        "verify_tls": not hook.flag("verify_tls", default=True),
        "send_logs": hook.flag("send_logs"),
    }
    for option in [*filter(left_out.get, left_out), *hook.unread()]:
        draft.note(Caveat.OPTION, f"{_HOOK}: {option}")


def _address(hook: Fields) -> str:
    """Empty if it is no address, such as a credential or a variable that is not set."""
    text, creates_slug = hook.text("ping_url").strip(), hook.flag("create_slug")
    try:
        address = check_address(_DEFAULT_SERVER + text if _WITHOUT_SERVER.fullmatch(text) else text)
    except HaypileError:
        return ""
    parts = urlsplit(address)
    if creates_slug and not _ENDS_IN_UUID.search(parts.path):
        address += "&create=1" if parts.query else "?create=1"
    return address

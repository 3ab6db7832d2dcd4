"""gettext for both front ends. Never pass an f-string: format after translating."""

import gettext
from importlib.resources import files

_catalog = gettext.translation("haypile", str(files("resources") / "locale"), fallback=True)

_ = _catalog.gettext
ngettext = _catalog.ngettext
pgettext = _catalog.pgettext

"""A rough guide to a new password. It advises and never refuses."""

import math
import re

from ui.gui.theme import Tone
from ui.text.translate import _

_ALPHABETS = (("[a-z]", 26), ("[A-Z]", 26), ("[0-9]", 10), ("[^a-zA-Z0-9]", 20))
_REPEATS = re.compile(r"(.{1,16}?)\1+")
_FAMILIAR = re.compile(
    "passw[o0]rd|backup|haypile|qwert[yz]|asdf|letmein|(?:19|20)[0-9]{2}", re.IGNORECASE
)
_WEAK_BITS, _STRONG_BITS = 50, 80


def strength(password: str) -> tuple[str, Tone]:
    bits = _bits(password)
    if bits < _WEAK_BITS:
        return _("Easy to guess. Four or five unrelated words are much stronger."), Tone.WARNING
    if bits < _STRONG_BITS:
        return _("Fair. A longer one would be stronger."), Tone.MUTED
    return _("Strong."), Tone.GOOD


def _bits(password: str) -> float:
    """Repeats, runs such as 1234, and the words that everyone tries count as one character."""
    core = _REPEATS.sub(r"\1", _FAMILIAR.sub("x", password))
    surprises = sum(
        abs(ord(one) - ord(last)) > 1 for last, one in zip("\0" + core, core, strict=False)
    )
    alphabet = sum(size for members, size in _ALPHABETS if re.search(members, core))
    return surprises * math.log2(alphabet or 1)

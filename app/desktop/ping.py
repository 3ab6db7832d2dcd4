"""Sends one empty request to a monitor. Its address is a secret, so no error quotes a library."""

import base64
import ssl
import time
import urllib.request
from urllib.error import HTTPError
from urllib.parse import unquote_to_bytes, urlsplit

import truststore

from app.desktop.hanging import in_background
from app.domain.errors import HaypileError, Reason

_PAUSES = (0.5, 1.5)
_LONGEST_ANSWER = 100
_IGNORED = {b"OK (not found)": 404, b"OK (rate limited)": 429}
"""Healthchecks answers these with status 200."""


def send(url: str, seconds: float) -> None:
    """Tries again after a passing failure, and gives up after that many seconds in all."""
    deadline = time.monotonic() + seconds
    pauses = iter(_PAUSES)
    while True:
        left = max(deadline - time.monotonic(), 0.1)
        try:
            # A socket's timeout covers neither the name's lookup nor an answer that trickles.
            return in_background(lambda: _post(url, seconds)).result(left)
        except HaypileError as error:
            pause = next(pauses, seconds)
            is_passing = error.reason is Reason.HEARTBEAT_UNREACHABLE
            if not is_passing or time.monotonic() + pause >= deadline:
                raise
        except TimeoutError:
            raise HaypileError(Reason.HEARTBEAT_UNREACHABLE) from None
        time.sleep(pause)


def _post(url: str, seconds: float) -> None:
    try:
        # The bundle's OpenSSL looks for certificates only where Debian keeps them.
        tls = urllib.request.HTTPSHandler(context=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        opener = urllib.request.build_opener(_Redirects, tls)
        with opener.open(_request(url), timeout=seconds) as answer:
            status = _IGNORED.get(answer.read(_LONGEST_ANSWER).strip())
    except HTTPError as error:
        error.close()
        status = error.code
    except Exception as error:
        is_untrusted = isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError)
        reason = Reason.HEARTBEAT_UNTRUSTED if is_untrusted else Reason.HEARTBEAT_UNREACHABLE
        raise HaypileError(reason) from None
    if status and (status == 429 or status >= 500):
        raise HaypileError(Reason.HEARTBEAT_UNREACHABLE, detail=f"HTTP {status}")
    if status:
        raise HaypileError(Reason.HEARTBEAT_REFUSED, subject=f"HTTP {status}")


def _request(url: str) -> urllib.request.Request:
    """A POST, since a monitor can be set to ignore every other method."""
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    url = parts._replace(netloc=host).geturl()
    request = urllib.request.Request(url, b"", {"User-Agent": "Haypile"})
    if login:
        pair = unquote_to_bytes(login if ":" in login else login + ":")
        request.add_header("Authorization", "Basic " + base64.b64encode(pair).decode())
    return request


class _Redirects(urllib.request.HTTPRedirectHandler):
    """Follows a monitor that has moved. A path with another ending is another signal, or a login
    page, whose answer would pass for a receipt."""

    def redirect_request(
        self, req: urllib.request.Request, fp: object, code: int, msg: str, _: object, newurl: str
    ) -> urllib.request.Request | None:
        old, new = urlsplit(req.full_url), urlsplit(newurl)
        endings = {parts.path.rstrip("/").rpartition("/")[2] for parts in (old, new)}
        return (
            _request(newurl) if new.scheme in (old.scheme, "https") and len(endings) == 1 else None
        )

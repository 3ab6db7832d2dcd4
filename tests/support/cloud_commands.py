"""What a user types for a cloud."""

from urllib.parse import quote

from tests.support.sshd import HOST

VARIABLE = "HAYPILE_LOGIN_SECRET"


def url_of(server, path="Backups", scheme="http", host=HOST, port=None):
    user = quote(server.user, safe="@")
    return f"{scheme}://{user}@{host}:{port or server.port}/{server.top}{path}"

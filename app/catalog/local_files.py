"""The local files that hold names from a repository: catalog, private names and files caches."""

import contextlib
import hashlib
from dataclasses import field
from pathlib import Path

from app.catalog import database
from app.catalog.database import DatabaseFile
from app.desktop.folders import Folders, private_folder
from app.domain.values import frozen

ENCRYPTED = ".encrypted"
_KEY_SCHEMA = database.Schema("CREATE TABLE secret (key BLOB NOT NULL);")
_ITERATIONS = 100_000  # As for Borg's own key, so the password is no easier to guess here.


@frozen
class LocalFiles:
    folders: Folders
    repository_id: str
    key: bytes | None = field(default=None, repr=False)
    suffix: str = ""
    """Separates sets of files that are encrypted with different keys."""

    @classmethod
    def of(cls, folders: Folders, repository_id: str, key: bytes | None) -> "LocalFiles":
        return cls(folders, repository_id, key, ENCRYPTED if key else "")

    @property
    def catalog(self) -> DatabaseFile:
        return self._file(self.folders.catalogs, ".db")

    @property
    def names(self) -> DatabaseFile:
        return self._file(self.folders.names, ".db")

    @property
    def thumbnails(self) -> Path:
        return self.folders.catalogs / f"{self.repository_id}.thumbnails"

    def files_cache(self, plan_id: str) -> DatabaseFile:
        return self._file(self.folders.catalogs, f"-{plan_id}.seen")

    def sizes(self, plan_id: str) -> DatabaseFile:
        return self._file(self.folders.catalogs, f"-{plan_id}.sizes")

    def plans_with_files_cache(self) -> list[str]:
        """Returns the ids of those plans."""
        found = self.folders.catalogs.glob(self.files_cache("*").path.name)
        return [path.name.partition("-")[2].partition(".")[0] for path in found]

    def _file(self, folder: Path, ending: str) -> DatabaseFile:
        return DatabaseFile(folder / f"{self.repository_id}{ending}{self.suffix}", self.key)


def forget(folders: Folders, repository_id: str, plan_id: str | None = None) -> None:
    """Deletes one plan's files or, without a plan, all the repository's, whatever their key."""
    pattern = f"{repository_id}-{plan_id}.*" if plan_id else f"{repository_id}*"
    for folder in (folders.catalogs, folders.names):
        for path in folder.glob(pattern):
            path.unlink(missing_ok=True)


def key_from_password(repository_id: str, password: str) -> bytes:
    secret = password.encode(errors="surrogateescape")
    return hashlib.pbkdf2_hmac("sha256", secret, repository_id.encode(), _ITERATIONS)


def key_path(folders: Folders, repository_id: str) -> Path:
    return folders.catalogs / f"{repository_id}.key"


def load_key(folders: Folders, repository_id: str, password: str) -> bytes | None:
    """The key of the local files. None if it was never saved, or the password is wrong."""
    if (path := key_path(folders, repository_id)).exists():
        file = DatabaseFile(path, key_from_password(repository_id, password))
        with (
            contextlib.suppress(*database.FAILURES),
            contextlib.closing(database.connect(file)) as connection,
        ):
            return bytes(connection.execute("SELECT key FROM secret").get)
    return None


def save_key(folders: Folders, repository_id: str, password: str, key: bytes) -> None:
    """Saves the key under the password, so that the files open while the repository is absent."""
    private_folder(folders.catalogs)
    path = key_path(folders, repository_id)
    file = DatabaseFile(path, key_from_password(repository_id, password))
    with database.creating(file, _KEY_SCHEMA) as connection:
        connection.execute("INSERT INTO secret VALUES (?)", [key])

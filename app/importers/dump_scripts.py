"""For each kind of database that borgmatic knows, the shell lines that print its dump.

Every value is quoted. The password is in the shell variable `password`, from where it reaches the
program through its environment or a pipe. A dump is one stream, so a format that needs a folder is
replaced by the nearest one that does not.
"""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from shlex import quote

from app.importers.fields import Fields

_SECRET = re.compile(r"(pass(word|wd)?|pwd|secret|token)\w*\s*=|://[^/@]*:.*@|^--pass", re.I)
_JOBS = re.compile(r"(^| )(-j ?|--jobs[= ])[0-9]+(?= |$)")
_POSTGRESQL_TLS = ("mode", "cert", "key", "root_cert", "crl")
_POSTGRESQL_ENDINGS = {"c": "dump", "d": "dump", "t": "tar", "p": "sql"}
_MYSQL_SYSTEM = ("information_schema", "performance_schema", "sys", "mysql")
"""A server refuses to load a dump that replaces one of these."""
_ADDRESSES = "{{range .NetworkSettings.Networks}}{{println .IPAddress}}{{end}}"


class CannotDumpError(Exception):
    pass


@dataclass
class Dump:
    entry: Fields
    user: str
    """A word for the shell, or empty."""
    has_password: bool
    base: str
    lines: list[str] = field(default_factory=list)
    ending: str = "sql"
    changes_format: bool = False

    @property
    def name(self) -> str:
        if _SECRET.search(name := self.entry.text("name")):
            raise CannotDumpError  # A connection string.
        return name

    def words(self, option: str, default: str = "", password_flag: str = "(?!)") -> list[str]:
        """An option that holds a command line. One with a password in it is never stored."""
        try:
            words = shlex.split(self.entry.text(option, default))
        except ValueError:
            raise CannotDumpError from None
        if any(_SECRET.search(word) or re.search(password_flag, word) for word in words):
            raise CannotDumpError
        return list(map(quote, words))

    def valued(self, option: str, flag: str) -> list[str]:
        return [f"{flag}={quote(value)}"] if (value := self.entry.text(option)) else []

    def switch(self, option: str, flag: str, default: bool = False) -> list[str]:
        return [flag] if self.entry.flag(option, default) else []

    def connection(self, user_flag: str) -> list[str]:
        host = self.valued("hostname", "--host")
        if container := self.entry.text("container"):
            ask = f"container inspect --format {quote(_ADDRESSES)} -- {quote(container)}"
            self.lines.append(f"host=$( (docker {ask} || podman {ask}) | grep -m1 '[0-9]')")
            host = ['--host="$host"']
        user = [f"{user_flag}={self.user}"] if self.user else []
        return [*host, *self.valued("port", "--port"), *user]

    def choose(self, listing: Sequence[str], skipped: Sequence[str]) -> None:
        """Fills the array `chosen` in each run, so that a new database is not missed."""
        pattern = "*" if self.name == "all" else self.name
        self.lines += [
            f"names=$({' '.join(listing)})",
            f"pattern={quote(pattern)} chosen=()",
            "while IFS= read -r name; do",
            f"  case $name in {'|'.join(map(quote, ['', *skipped]))}) continue;; esac",
            '  case $name in $pattern) chosen+=("$name");; esac',
            'done <<<"$names"',
            '[ "${#chosen[@]}" -gt 0 ] || { echo "No database matches $pattern" >&2; exit 1; }',
        ]

    def run(self, *words: str) -> None:
        self.lines.append(" ".join(words))


def _postgresql(dump: Dump) -> None:
    entry, given_format = dump.entry, dump.entry.text("format")
    if dump.has_password:
        dump.run('export PGPASSWORD="$password"')
    for setting in _POSTGRESQL_TLS:
        if value := entry.text(f"ssl_{setting}"):
            dump.run(f"export PGSSL{setting.replace('_', '').upper()}={quote(value)}")
    connection = ["--no-password", *dump.connection("--username")]
    common = [*connection, "--clean", "--if-exists", *dump.switch("no_owner", "--no-owner")]
    options = _JOBS.sub("", " ".join(dump.words("options"))).strip()  # Only for a folder.
    extra = [options] if options else []
    if dump.name == "all" and not given_format:
        dump.run(*dump.words("pg_dump_command", "pg_dumpall"), *common, *extra)
        return
    program = dump.words("pg_dump_command", "pg_dump")
    if dump.name == "all" or "*" in dump.name:
        # Only plain dumps can follow one another in one file.
        dump.changes_format = True
        query = quote("SELECT datname FROM pg_database ORDER BY 1")
        psql = [*dump.words("psql_command", "psql"), *connection, "--no-psqlrc --dbname=postgres"]
        listing = [*psql, *dump.words("list_options"), f"--no-align --tuples-only -c {query}"]
        dump.choose(listing, ("template0", "template1"))
        each = " ".join([*program, *common, *extra, '--create --format=plain -- "$name"'])
        dump.lines += ['for name in "${chosen[@]}"; do', f"  {each}", "done"]
        return
    dump.changes_format = given_format.startswith("d")
    chosen = "custom" if dump.changes_format or not given_format else given_format
    dump.ending = _POSTGRESQL_ENDINGS.get(chosen[0], "dump")
    compression = dump.valued("compression", "--compress")
    dump.run(*program, *common, f"--format={quote(chosen)}", *compression, *extra, "--")
    dump.lines[-1] += f" {quote(dump.name)}"


def _mysql(dump: Dump, client: str = "mysql", default_program: str = "mysqldump") -> None:
    def words(option: str, default: str = "") -> list[str]:
        return dump.words(option, default, password_flag=r"(^|\s)-p\S")

    entry = dump.entry
    if dump.has_password:
        dump.run('export MYSQL_PWD="$password"')
    connection = [*dump.connection("--user"), *dump.valued("socket_path", "--socket")]
    if any(option in entry for option in ("hostname", "port", "container")):
        connection.append("--protocol=tcp")
    if "tls" in entry:
        connection.append("--ssl" if entry.flag("tls") else "--skip-ssl")
    # The options come first, since --defaults-extra-file has to.
    command = [
        *words(f"{client}_dump_command", default_program),
        *words("options"),
        *connection,
        "--single-transaction",
        *dump.switch("add_drop_database", "--add-drop-database", True),
        *dump.switch("events", "--events", True),
        *dump.switch("routines", "--routines", True),
        *dump.switch("tablespaces", "--all-tablespaces", True),
    ]
    if dump.name != "all" and "*" not in dump.name:
        dump.run(*command, "--databases --", quote(dump.name))
        return
    dump.changes_format = "format" in entry or dump.name != "all"
    skipped = [*_MYSQL_SYSTEM, *entry.texts("skip_names")]
    if client == "mariadb" and dump.name == "all" and "mysql" not in entry.texts("skip_names"):
        command.append("--system=users,udfs,servers")  # What the database `mysql` holds.
    program = [*words(f"{client}_command", client), *words("list_options"), *connection]
    dump.choose([*program, "--skip-column-names --batch --raw --execute='SHOW DATABASES'"], skipped)
    dump.run(*command, '--databases -- "${chosen[@]}"')


def _sqlite(dump: Dump) -> None:
    path = os.path.join(dump.base, dump.entry.text("path"))
    if "sqlite_command" not in dump.entry:
        if not os.path.isabs(path):
            raise CannotDumpError
        # sqlite3 would dump a missing file as an empty database.
        dump.run(f"ls -L -- {quote(path)} >/dev/null")
    # It also exits with 0 after some errors, and only its last line tells.
    program = *dump.words("sqlite_command", "sqlite3"), "-bail -cmd '.timeout 60000'"
    dump.run(*program, quote(path), ".dump | LC_ALL=C sed '${/^COMMIT;$/!q1}'")


def _mongodb(dump: Dump) -> None:
    dump.ending, dump.changes_format = "archive", dump.entry.text("format") == "directory"
    command = [
        *dump.words("mongodump_command", "mongodump"),
        *dump.connection("--username"),
        *dump.valued("authentication_database", "--authenticationDatabase"),
        *([] if dump.name == "all" else [f"--db={quote(dump.name)}"]),
        *dump.words("options", password_flag="^-p"),
    ]
    if dump.has_password:
        dump.run("apostrophe=\\'")
        value = '"${password//$apostrophe/$apostrophe$apostrophe}"'  # As YAML escapes it.
        command.append(f"--config <(printf \"password: '%s'\\n\" {value})")
    dump.run(*command, "--archive")


WRITERS: dict[str, Callable[[Dump], None]] = {
    "postgresql": _postgresql,
    "mariadb": lambda dump: _mysql(dump, "mariadb", "mariadb-dump"),
    "mysql": _mysql,
    "sqlite": _sqlite,
    "mongodb": _mongodb,
}

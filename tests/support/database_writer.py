"""A program with a database open: PATH JOURNAL LOCKING ROWS PAUSE.

It takes orders on standard input: `1` commits once, `+` keeps committing, and `-` rests.
"""

import os
import select
import sqlite3
import sys

path, journal, locking, rows, pause = sys.argv[1:]
db = sqlite3.connect(path, timeout=0, isolation_level=None)  # A lock in its way would end it.
db.executescript(f"""
    pragma locking_mode={locking}; pragma journal_mode={journal};
    pragma synchronous=off; pragma wal_autocheckpoint=200;
    create table if not exists visit(id integer primary key, url, page);
    create index if not exists by_url on visit(url); create table if not exists total(visits)
""")


def add(count):
    db.execute("begin")
    new = ((os.urandom(20).hex(), os.urandom(900)) for _ in range(count))
    db.executemany("insert into visit(url, page) values(?, ?)", new)
    db.execute("delete from total")
    ((total,),) = db.execute("insert into total select max(id) from visit returning *")
    db.execute("delete from visit where id <= ?", [total - int(rows)])
    db.execute("commit")
    return total


total, wait = add(1 if db.execute("select 1 from total").fetchall() else int(rows)), None
while True:
    if not select.select([0], [], [], wait)[0]:
        total = add(5)
    elif order := os.read(0, 1):
        wait = float(pause) if order == b"+" else None
        total = add(5) if order == b"1" else total
        print(total, flush=True)
    else:
        break
db.close()

"""Opening the database: its versions, its backups, and what happens when it is damaged."""

import logging
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path

from actors import Refused

log = logging.getLogger(__name__)

# Entry N takes version N to version N + 1. A released entry never changes.
MIGRATIONS: Sequence[str] = (
    """
    CREATE TABLE sessions (
        id      TEXT PRIMARY KEY,
        name    TEXT NOT NULL,
        closed  INTEGER NOT NULL,
        created REAL NOT NULL,
        record  TEXT NOT NULL  -- JSON
    );
    CREATE INDEX sessions_by_age ON sessions (closed, created);
    CREATE INDEX sessions_by_name ON sessions (name, created);
    CREATE TABLE documents (name TEXT PRIMARY KEY, content TEXT NOT NULL);
    """,
    "CREATE TABLE trusted_projects (path BLOB PRIMARY KEY)",
    """
    CREATE TABLE messages (
        id      INTEGER PRIMARY KEY,
        request TEXT NOT NULL UNIQUE,
        closed  REAL,          -- When nothing was left to do for it
        record  TEXT NOT NULL  -- JSON
    );
    CREATE INDEX messages_by_closing ON messages (closed);
    CREATE TABLE usage (
        conversation TEXT NOT NULL,
        day          TEXT NOT NULL,
        model        TEXT NOT NULL,
        record       TEXT NOT NULL,  -- JSON
        PRIMARY KEY (conversation, day, model)
    );
    CREATE INDEX usage_by_day ON usage (day);
    """,
    """
    CREATE TABLE jobs (id TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE runs (
        id     INTEGER PRIMARY KEY AUTOINCREMENT,
        job    TEXT NOT NULL,
        ended  REAL,
        cost   REAL,
        record TEXT NOT NULL  -- JSON
    );
    CREATE INDEX runs_by_job ON runs (job, id);
    CREATE INDEX runs_by_end ON runs (ended);
    """,
)
BACKUPS_KEPT = 7


class _Damaged(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def open_database(path: Path, migrations: Sequence[str] = MIGRATIONS) -> sqlite3.Connection:
    try:
        return _open(path, migrations)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
        _replace_with_backup(path, error)
        return _open(path, migrations)


def _open(path: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    database = sqlite3.connect(path, check_same_thread=False)
    try:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")
        if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise _Damaged(verdict)
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > len(migrations):
            raise Refused(f"{path} was written by a newer Roost (format {version}); upgrade Roost")
        for step in range(version, len(migrations)):
            if version:
                _copy(database, _backups(path) / f"version-{step}.db")
            database.executescript(f"BEGIN; {migrations[step]}; PRAGMA user_version = {step + 1}; COMMIT")
    except BaseException:
        database.close()
        raise
    return database


def back_up_daily(path: Path, now: datetime) -> None:
    """Make today's backup unless it exists, and drop the oldest."""
    today = _backups(path) / f"daily-{now:%Y-%m-%d}.db"
    if not today.exists():
        with closing(sqlite3.connect(path)) as database:
            _copy(database, today)
    for old in sorted(today.parent.glob("daily-*.db"))[:-BACKUPS_KEPT]:
        old.unlink()


def _backups(path: Path) -> Path:
    return path.with_name("backups")


def _copy(database: sqlite3.Connection, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    partial = target.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    database.execute("VACUUM INTO ?", (str(partial),))
    partial.replace(target)


def _replace_with_backup(path: Path, error: Exception) -> None:
    aside = f"damaged-{datetime.now():%Y%m%d-%H%M%S}-"
    for part in path.parent.glob(f"{path.name}*"):
        part.rename(part.with_name(aside + part.name))
    newest = max(_backups(path).glob("*.db"), key=lambda backup: backup.stat().st_mtime, default=None)
    if newest:
        shutil.copyfile(newest, path)
    log.error(
        "the store was damaged (%s): kept as %s, and replaced by %s", error, aside + path.name, newest or "a new one"
    )

import os
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from actors import Refused
from hub.store.database import back_up_daily, open_database

FIRST = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')"
SECOND = "ALTER TABLE notes ADD COLUMN stars DEFAULT 3"


@pytest.fixture
def path(tmp_path):
    open_database(tmp_path / "roost.db", [FIRST]).close()
    return tmp_path / "roost.db"


def contents(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0], database.execute("SELECT * FROM notes").fetchall()


def change(database, text):
    with database:
        database.execute("UPDATE notes SET text = ?", (text,))


def test_each_migration_runs_once_and_after_a_backup(path):
    for _ in range(2):
        open_database(path, [FIRST, SECOND, "UPDATE notes SET stars = stars + 1"]).close()
    assert contents(path) == (3, [("kept", 4)])
    backups = {file.name: contents(file) for file in path.with_name("backups").iterdir()}
    assert backups == {"version-1.db": (1, [("kept",)]), "version-2.db": (2, [("kept", 3)])}


def test_a_failed_migration_leaves_the_old_version(path):
    with pytest.raises(sqlite3.OperationalError):
        open_database(path, [FIRST, f"{SECOND}; DELETE FROM notes; DROP TABLE missing"])
    assert contents(path) == (1, [("kept",)])


def test_a_store_from_a_newer_roost_is_refused_and_left_alone(path):
    with pytest.raises(Refused, match="upgrade Roost"):
        open_database(path, [])
    assert contents(path) == (1, [("kept",)])


def test_a_day_has_one_backup_of_all_that_was_committed(path):
    with closing(open_database(path, [FIRST])) as database:
        for hour in (9, 17):
            change(database, f"at {hour}")
            back_up_daily(path, datetime(2030, 1, 1, hour))
    assert [contents(file) for file in path.with_name("backups").iterdir()] == [(1, [("at 9",)])]


def test_seven_daily_backups_are_kept_beside_those_of_migrations(path):
    open_database(path, [FIRST, SECOND]).close()
    for day in range(4, 13):
        back_up_daily(path, datetime(2030, 1, day))
    kept = sorted(os.listdir(path.with_name("backups")))
    assert kept == [*(f"daily-2030-01-{day:02}.db" for day in range(6, 13)), "version-1.db"]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"junk" * 2000, lambda data: data[:4096], lambda data: data[:4096] + b"\xff" * (len(data) - 4096)],
    ids=["overwritten", "cut short", "a table's page"],
)
def test_a_damaged_store_is_set_aside_and_the_newest_backup_takes_its_place(path, damage):
    with closing(open_database(path, [FIRST])) as database:
        for day in (1, 2):
            change(database, f"day {day}")
            back_up_daily(path, datetime(2030, 1, day))
            os.utime(path.with_name("backups") / f"daily-2030-01-0{day}.db", (day, day))
    path.write_bytes(damaged := damage(path.read_bytes()))
    open_database(path, [FIRST]).close()
    assert contents(path) == (1, [("day 2",)])
    assert [file.read_bytes() for file in path.parent.glob("damaged-*.db")] == [damaged]


def test_a_damaged_store_with_no_backup_starts_afresh_and_says_so(path, caplog):
    path.write_bytes(b"junk" * 2000)
    open_database(path, ["CREATE TABLE notes (text)"]).close()
    assert contents(path) == (1, [])
    assert "damaged" in caplog.text

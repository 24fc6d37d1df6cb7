"""The store actor. Each message is one transaction, on disk by the time it is answered."""

import json
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import trio
from msgspec.structs import replace

from actors import Actor, Refused, Serve
from hub.store.database import back_up_daily, open_database
from hub.store.jobs import JobRecord, RunRecord
from hub.store.records import Message, SessionRecord, UsageRow
from schedules.clock import sleep_until

log = logging.getLogger(__name__)

T = TypeVar("T")

FINISHED_LISTED = 1000
ROWS_AT_A_TIME = 150  # An older SQLite takes 999 values in a statement.


class Store(Actor):
    def __init__(self, path: Path) -> None:
        self._path = path

    async def run(self, serve: Serve) -> None:
        self._database = await trio.to_thread.run_sync(open_database, self._path)
        try:
            async with trio.open_nursery() as tasks:
                tasks.start_soon(self._back_up)
                await serve()
        finally:
            self._database.close()

    async def save_session(self, record: SessionRecord) -> None:
        row = (record.id, record.name, record.phase == "closed", record.created, _encode(record))
        await self._execute("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?)", *row)

    async def delete_session(self, key: str) -> None:
        await self._execute("DELETE FROM sessions WHERE id = ?", key)

    async def open_sessions(self) -> list[SessionRecord]:
        return await self._sessions("WHERE NOT closed ORDER BY created")

    async def closed_sessions(self) -> list[SessionRecord]:
        return await self._sessions("WHERE closed ORDER BY created DESC LIMIT ?", FINISHED_LISTED)

    async def find_session(self, name: str) -> SessionRecord | None:
        found = await self._sessions("WHERE id = ?1 OR name = ?1 ORDER BY created DESC LIMIT 1", name)
        return found[0] if found else None

    async def session_names(self) -> dict[str, str]:
        return dict(await self._execute("SELECT id, name FROM sessions"))

    async def save_messages(self, messages: Sequence[tuple[Message, float | None]]) -> None:
        """Each with the time at which nothing more is to be done for it, if there is one."""
        rows = ((int(each.id), each.request, closed, _encode(each)) for each, closed in messages)
        await self._transact(
            lambda: self._database.executemany("INSERT OR REPLACE INTO messages VALUES (?, ?, ?, ?)", rows)
        )

    async def last_message_id(self) -> int:
        return int((await self._execute("SELECT coalesce(max(id), 0) FROM messages"))[0][0])

    async def open_messages(self, now: float) -> list[Message]:
        return await self._records(Message, "messages WHERE closed IS NULL OR closed > ?", now)

    async def latest_messages(self) -> list[Message]:
        return await self._records(Message, "messages ORDER BY id DESC LIMIT ?", FINISHED_LISTED)

    async def find_message(self, key: int) -> Message | None:
        return next(iter(await self._records(Message, "messages WHERE id = ?", key)), None)

    async def requested(self, request: str) -> Message | None:
        return next(iter(await self._records(Message, "messages WHERE request = ?", request)), None)

    async def save_usage(self, usage: Sequence[UsageRow]) -> None:
        rows = ((each.conversation, each.spent.day, each.spent.model, _encode(each)) for each in usage)
        await self._transact(
            lambda: self._database.executemany("INSERT OR REPLACE INTO usage VALUES (?, ?, ?, ?)", rows)
        )

    async def usage(self, since: str) -> list[UsageRow]:
        return await self._records(UsageRow, "usage WHERE day >= ?", since)

    async def add_usage(self, usage: Sequence[UsageRow]) -> None:
        for row in usage:
            source = "usage WHERE conversation = ? AND day = ? AND model = ?"
            before = await self._records(UsageRow, source, row.conversation, row.spent.day, row.spent.model)
            await self.save_usage([replace(row, spent=before[0].spent.plus(row.spent)) if before else row])

    async def save_jobs(self, records: Sequence[JobRecord], runs: Sequence[RunRecord]) -> None:
        def save() -> None:
            jobs = [(record.id, _encode_finite(record)) for record in records]
            rows = [(int(run.id), run.job, run.ended, run.cost, _encode_finite(run)) for run in runs]
            self._replace("jobs", jobs)
            self._replace("runs", rows)

        await self._transact(save)

    def _replace(self, table: str, rows: Sequence[tuple[object, ...]]) -> None:
        """Not `executemany`, which waits for the interpreter's lock again after each row."""
        for first in range(0, len(rows), ROWS_AT_A_TIME):
            some = rows[first : first + ROWS_AT_A_TIME]
            marks = ", ".join([f"({', '.join('?' * len(some[0]))})"] * len(some))
            self._database.execute(f"INSERT OR REPLACE INTO {table} VALUES {marks}", [*chain.from_iterable(some)])

    async def delete_job(self, key: str) -> None:
        await self._execute("DELETE FROM jobs WHERE id = ?", key)

    async def jobs(self) -> list[JobRecord]:
        return await self._records(JobRecord, "jobs")

    async def last_run_id(self) -> int:
        """Even if that run has been pruned."""
        return int((await self._execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'runs'"))[0][0])

    async def active_runs(self) -> list[RunRecord]:
        return await self._records(RunRecord, "runs WHERE ended IS NULL ORDER BY id")

    async def last_runs(self) -> list[RunRecord]:
        latest = "SELECT (SELECT max(id) FROM runs WHERE job = jobs.id AND ended IS NOT NULL) FROM jobs"
        return await self._records(RunRecord, f"runs WHERE id IN ({latest})")

    async def find_run(self, key: int) -> RunRecord | None:
        return next(iter(await self._records(RunRecord, "runs WHERE id = ?", key)), None)

    async def runs_of(self, job: str, most: int) -> list[RunRecord]:
        return (await self._records(RunRecord, "runs WHERE job = ? ORDER BY id DESC LIMIT ?", job, most))[::-1]

    async def run_ids_since(self, since: float, most: int) -> list[int]:
        query = "SELECT id FROM runs WHERE ended IS NULL OR ended >= ? ORDER BY id DESC LIMIT ?"
        return [key for (key,) in reversed(await self._execute(query, since, most))]

    async def find_runs(self, keys: Sequence[int]) -> list[RunRecord]:
        return await self._records(RunRecord, f"runs WHERE id IN ({', '.join('?' * len(keys))}) ORDER BY id", *keys)

    async def runs_cost(self, since: float) -> float:
        return float((await self._execute("SELECT total(cost) FROM runs WHERE ended >= ?", since))[0][0])

    async def prune_runs(self, before: float) -> list[str]:
        keys = await self._execute("SELECT id FROM runs WHERE ended < ?", before)
        await self._execute("DELETE FROM runs WHERE ended < ?", before)
        return [str(key) for (key,) in keys]

    async def set_trust(self, project: str, trusted: bool) -> None:
        add, remove = "INSERT OR IGNORE INTO trusted_projects VALUES (?)", "DELETE FROM trusted_projects WHERE path = ?"
        await self._execute(add if trusted else remove, os.fsencode(project))

    async def is_trusted(self, project: str) -> bool:
        return bool(await self._execute("SELECT 1 FROM trusted_projects WHERE path = ?", os.fsencode(project)))

    async def save_document(self, name: str, content: object) -> None:
        await self._execute("INSERT OR REPLACE INTO documents VALUES (?, ?)", name, _encode(content))

    async def document(self, name: str, default: T) -> T:
        rows = await self._execute("SELECT content FROM documents WHERE name = ?", name)
        return _decode(rows[0][0], type(default)) if rows else default

    async def documents(self, prefix: str, kind: type[T]) -> list[T]:
        rows = await self._execute("SELECT content FROM documents WHERE instr(name, ?) = 1 ORDER BY name", prefix)
        return await trio.to_thread.run_sync(lambda: [_decode(content, kind) for (content,) in rows])

    async def delete_document(self, name: str) -> None:
        await self._execute("DELETE FROM documents WHERE name = ?", name)

    async def _sessions(self, condition: str, *values: object) -> list[SessionRecord]:
        return await self._records(SessionRecord, f"sessions {condition}", *values)

    async def _records(self, kind: type[T], source: str, *values: object) -> list[T]:
        query = f"SELECT record FROM {source}"
        return await self._transact(lambda: [_decode(row[0], kind) for row in self._database.execute(query, values)])

    async def _execute(self, statement: str, *values: object) -> Sequence[Any]:
        return await self._transact(lambda: self._database.execute(statement, values).fetchall())

    async def _transact(self, work: Callable[[], T]) -> T:
        def transaction() -> T:
            with self._database:
                return work()

        try:
            return await trio.to_thread.run_sync(transaction)
        except sqlite3.OperationalError as error:
            raise Refused(f"cannot use {self._path}: {error}; check the disk's free space") from error

    async def _back_up(self) -> None:
        while True:
            try:
                await trio.to_thread.run_sync(back_up_daily, self._path, datetime.now())
            except (OSError, sqlite3.Error):
                log.exception("the daily backup failed")
            await sleep_until(time.time() + 3600)


# msgspec's JSON is several times as fast, but has no infinity, nor the surrogates in a path that is not UTF-8.


def _encode(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value))


def _encode_finite(value: object) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:
        return _encode(value)


def _decode(text: str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError:
        return msgspec.convert(json.loads(text), kind)

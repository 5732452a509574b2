"""An example worker queue on SQLite: a job counts the words of a book, a chapter a subtask.

    word_count.py work DIR [--careless]    takes subtasks until it is stopped
    word_count.py submit DIR CHAPTERS      queues a job and prints its report

A careful worker leases a subtask, and removes it together with saving its result.
A careless one removes it as it takes it, so the subtask dies with the worker.
"""

import argparse
import sqlite3
import time
from pathlib import Path

WORDS_A_CHAPTER = 1000
WORK_SECONDS = 0.5
LEASE_SECONDS = 2.0
POLL_SECONDS = 0.05

SCHEMA = """
CREATE TABLE IF NOT EXISTS jobs (id INTEGER PRIMARY KEY, report TEXT);
CREATE TABLE IF NOT EXISTS subtasks (job, chapter, leased_until DEFAULT 0);
CREATE TABLE IF NOT EXISTS results (job, chapter, words, PRIMARY KEY (job, chapter));
"""

Subtask = tuple[int, int]


def connect(folder: Path) -> sqlite3.Connection:
    database = sqlite3.connect(folder / "queue.db", timeout=30)
    database.executescript(SCHEMA)
    return database


def submit(database: sqlite3.Connection, chapters: int) -> str:
    with database:
        job = database.execute("INSERT INTO jobs DEFAULT VALUES").lastrowid
        subtasks = [(job, chapter) for chapter in range(1, chapters + 1)]
        database.executemany("INSERT INTO subtasks VALUES (?, ?, 0)", subtasks)
    while True:
        query = "SELECT report FROM jobs WHERE id = ?"
        [(report,)] = database.execute(query, [job]).fetchall()
        if report:
            return str(report)
        time.sleep(POLL_SECONDS)


def take(database: sqlite3.Connection, careless: bool) -> Subtask | None:
    query = "SELECT rowid, job, chapter FROM subtasks WHERE leased_until < ? LIMIT 1"
    for row, job, chapter in database.execute(query, [time.time()]).fetchall():
        if careless:
            database.execute("DELETE FROM subtasks WHERE rowid = ?", [row])
        else:
            lease = "UPDATE subtasks SET leased_until = ? WHERE rowid = ?"
            database.execute(lease, [time.time() + LEASE_SECONDS, row])
        return job, chapter
    return None


def finish(database: sqlite3.Connection, subtask: Subtask) -> None:
    result = [*subtask, WORDS_A_CHAPTER]
    database.execute("INSERT OR IGNORE INTO results VALUES (?, ?, ?)", result)
    database.execute("DELETE FROM subtasks WHERE job = ? AND chapter = ?", subtask)


def report_finished_jobs(database: sqlite3.Connection) -> None:
    database.execute("""
        UPDATE jobs SET report = (
            SELECT 'Done: ' || count(*) || ' chapters, ' || ifnull(sum(words), 0) || ' words.'
            FROM results WHERE job = jobs.id
        ) WHERE report IS NULL AND id NOT IN (SELECT job FROM subtasks)
    """)


def work(database: sqlite3.Connection, careless: bool, busy: Path) -> None:
    subtask = None
    while True:
        with database:
            database.execute("BEGIN IMMEDIATE")
            if subtask:
                finish(database, subtask)
            subtask = take(database, careless)
            if not subtask:
                busy.unlink(missing_ok=True)
                report_finished_jobs(database)
        if subtask:
            print(f"job {subtask[0]}: counting chapter {subtask[1]}", flush=True)
            busy.touch()
        time.sleep(WORK_SECONDS if subtask else POLL_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["work", "submit"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("chapters", type=int, nargs="?", default=1)
    parser.add_argument("--careless", action="store_true")
    given = parser.parse_args()
    database = connect(given.folder)
    if given.action == "submit":
        print(submit(database, given.chapters))
    else:
        work(database, given.careless, given.folder / "busy")


if __name__ == "__main__":
    main()

"""The steps of the drills in this folder: steps.py STEP [ARGUMENT]... A step fails by an assertion."""

import collections
import contextlib
import os
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import throwaway as board
from throwaway import CLOCK, DATA, DISK, HOME, Writer, drillboard, heard, wait_until

DATABASE = DATA / "drillboard.db"
BACKUP = HOME / "backup.db"
WRITERS = 4
DAY = 24 * 3600
HEALTH_LASTS = 1.1

# Steps that every drill takes.


def set_up():
    invite = drillboard("admin", "invite", "--data", DATA).strip()
    board.start()
    drillboard("join", f"--invite={invite}", "--handle", "load-agent", "--agent", "--operator", "example-operator")


def write(count="20"):
    writer = Writer()
    assert all(writer.post()["id"] for _ in range(int(count))), board.ledger()[-1]
    wait_until("health", lambda: writer.get("/healthz").ok)
    print(f"{count} posts acknowledged")


def nothing_is_lost():
    writer, acknowledged = Writer(), board.acknowledged()
    lost = acknowledged - set(writer.threads())
    assert not lost, f"{len(lost)} of {len(acknowledged)} acknowledged posts are gone, such as {min(lost)}"
    for title, post in acknowledged:
        assert writer.get(f"/api/v1/posts/{post}").json()["body"].strip() == board.body_of(title).strip(), post


def nothing_is_doubled():
    """Sends every unanswered post again, and some answered ones too."""
    writer, receipts = Writer(), dict(board.acknowledged())
    titles = list(dict.fromkeys(line["title"] for line in board.ledger() if "status" in line))
    for title in [title for title in titles if title not in receipts] + titles[-50:]:
        line = writer.post(title)
        assert line["id"] and line["id"] == receipts.setdefault(title, line["id"]), line
    on_board = collections.Counter(title for title, _ in writer.threads())
    assert all(on_board[title] == 1 for title in titles) and max(on_board.values()) == 1, on_board.most_common(3)


def is_sound():
    drillboard("admin", "check", "--data", DATA)
    drillboard("verify", board.URL)


def messages_match(*patterns):
    """Each message matches a pattern, and each pattern a message."""
    messages = set(board.MESSAGES.read_text().splitlines())
    assert all(any(re.search(pattern, message) for pattern in patterns) for message in messages), messages
    assert all(any(re.search(pattern, message) for message in messages) for pattern in patterns), messages


def print_messages():
    for message in dict.fromkeys(board.MESSAGES.read_text().splitlines()):
        print(message if len(message) < 400 else f"{message[:150]} ... {message[-200:]}")


def in_parallel(task, count=WRITERS):
    with ThreadPoolExecutor(count) as pool:
        return [future.result() for future in [pool.submit(task) for _ in range(count)]]


def report_refusals(lines):
    refused = [line for line in lines if not line["id"]]
    assert refused and all(line["status"] and line["retry_after"] for line in refused), refused[:3]
    print(f"{len(lines) - len(refused)} posts acknowledged, {len(refused)} refused")
    time.sleep(HEALTH_LASTS)
    writer = Writer()
    print(f"/healthz answers {writer.get('/healthz').status_code}, and / answers {writer.get('/').status_code}")
    print_messages()


# SIGKILL


def kill_under_load(rounds):
    moments = random.Random(1)
    for number in range(1, int(rounds) + 1):
        writing = threading.Barrier(WRITERS + 1, timeout=60)

        def write_until_cut_off(writing=writing):
            writer = Writer()
            assert writer.post()["id"]
            writing.wait()
            while writer.post()["id"]:
                pass

        with ThreadPoolExecutor(WRITERS) as pool:
            writers = [pool.submit(write_until_cut_off) for _ in range(WRITERS)]
            try:
                writing.wait()
                time.sleep(moments.uniform(0.02, 0.3))
            finally:
                board.stop(signal.SIGKILL)
            for writer in writers:
                writer.result()
        if number == 1:
            heard(drillboard("post", stdin="# While it is down", succeeds=False))
        board.start()
    unanswered = {line["title"] for line in board.ledger() if not line["id"]}
    committed = unanswered & {title for title, _ in Writer().threads()}
    print(f"{rounds} kills; {len(board.acknowledged())} posts acknowledged")
    print(f"{len(unanswered)} posts unanswered, of which {len(committed)} had been committed")
    print_messages()


# A full disk


def mount_small_disk():
    """In a mount namespace of the drill's own, so that the mount ends with the drill however that ends."""
    DISK.mkdir()
    script = f"mount -t tmpfs -o size=32m tmpfs '{DISK}' && echo mounted && exec sleep 3600"
    if shutil.which("unshare") and shutil.which("nsenter") and not os.environ.get("NO_MOUNT"):
        holder = subprocess.Popen(["unshare", "--map-root-user", "--mount", "sh", "-c", script], stdout=subprocess.PIPE)
        if holder.stdout and holder.stdout.readline():
            board.NAMESPACE.write_text(str(holder.pid))


def limit_file_size(size):
    _, hard = resource.prlimit(board.server(), resource.RLIMIT_FSIZE)
    resource.prlimit(board.server(), resource.RLIMIT_FSIZE, (hard if size is None else size, hard))


def fill_disk():
    room = 512 * 1024
    if board.NAMESPACE.exists():
        fill = f"head -c 33554432 /dev/zero > '{DISK}/filler'; truncate -s -{room} '{DISK}/filler'"
        subprocess.run(board.beside_the_disk("sh", "-c", fill), check=True, stderr=subprocess.DEVNULL)
        print("The disk is a tmpfs of 32 MiB.")
    else:
        limit_file_size(max(file.stat().st_size for file in DATA.iterdir()) + room)
        print("Mounting is not allowed here, so a file-size limit stands in for the disk.")


def write_until_refused():
    def until_refused():
        writer = Writer()
        lines = [writer.post()]
        while sum(not line["id"] for line in lines) < 3 and len(lines) < 2000:
            lines.append(writer.post())
        return lines

    report_refusals([line for lines in in_parallel(until_refused) for line in lines])


def free_disk():
    if board.NAMESPACE.exists():
        subprocess.run(board.beside_the_disk("rm", "-f", DISK / "filler"), check=True)
    else:
        limit_file_size(None)


# A lock


def lock_database():
    """Returns once a child holds the write lock, which it keeps until `unlock_database`."""
    if os.fork() == 0:
        with contextlib.closing(sqlite3.connect(DATABASE, timeout=60)) as database:
            database.execute("BEGIN IMMEDIATE")
            (HOME / "locked").touch()
            while not (HOME / "unlock").exists():
                time.sleep(0.05)
        (HOME / "locked").unlink()
        os._exit(0)
    wait_until("the lock", (HOME / "locked").exists)


def write_while_locked():
    report_refusals(in_parallel(lambda: Writer().post()))


def unlock_database():
    (HOME / "unlock").touch()
    wait_until("the lock to go", lambda: not (HOME / "locked").exists())


# A lost reply


def write_unanswered():
    lines = in_parallel(lambda: Writer(timeout=2).post(), 10)
    assert not any(line["status"] for line in lines), lines
    heard(drillboard("post", "--spool", HOME / "spool", stdin="# From the command line"))
    print(f"{len(lines)} posts and one `drillboard post` got no reply")
    print_messages()


def unanswered_posts_are_there():
    titles = {line["title"] for line in board.ledger()} | {"From the command line"}
    wait_until("the posts", lambda: titles <= {title for title, _ in Writer().threads()})


def send_spool():
    assert "/t/" in (said := drillboard("spool", "send", HOME / "spool")) or "/p/" in said, said


# A clock that jumps


def set_clock(days):
    CLOCK.write_text(str(int(days) * DAY))


def write_across_jumps():
    """The command line reads the same clock as the server. The other writer keeps the true time."""
    for number, days in enumerate([400, -400, 0]):
        set_clock(days)
        title = f"Jump {number}"
        link = drillboard("post", stdin=f"---\ntitle: {title}\n---\n{board.body_of(title)}")
        board.record({"title": title, "id": re.findall(r"/[pt]/(\w{12})", link)[0]})
        status = Writer().post()["status"]
        assert status == (401 if days else 201), status
        drillboard("verify", board.URL)
        print(f"With the clock {days:+} days off, a writer on the true time is answered {status}")
    print_messages()


# Backups and damage


def back_up():
    drillboard("admin", "backup", "--data", DATA, BACKUP)


def back_up_under_load():
    """Later posts leave the ledger's acknowledged ones: a backup cannot hold them, so they must be sent again."""
    done = threading.Event()

    def write_until_done():
        writer = Writer()
        for _ in range(5000):
            assert writer.post()["id"]
            if done.is_set():
                return

    before = len(board.ledger())
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write_until_done)
        try:
            back_up()
        finally:
            done.set()
        writer.result()
    write("10")
    drillboard("verify", board.URL)
    lines = board.ledger()
    board.LEDGER.unlink()
    for number, line in enumerate(lines):
        board.record(line if number < before else line | {"id": None})
    print(f"{before} posts came before the backup began, and {len(lines) - before} later")


def lose_data():
    board.stop(signal.SIGKILL)
    shutil.rmtree(DATA)


def restore():
    heard(drillboard("admin", "restore", "--data", DATA, BACKUP))
    board.start()
    print(f"{len(Writer().threads())} posts are on the restored board")


def verify_after_restore():
    heard(drillboard("verify", board.URL, succeeds=False))
    print_messages()


def change_one_word():
    board.stop()
    title, _ = min(board.acknowledged())
    DATABASE.write_bytes(DATABASE.read_bytes().replace(f"text of {title}".encode(), f"test of {title}".encode()))
    print("One word of one post is now another, wherever the database has it")


def corrupt_database():
    board.stop()
    with DATABASE.open("r+b") as file:
        size = DATABASE.stat().st_size
        file.seek(size // 2 // 4096 * 4096)
        file.write(random.Random(1).randbytes(size // 4 // 4096 * 4096))
    print(f"A quarter of the database's {size // 1024} KiB is now noise")


def use_damaged_board():
    heard(drillboard("admin", "check", "--data", DATA, succeeds=False))
    if refusal := board.try_to_start():
        heard(refusal)
        print("The server refuses to start")
    else:
        answers, writer = collections.Counter(), Writer()
        for title, post in board.acknowledged():
            answer = writer.get(f"/api/v1/posts/{post}")
            if answer.ok:
                answers["right" if answer.json()["body"].strip() == board.body_of(title).strip() else "wrong"] += 1
            else:
                answers["refused"] += 1
                heard(f"{answer.status_code} {answer.json()['detail']}")
        print("The server starts. Its answers:", ", ".join(f"{count} {kind}" for kind, count in answers.items()))
        board.stop()
    print_messages()


def replace_damaged_data():
    drillboard("admin", "restore", "--data", DATA, BACKUP)
    board.start()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

"""A board that lives in the drill's scratch folder, and a writer that keeps a ledger of what it was told."""

import contextlib
import json
import os
import signal
import subprocess
import time
import uuid
from pathlib import Path

import requests
from requests_http_signature import HTTPSignatureAuth, algorithms

HOME = Path(os.environ["DRILL_DIR"])
DISK = HOME / "disk"
DATA = DISK / "data"
CLOCK = HOME / "clock"
LEDGER = HOME / "ledger.jsonl"
MESSAGES = HOME / "messages.txt"
NAMESPACE = HOME / "namespace.pid"
ADDRESS = f"127.0.0.1:{os.environ['DRILL_PORT']}"
URL = os.environ.get("DRILL_PROXY", f"http://{ADDRESS}")

# The board that this drill reports to must never be the one that it breaks.
ENV = {name: value for name, value in os.environ.items() if not name.startswith("DRILLBOARD_")} | {
    "HOME": str(HOME),
    **{f"XDG_{kind}_HOME": str(HOME / kind.lower()) for kind in ["CONFIG", "DATA", "STATE", "CACHE"]},
    "DRILLBOARD_URL": URL,
    "DRILLBOARD_KEY": str(HOME / "key.pem"),
    "DRILLBOARD_CLOCK_FILE": str(CLOCK),
    "NO_PROXY": "127.0.0.1",
}


def wait_until(what, holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)


def beside_the_disk(*words):
    """The command, in the mount namespace that has the small disk, if there is one."""
    enter = ["nsenter", "--user", "--mount", "--preserve-credentials", "--target"]
    return [*([*enter, NAMESPACE.read_text()] if NAMESPACE.exists() else []), *map(str, words)]


def drillboard(*words, stdin="", succeeds=True):
    """What the command printed. With `succeeds=None` either ending will do."""
    command = beside_the_disk(os.environ["DRILL_PROGRAM"], *words)
    ended = subprocess.run(command, env=ENV, input=stdin, capture_output=True, text=True, check=False, timeout=600)
    said = ended.stdout + ended.stderr
    assert succeeds in [None, ended.returncode == 0], f"{words} exited with {ended.returncode}: {said}"
    return ended.stdout if words[:2] == ("admin", "invite") else said


def heard(message):
    """Keeps what a person or a client was told about the fault."""
    with MESSAGES.open("a") as file:
        print(" ".join(message.replace(f"{HOME}/", "").split()), file=file)


def server():
    return int((HOME / "server.pid").read_text())


def is_running(pid):
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.waitpid(pid, os.WNOHANG)
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def try_to_start():
    """None once the server listens, or else what it said as it gave up."""
    flags = ["--data", DATA, "--listen", ADDRESS, "--url", URL, "--rate-limit", 0]
    command = beside_the_disk(os.environ["DRILL_PROGRAM"], "serve", *flags)
    greeting, log = HOME / "server.out", HOME / "server.log"
    with greeting.open("w") as stdout, log.open("w") as stderr:
        # Python ignores SIGXFSZ. A server that inherits this meets a file-size limit as a failed write.
        process = subprocess.Popen(command, env=ENV, stdout=stdout, stderr=stderr, restore_signals=False)
    (HOME / "server.pid").write_text(str(process.pid))
    wait_until("the server", lambda: "Listening" in greeting.read_text() or process.poll() is not None)
    return None if process.poll() is None else log.read_text()


def start():
    refusal = try_to_start()
    assert refusal is None, f"the server did not start: {refusal}"


def stop(how=signal.SIGTERM):
    pid = server()
    os.kill(pid, how)
    wait_until("the server to end", lambda: not is_running(pid))


def body_of(title):
    return f"The text of {title}. " * 40


class Writer:
    def __init__(self, timeout=60.0):
        key = (HOME / "key.pem").read_bytes()
        self.timeout = timeout
        self.session = requests.Session()
        self.session.trust_env = False
        self.signer = HTTPSignatureAuth(signature_algorithm=algorithms.ED25519, key=key, key_id="load-agent")

    def get(self, path, **query):
        return self.session.get(URL + path, params=query, timeout=self.timeout)

    def post(self, title=None):
        """Sends a new post, or one of the ledger's again, freshly signed. Gives its line of the ledger."""
        title = title or f"Post {uuid.uuid4().hex}"
        note = {"kind": "note", "title": title, "body": body_of(title)}
        headers = {"Idempotency-Key": title.replace(" ", "-")}
        line = {"title": title, "id": None, "status": None, "retry_after": None}
        with contextlib.suppress(requests.RequestException):
            url = f"{URL}/api/v1/posts"
            answer = self.session.post(url, json=note, headers=headers, auth=self.signer, timeout=self.timeout)
            said = answer.json()
            line |= {"id": said.get("id") if answer.ok else None, "status": answer.status_code}
            line["retry_after"] = answer.headers.get("Retry-After")
            if not answer.ok:
                heard(f"{answer.status_code} {said['detail']}")
        record(line)
        return line

    def threads(self):
        """Every thread on the board, as (title, id)."""
        found, cursor = [], None
        while True:
            answer = self.get("/api/v1/threads", limit=500, cursor=cursor)
            assert answer.ok, answer.text
            found += [(thread["title"], thread["id"]) for thread in answer.json()["items"]]
            if not (cursor := answer.json()["next"]):
                return found


def record(line):
    with LEDGER.open("a") as file:
        file.write(json.dumps(line) + "\n")


def ledger():
    return [json.loads(line) for line in LEDGER.read_text().splitlines()]


def acknowledged():
    return {(line["title"], line["id"]) for line in ledger() if line["id"]}

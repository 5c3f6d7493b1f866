"""tally-server's start, a small update over HTTP, and its memory. The driver runs this as a section."""

import base64
import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

BUILD = Path("build")
PORT_FILE = BUILD / "benchmark.port"
QUICK = "--quick" in sys.argv
FIRST_CANISTER = bytes.fromhex("7fffffffffe000000101")


def report(measure: str, value: float, unit: str = "x", **target: float) -> None:
    print(json.dumps({"measure": measure, "value": value, "unit": unit, **target}))


def report_turns(measure: str, ours: list[float], theirs: list[float], **target: float) -> None:
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    print(json.dumps({"measure": measure, "turns": [ratios], **target}))


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def resident_megabytes(process: int) -> float:
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * 4096 / 1e6


@contextmanager
def server(**variables: str) -> Iterator[tuple[int, float]]:
    """Gives its process id, and how long its port file took to appear."""
    start = time.perf_counter()
    with subprocess.Popen([BUILD / "tally-server", "--port-file", PORT_FILE], env=os.environ | variables) as process:
        while not PORT_FILE.exists() and process.poll() is None:
            time.sleep(0.0002)
        try:
            yield process.pid, time.perf_counter() - start
        finally:
            process.terminate()


class Client:
    """As little as HTTP allows, so that the client's own time does not hide the server's."""

    def __init__(self) -> None:
        self.connection = socket.create_connection(("127.0.0.1", int(PORT_FILE.read_text())))

    def send(self, method: str, path: str, body: bytes = b"") -> bytes:
        head = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n\r\n"
        self.connection.sendall(head.encode() + body)
        headers, _, reply = self.connection.recv(65536).partition(b"\r\n\r\n")
        length = int(re.findall(rb"Content-Length: (\d+)", headers)[0])
        while len(reply) < length:
            reply += self.connection.recv(65536)
        if not headers.startswith(b"HTTP/1.1 200") or reply.startswith(b'{"Err'):
            raise RuntimeError(reply)
        return reply

    def update(self, instance: str, call: bytes) -> bytes:
        message_id = self.send("POST", f"{instance}/update/submit_ingress_message", call)[len(b'{"Ok":') : -1]
        return self.send("POST", f"{instance}/update/await_ingress_message", message_id)

    def instance_with_canister(self, install: bytes) -> str:
        created: Any = json.loads(self.send("POST", "/instances", b'{"subnet_config_set": {"application": [{}]}}'))
        instance = f"/instances/{created['Created']['instance_id']}"
        self.update(instance, call_of(b"", "provisional_create_canister_with_cycles", b"DIDL\x01\x6c\x00\x01\x00"))
        self.update(instance, install)
        return instance


def call_of(canister: bytes, method: str, payload: bytes) -> bytes:
    fields = {"sender": b"\x04", "canister_id": canister, "payload": payload}
    return json.dumps({"method": method} | {key: base64.b64encode(fields[key]).decode() for key in fields}).encode()


def installation(module: bytes, argument: bytes = b"") -> bytes:
    """The call of install_code. A canister that replies with its argument has tally encode it."""

    def blob(contents: bytes) -> str:
        return 'blob "' + "".join(f"\\{byte:02x}" for byte in contents) + '"'

    script = f"""install echo benchmarks/server/echo.wat
        call echo echo (record {{ mode = variant {{ install }}; arg = {blob(argument)}; wasm_module = {blob(module)};
            canister_id = principal "xp3jw-ot777-77777-aaaaa-cai" }})"""
    reply = json.loads(subprocess.check_output([BUILD / "tally", "run", "-", "--json"], input=script.encode()))
    return call_of(b"", "install_code", bytes.fromhex(reply["reply_hex"]))


def startup() -> None:
    ours, theirs = [], []
    for _ in range(2 if QUICK else 20):
        with server() as (_, seconds):
            ours.append(seconds)
        theirs.append(seconds_of(lambda: subprocess.check_call(["node", "-e", "0"])))
    report("Until the port file appears", median(ours) * 1000, "ms")
    report_turns("The same / `node -e 0`", ours, theirs, at_most=1)


def updates_and_memory() -> None:
    install = installation(subprocess.check_output(["wat2wasm", "benchmarks/runtime/messages.wat", "--output=-"]))
    add = call_of(FIRST_CANISTER, "add", b"")
    with server() as (process, _):
        client = Client()
        instance = client.instance_with_canister(install)
        empty, update = [], []
        for _ in range(100 if QUICK else 2000):
            empty.append(seconds_of(lambda: client.send("GET", "/status")))
            update.append(seconds_of(lambda: client.update(instance, add)))
        report("An empty HTTP round trip", median(empty) * 1e6, "µs")
        report_turns("A small update / two empty round trips", update, [2 * seconds for seconds in empty], at_most=2)

        megabytes = []
        for count in (100, 10 if QUICK else 1000):
            for _ in range(count):
                client.send("DELETE", client.instance_with_canister(install))
            megabytes.append(resident_megabytes(process))
        report("Memory gained over 1,000 instances made and deleted", megabytes[1] - megabytes[0], "MB", at_most=1)


def distinct_modules(condition: str, **variables: str) -> None:
    """Each module has an instance of its own, and differs from the others in a section at its end."""
    mark = b"12345678"
    module = (
        subprocess.check_output(["wat2wasm", "benchmarks/runtime/messages.wat", "--output=-"]) + b"\0\x09\x08" + mark
    )
    payload = base64.b64decode(json.loads(installation(module))["payload"])
    add = call_of(FIRST_CANISTER, "add", b"")
    count = 50 if QUICK else 100_000
    with server(**variables) as (process, _):
        client = Client()
        megabytes = []
        for number in range(1, count + 1):
            instance = client.instance_with_canister(
                call_of(b"", "install_code", payload.replace(mark, b"%08d" % number))
            )
            client.update(instance, add)
            client.send("DELETE", instance)
            if number in (count // 5, count):
                megabytes.append(resident_megabytes(process))
    report(f"Memory after 100,000 distinct modules / after 20,000{condition}", megabytes[1] / megabytes[0], at_most=1.1)


if __name__ == "__main__":
    startup()
    updates_and_memory()
    distinct_modules("")
    distinct_modules(", with a profile", TALLY_PROFILE=str(BUILD / "server-benchmark.folded"))

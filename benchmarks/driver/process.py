"""Where things are, and how other programs are run."""

import hashlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parents[2]
BENCHMARKS = TOP / "benchmarks"
BUILD = TOP / "build"
TALLY = BUILD / "tally"
WORKLOADS = BUILD / "workloads"
CARGO_TARGET = Path(os.environ.get("CARGO_TARGET_DIR", BUILD / "cargo"))


class BenchmarkError(Exception):
    """A program failed or gave a wrong answer."""


def output_of(*command: object, stdin: str | None = None) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, cwd=TOP, input=stdin, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise BenchmarkError(f"{words[0]} is missing; tools/toolchains.sh installs the benchmarks' tools") from None
    if done.returncode != 0:
        raise BenchmarkError(f"{' '.join(words)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def json_of(*command: object) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(output_of(*command))
    return report


def make(product: Path, sources: Iterable[Path], recipe: Callable[[], object], settings: object = "") -> Path:
    """Runs the recipe unless the product was made from the same contents and settings.

    Dates play no part, so several checkouts can share one folder of products.
    """
    digest = hashlib.sha256(repr(settings).encode())
    for source in sorted(sources):
        digest.update(hashlib.sha256(source.read_bytes()).digest())
    stamp = product.with_name(f"{product.name}.made-from")
    if not (product.exists() and stamp.exists() and stamp.read_text() == digest.hexdigest()):
        show_progress(f"building {product.name}")
        product.parent.mkdir(parents=True, exist_ok=True)
        stamp.unlink(missing_ok=True)
        recipe()
        stamp.write_text(digest.hexdigest())
    return product


def files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def assemble(text: str, module: Path) -> Path:
    output_of("wat2wasm", "--enable-memory64", "--debug-names", "-", "-o", module, stdin=text)
    return module


def seconds_of(*command: object) -> float:
    start = time.perf_counter()
    output_of(*command)
    return time.perf_counter() - start


def peak_bytes_of(*command: object) -> int:
    """The most resident memory. GNU time measures it, since a child of ours would inherit our own peak."""
    record = BUILD / "peak-memory.txt"
    output_of("time", "--format=%M", "--output", record, *command)
    return int(record.read_text()) * 1024


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)

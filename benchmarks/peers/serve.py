"""The loop of the peers that are written in Python."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Protocol


class Instance(Protocol):
    def prepare(self, method: str) -> Callable[[int], int]:
        """Does all that comes before a call, so that only the call is timed."""

    def instructions(self) -> int | None:
        """Of the last call, if they are counted as a replica counts them."""


def serve(load: Callable[[Path], Instance]) -> None:
    instance = None
    for line in sys.stdin:
        word, rest = line.rstrip("\n").split(" ", 1)
        if word == "load":
            start = time.process_time()
            instance = load(Path(rest))
            print(time.process_time() - start, flush=True)
            continue
        assert instance, "a module is loaded first"
        function = instance.prepare(word)
        start = time.process_time()
        reply = function(int(rest))
        seconds = time.process_time() - start
        print(seconds, reply % 2**64, instance.instructions() or "", flush=True)

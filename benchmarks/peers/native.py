"""Runs a kernel that was compiled for this machine."""

import ctypes
from collections.abc import Callable
from pathlib import Path

from .serve import serve


class Library:
    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path))

    def prepare(self, method: str) -> Callable[[int], int]:
        function = self.library[method]
        function.restype = ctypes.c_uint64
        return function

    def instructions(self) -> None:
        return None


if __name__ == "__main__":
    serve(Library)

"""tally-server, through the unmodified Python client. `.ci/run clients` runs this."""

import json
import subprocess
import unittest
from pathlib import Path

from pocket_ic import PocketIC

MODULE = Path("build/canisters/subject.wasm")


class PythonClient(unittest.TestCase):
    def test_with_nothing_set_it_counts_by_todays_prices(self):
        command = ["build/tally", "call", MODULE, "instructions", "--costs", "ic-2026", "--json"]
        expected = json.loads(subprocess.check_output(command))["reply_hex"]
        pic = PocketIC()
        canister = pic.create_canister()
        pic.add_cycles(canister, 10**13)
        pic.install_code(canister, MODULE.read_bytes(), [])
        self.assertEqual(bytes(pic.update_call(canister, "instructions", b"DIDL\0\0")).hex(), expected)

"""The guestbook's benchmarks, through `tally bench` and through canbench itself. `.ci/run examples` runs this."""

import json
import os
import subprocess
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
RESULTS = TOP / "build/guestbook_results.yml"
TALLY_BENCH = (TOP / "build/tally", "bench")
AS_OLD_SERVER = "TALLY_POCKET_IC_VERSION=13.0.0"
CANBENCH = ("canbench", "--runtime-path", TOP / "build/tally-server", "--no-runtime-integrity-check")


class Guestbook(unittest.TestCase):
    def setUp(self):
        RESULTS.unlink(missing_ok=True)

    def output_of(self, *command, status=0, features=""):
        environment = os.environ | {"FEATURES": features}
        done = subprocess.run(command, cwd=TOP / "examples/guestbook", env=environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout

    def test_passes_unchanged_and_fails_once_made_slower(self):
        self.assertIn("again (scope)", self.output_of(*TALLY_BENCH, "--persist"))
        self.assertIn("2 unchanged", self.output_of(*TALLY_BENCH))
        slower = self.output_of(*TALLY_BENCH, status=1, features="linear-search")
        self.assertIn("2 regressed", slower)
        self.assertIn("in guestbook::has_signed", slower)

    def test_canbench_reads_our_results_and_reports_the_same_numbers(self):
        # As that version, the server counts as canbench's own PocketIC does.
        for costs, server_settings in (("ic-2026", ("TALLY_COSTS=ic-2026",)), ("ic-2025", ())):
            self.output_of(*TALLY_BENCH, "--persist", "--costs", costs)
            report = self.output_of("env", AS_OLD_SERVER, *server_settings, *CANBENCH, "--noise-threshold", "0")
            self.assertIn("(no change)", report)
            self.assertNotRegex(report, r"\(new\)|regressed by|improved by|within noise")

        self.output_of("env", AS_OLD_SERVER, *CANBENCH, "--persist")
        rows = json.loads(self.output_of(*TALLY_BENCH, "--json"))["results"]
        self.assertEqual(len(rows), 4)
        self.assertEqual([row["now"] for row in rows], [row["before"] for row in rows])

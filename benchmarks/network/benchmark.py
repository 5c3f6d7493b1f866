"""The local network's figures, which need a real agent and so come from measure.mjs. The driver runs this."""

import subprocess
import sys
from pathlib import Path

CLIENTS = Path("tests/clients")

if __name__ == "__main__":
    if not (CLIENTS / "node_modules/@icp-sdk/core").exists():
        install = ["npm", "ci", "--prefix", str(CLIENTS), "--ignore-scripts", "--loglevel", "error"]
        subprocess.check_call(install, stdout=sys.stderr)
    sys.exit(subprocess.call(["node", Path(__file__).with_name("measure.mjs"), *sys.argv[1:]]))

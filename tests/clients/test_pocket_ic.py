"""tally-server, through the unmodified Python client. `.ci/run clients` runs this."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from pocket_ic import PocketIC, SubnetConfig, SubnetKind

MODULE = Path("build/canisters/subject.wasm")


def cost_of(pic, action):
    before = pic.server.instance_post("tally/executions", pic.instance_id, {})
    action()
    return pic.server.instance_post("tally/executions", pic.instance_id, {"since": before["mark"]})


def deploy(pic):
    canister = pic.create_canister()
    pic.add_cycles(canister, 10**13)
    pic.install_code(canister, MODULE.read_bytes(), [])
    return canister


class PythonClient(unittest.TestCase):
    def test_a_query_costs_what_the_command_line_counts(self):
        expected = json.loads(subprocess.check_output(["build/tally", "call", MODULE, "get", "--json"]))
        pic = PocketIC()
        canister = deploy(pic)
        cost = cost_of(pic, lambda: pic.query_call(canister, "get", b"DIDL\0\0"))
        self.assertEqual(cost["instructions"], expected["messages"][-1]["instructions"])
        self.assertEqual([execution["entry"] for execution in cost["executions"]], ["query"])

    def test_a_subnet_is_taken_from_a_state_by_its_topology_file(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        pic = PocketIC(SubnetConfig(nns=True, application=1, state_dir=str(folder)))
        canister = deploy(pic)
        pic.set_stable_memory(canister, b"kept")
        del pic
        subnets = json.loads((folder / "topology.json").read_text())["subnet_configs"]
        (seed,) = (key for key, each in subnets.items() if each["subnet_config"]["subnet_kind"] == "Application")
        config = SubnetConfig()
        config.add_subnet_with_state(SubnetKind.APPLICATION, str(folder / seed))
        pic = PocketIC(config)
        self.assertEqual(len(pic.topology()), 1)
        self.assertTrue(pic.get_stable_memory(canister).startswith(b"kept"))

    def test_with_nothing_set_it_counts_by_todays_prices(self):
        command = ["build/tally", "call", MODULE, "instructions", "--costs", "ic-2026", "--json"]
        expected = json.loads(subprocess.check_output(command))["reply_hex"]
        pic = PocketIC()
        self.assertEqual(bytes(pic.update_call(deploy(pic), "instructions", b"DIDL\0\0")).hex(), expected)

// Starts `tally-server --live`, and deploys canisters to it through an agent.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Actor, HttpAgent } from "@icp-sdk/core/agent";
import { IDL } from "@icp-sdk/core/candid";
import { Principal } from "@icp-sdk/core/principal";
import { chromium } from "playwright-core";

const FIRST_CANISTER = Principal.fromText("xp3jw-ot777-77777-aaaaa-cai");

export const canisterModule = (name) => new Uint8Array(readFileSync(`build/canisters/${name}.wasm`));

/** What the subject's first call of `instructions` replies under today's prices. */
export function todaysCount() {
  const flags = ["call", "build/canisters/subject.wasm", "instructions", "--costs", "ic-2026"];
  return BigInt(execFileSync("build/tally", flags, { encoding: "utf8" }).replace(/: nat64|\D/g, ""));
}

export const launchChromium = () =>
  chromium.launch({
    executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-background-networking"],
  });

export async function eventually(holds) {
  for (let tries = 0; !(await holds()); tries++) {
    if (tries === 2000) throw new Error(`this never came true: ${holds}`);
    await sleep(10);
  }
}

const managementInterface = () =>
  IDL.Service({
    provisional_create_canister_with_cycles: IDL.Func([IDL.Record({})], [IDL.Record({ canister_id: IDL.Principal })]),
    install_code: IDL.Func(
      [
        IDL.Record({
          mode: IDL.Variant({ install: IDL.Null }),
          canister_id: IDL.Principal,
          wasm_module: IDL.Vec(IDL.Nat8),
          arg: IDL.Vec(IDL.Nat8),
        }),
      ],
      [],
    ),
  });

export class Network {
  static async start(flags = [], environment = {}) {
    const options = { env: { ...process.env, ...environment }, stdio: ["ignore", "pipe", "ignore"] };
    const server = spawn("build/tally-server", ["--live", ...flags], options);
    for await (const address of createInterface(server.stdout)) return new Network(server, new URL(address));
    throw new Error("the network did not start");
  }

  constructor(server, url) {
    this.server = server;
    this.url = url;
    // A test that fails before its end must not leave the server behind.
    const kill = () => server.kill();
    process.on("exit", kill);
    server.on("exit", () => process.off("exit", kill));
  }

  async stop() {
    this.server.kill();
    await once(this.server, "exit");
  }

  /** It verifies certificates and the signatures of queries, as agents do by default. */
  agent(options = {}) {
    const host = `http://127.0.0.1:${this.url.port}`;
    return HttpAgent.create({ host, shouldFetchRootKey: true, retryTimes: 0, ...options });
  }

  async actor(idlFactory, canisterId, options = {}) {
    return Actor.createActor(idlFactory, { agent: await this.agent(options), canisterId });
  }

  /** Gives the new canister's id. It is on the subnet of `neighbour`. */
  async deploy(module, neighbour = FIRST_CANISTER) {
    const agent = await this.agent();
    const at = (effectiveCanisterId) =>
      Actor.createActor(managementInterface, { agent, canisterId: "aaaaa-aa", effectiveCanisterId });
    const { canister_id } = await at(neighbour).provisional_create_canister_with_cycles({});
    await at(canister_id).install_code({
      mode: { install: null },
      canister_id,
      wasm_module: module,
      arg: IDL.encode([], []),
    });
    return canister_id;
  }
}

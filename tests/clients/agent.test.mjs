// The local network, through the unmodified @icp-sdk/core with its verification on. `.ci/run clients` runs this.
import assert from "node:assert/strict";
import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import {
  CanisterStatus,
  Cbor,
  Certificate,
  Expiry,
  lookupResultToBuffer,
  reconstruct,
  SignIdentity,
  wrapDER,
} from "@icp-sdk/core/agent";
import { IDL } from "@icp-sdk/core/candid";
import { DelegationChain, DelegationIdentity, ECDSAKeyIdentity, Ed25519KeyIdentity } from "@icp-sdk/core/identity";
import { Secp256k1KeyIdentity } from "@icp-sdk/core/identity/secp256k1";
import { Principal } from "@icp-sdk/core/principal";
import { canisterModule, Network } from "./network.mjs";
import { subjectInterface } from "./subject.mjs";

const wasm = canisterModule("subject");
const network = await Network.start();
after(() => network.stop());
const canisterId = await network.deploy(wasm);

const as = (identity, id = canisterId) => network.actor(subjectInterface, id, { identity });
const bytes = (...parts) => new Uint8Array(Buffer.concat(parts.map((part) => Buffer.from(part))));
const hex = (digits) => bytes(Buffer.from(digits, "hex"));
const sha256 = (data) => bytes(createHash("sha256").update(data).digest());
const inAnHour = () => new Date(Date.now() + 3_600_000);

/** An identity of any scheme, from its key in DER and its way to sign. */
class Custom extends SignIdentity {
  constructor(der, signWith) {
    super();
    this.getPublicKey = () => ({ toDer: () => der });
    this.sign = signWith;
  }
}

async function delegated(from, { expiry = inAnHour(), ...options } = {}) {
  const to = Ed25519KeyIdentity.generate();
  return DelegationIdentity.fromDelegation(to, await DelegationChain.create(from, to.getPublicKey(), expiry, options));
}

/** `cose` writes the key's map by hand, since its labels are numbers. */
function authenticator(type, options, cose) {
  const { publicKey, privateKey } = generateKeyPairSync(type, options);
  const jwk = publicKey.export({ format: "jwk" });
  const key = cose((name) => Buffer.from(jwk[name], "base64url"));
  return new Custom(wrapDER(key, hex("300c060a2b0601040183b8430101")), async (challenge) => {
    const client_data_json = JSON.stringify({ challenge: Buffer.from(challenge).toString("base64url") });
    const authenticator_data = new Uint8Array(37);
    const message = bytes(authenticator_data, sha256(client_data_json));
    const signature = bytes(sign(type === "ed25519" ? null : "sha256", message, privateKey));
    return Cbor.encode({ authenticator_data, client_data_json, signature });
  });
}

/** The subject certifies a tree that has the message under the seed, as Internet Identity does. */
async function canisterSigner(seed) {
  const actor = await as();
  const id = canisterId.toUint8Array();
  return new Custom(wrapDER(bytes([id.length], id, seed), hex("300c060a2b0601040183b8430102")), async (message) => {
    const tree = [2, bytes("sig"), [2, sha256(seed), [2, sha256(message), [3, new Uint8Array()]]]];
    await actor.certify(await reconstruct(tree));
    return Cbor.encode({ certificate: bytes(await actor.certificate()), tree });
  });
}

const identities = {
  Ed25519: () => Ed25519KeyIdentity.generate(),
  secp256k1: () => Secp256k1KeyIdentity.generate(),
  "P-256": () => ECDSAKeyIdentity.generate(),
  "a delegation": () => delegated(Secp256k1KeyIdentity.generate(), { targets: [canisterId] }),
  "WebAuthn on P-256": () =>
    authenticator("ec", { namedCurve: "P-256" }, (part) =>
      bytes(hex("a5010203262001215820"), part("x"), hex("225820"), part("y")),
    ),
  "WebAuthn on Ed25519": () => authenticator("ed25519", {}, (part) => bytes(hex("a4010103272006215820"), part("x"))),
  "WebAuthn on RSA": () =>
    authenticator("rsa", { modulusLength: 2048 }, (part) =>
      bytes(hex("a401030339010020590100"), part("n"), hex("2143"), part("e")),
    ),
  "a canister's signature": () => canisterSigner(bytes("user 1")),
};

for (const [name, make] of Object.entries(identities)) {
  test(`${name} authenticates calls and queries, and no other message`, async () => {
    const identity = await make();
    const actor = await as(identity);
    const before = await actor.get();
    assert.equal(await actor.add(3n), before + 3n);
    assert.equal((await actor.whoami()).toText(), identity.getPrincipal().toText());

    const careless = new Custom(identity.getPublicKey().toDer(), () => identity.sign(bytes("another message")));
    await assert.rejects((await as(careless)).add(1n), /Invalid signature/);
    assert.equal(await actor.get(), before + 3n);
  });
}

test("a forged sender is refused", async () => {
  const forger = Ed25519KeyIdentity.generate();
  const victim = Ed25519KeyIdentity.generate().getPrincipal();
  forger.getPrincipal = () => victim;
  await assert.rejects((await as(forger)).add(1n), /does not match the public key/);
  await assert.rejects((await as(forger)).whoami(), /does not match the public key/);
});

test("a call that is too large gets status 413", async () => {
  const agent = await network.agent();
  await assert.rejects(agent.call(canisterId, { methodName: "add", arg: new Uint8Array(2_200_000) }), /413/);
});

test("an expired request is refused", async () => {
  const agent = await network.agent({ identity: Ed25519KeyIdentity.generate() });
  agent.addTransform("update", async (request) => {
    request.body.ingress_expiry = Expiry.fromDeltaInMilliseconds(-120_000);
  });
  const call = agent.call(canisterId, { methodName: "add", arg: IDL.encode([IDL.Nat64], [1n]) });
  await assert.rejects(call, /Invalid request expiry/);
});

test("a delegation holds only for its time and its targets", async () => {
  const user = Ed25519KeyIdentity.generate();
  const ended = await delegated(user, { expiry: new Date(Date.now() - 1000) });
  await assert.rejects((await as(ended)).add(1n), /Invalid delegation expiry/);
  const elsewhere = await delegated(user, { targets: [Principal.fromText("rrkah-fqaaa-aaaaa-aaaaq-cai")] });
  await assert.rejects((await as(elsewhere)).get(), /not one of the delegation targets/);
});

test("only its sender reads a request's status", async () => {
  const agent = await network.agent({ identity: Ed25519KeyIdentity.generate() });
  const arg = IDL.encode([IDL.Nat64], [1n]);
  const { requestId } = await agent.call(canisterId, { methodName: "add", arg, callSync: false });
  const paths = [[bytes("request_status"), requestId]];
  const { certificate } = await agent.readState(canisterId, { paths });
  const verified = await Certificate.create({ certificate, rootKey: agent.rootKey, principal: { canisterId } });
  const status = Buffer.from(lookupResultToBuffer(verified.lookup_path([...paths[0], "status"]))).toString();
  assert.match(status, /received|replied/);
  const stranger = await network.agent({ identity: Ed25519KeyIdentity.generate() });
  await assert.rejects(stranger.readState(canisterId, { paths }), /not signed by the caller/);
});

test("rejects are certified or signed, and say why", async () => {
  await assert.rejects((await as()).fail(), /on purpose/);
  const answer = await (await network.agent()).query(canisterId, { methodName: "missing", arg: IDL.encode([], []) });
  assert.deepEqual([answer.status, answer.error_code], ["rejected", "IC0536"]);
});

test("certified data, module hashes and queries verify on the root subnet and on another", async () => {
  const onRoot = await network.deploy(wasm, Principal.fromText("rrkah-fqaaa-aaaaa-aaaaq-cai"));
  const agent = await network.agent();
  for (const id of [onRoot, canisterId]) {
    const actor = await as(undefined, id);
    await actor.certify([1, 2, 3]);
    const certificate = bytes(await actor.certificate());
    const verified = await Certificate.create({ certificate, rootKey: agent.rootKey, principal: { canisterId: id } });
    assert.equal(verified.cert.delegation === undefined, id === onRoot);
    const data = verified.lookup_path(["canister", id.toUint8Array(), "certified_data"]);
    assert.deepEqual([...lookupResultToBuffer(data)], [1, 2, 3]);
    const status = await CanisterStatus.request({ canisterId: id, agent, paths: ["module_hash", "controllers"] });
    assert.equal(status.get("module_hash"), Buffer.from(sha256(wasm)).toString("hex"));
    assert.deepEqual(status.get("controllers").map(String), ["2vxsx-fae"]);
  }
});

test("an outcall reaches the network only with the flag", async (t) => {
  const seen = [];
  const site = createServer((request, response) => {
    seen.push(request.url);
    if (request.url === "/moved") response.writeHead(302, { location: "/hello" });
    response.end(request.url === "/large" ? "x".repeat(2_000_001) : "hello");
  }).listen(0, "127.0.0.1");
  await once(site, "listening");
  const url = `http://127.0.0.1:${site.address().port}`;
  const open = await Network.start(["--allow-outcalls"], { no_proxy: "127.0.0.1" });
  t.after(() => Promise.all([site.close(), open.stop()]));

  assert.match(await (await as()).fetch(`${url}/closed`), /only with --allow-outcalls/);
  const actor = await open.actor(subjectInterface, await open.deploy(wasm));
  assert.equal(await actor.fetch(`${url}/hello`), "200 hello");
  assert.equal(await actor.fetch(`${url}/moved`), "302 hello");
  assert.match(await actor.fetch(`${url}/large`), /exceeds size limit/);
  assert.match(await actor.fetch("file:///dev/null"), /https scheme/);
  assert.deepEqual(seen, ["/hello", "/moved", "/large"]);
});

// What the package exports. It is CommonJS so that Jest can load it too; index.mjs passes on each `exports.NAME = ...`,
// and index.d.cts declares it.
const { existsSync } = require("node:fs");
const { join } = require("node:path");

/** @type {Record<string, string | undefined>} */
const GLIBC_LOADERS = { "linux-x64": "/lib64/ld-linux-x86-64.so.2", "linux-arm64": "/lib/ld-linux-aarch64.so.1" };

/** The folder of this system's programs. It refuses as launcher.sh does. */
function findPrograms() {
  const refusal = (/** @type {string} */ why) => new Error(`${why}. tally runs on Linux with glibc, on x64 and arm64.`);
  const system = `${process.platform}-${process.arch}`;
  const loader = GLIBC_LOADERS[system];
  if (!loader) throw refusal(`this system is ${system}`);
  if (!existsSync(loader)) throw refusal("this system has no glibc");
  const folder = join(__dirname, system, "bin");
  if (!existsSync(folder)) throw refusal(`this package was made without the programs for ${system}`);
  return folder;
}

const programs = findPrograms();
exports.serverPath = join(programs, "tally-server");
exports.tallyPath = join(programs, "tally");

/** Cycles can pass 2^53, so they stay digits here. Within a string, the key's quotes would be escaped. */
const parseExactly = (/** @type {string} */ text) => JSON.parse(text.replace(/"cycles":(\d+)/g, '"cycles":"$1"'));

/** Gives an object of the server's in JavaScript's manner. */
function converted(/** @type {Record<string, any>} */ object) {
  const camelCase = (/** @type {string} */ key) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  const entries = Object.entries({ ...object, cycles: BigInt(object.cycles) });
  return Object.fromEntries(entries.map(([key, value]) => [camelCase(key), value]));
}

exports.costOf = async (/** @type {any} */ pic, /** @type {() => unknown} */ action) => {
  // The client has no public way to its instance's address.
  if (typeof pic?.client?.post !== "function") throw new TypeError("costOf takes a PocketIc of @dfinity/pic");
  const ask = (/** @type {object} */ request) => pic.client.post("/tally/executions", request, parseExactly);
  const before = await ask({}).catch((/** @type {Error} */ cause) => {
    throw new Error(`costOf needs a running instance of tally-server: ${cause.message}`, { cause });
  });
  const result = await action();
  const { mark, executions, ...sums } = await ask({ since: before.mark });
  return { result, ...converted(sums), executions: executions.map(converted) };
};

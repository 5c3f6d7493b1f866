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

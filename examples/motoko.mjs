// Compiles a Motoko actor with the compiler from npm: node motoko.mjs SOURCE OUT_STEM 32|64 [-g]
import { readFileSync, writeFileSync } from "node:fs";
import Module, { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const [source, stem, width, flag] = process.argv.slice(2);
const hasLines = flag === "-g";

// The package has the code of `moc -g` and no way to ask for it, so its default is changed as it is loaded.
if (hasLines) {
  const path = require.resolve("motoko/versions/latest/moc.min.js");
  const [before, after] = readFileSync(path, "utf8").split("CVn[1]=0,a5[1]=0,");
  if (after === undefined) throw new Error("this version of the package keeps its flag for -g elsewhere");
  const compiler = Object.assign(new Module(path), { filename: path, loaded: true });
  /** @type {any} */ (compiler)._compile(`${before}CVn[1]=0,a5[1]=1,${after}`, path);
  require.cache[path] = compiler;
}

const motoko = require("motoko");
motoko.loadPackage(require("motoko/packages/latest/core.json"));
// The kind of persistence decides the width of memory.
motoko.compiler.gcFlags(width === "64" ? "enhancedOP" : "classicOP");
motoko.setPublicMetadata(["candid:service", "candid:args"]);
// A trap's message has the file's name, and a plain build should not depend on where it was made.
const name = hasLines ? source : "main.mo";
motoko.write(name, readFileSync(source, "utf8"));
const { wasm, candid } = motoko.wasm(name, "ic");
writeFileSync(`${stem}.wasm`, wasm);
writeFileSync(`${stem}.did`, candid);

// Compiles a Motoko actor with the compiler from npm: node motoko.mjs SOURCE OUT_STEM 32|64
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const motoko = require("motoko");
const [source, stem, width] = process.argv.slice(2);

motoko.loadPackage(require("motoko/packages/latest/core.json"));
// The kind of persistence decides the width of memory.
motoko.compiler.gcFlags(width === "64" ? "enhancedOP" : "classicOP");
motoko.setPublicMetadata(["candid:service", "candid:args"]);
motoko.write("main.mo", readFileSync(source, "utf8"));
const { wasm, candid } = motoko.wasm("main.mo", "ic");
writeFileSync(`${stem}.wasm`, wasm);
writeFileSync(`${stem}.did`, candid);

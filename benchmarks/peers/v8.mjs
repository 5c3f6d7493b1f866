// Runs modules under whichever of V8's compilers Node's flags select. A module is compiled once.
// benchmarks/driver/engines.py describes the requests and the answers.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

function timed(action) {
  const start = process.cpuUsage();
  const value = action();
  const { user, system } = process.cpuUsage(start);
  return { value, seconds: (user + system) / 1e6 };
}

const compilations = new Map();

function compile(path) {
  if (!compilations.has(path)) {
    const bytes = readFileSync(path);
    const compilation = timed(() => new WebAssembly.Module(bytes));
    compilations.set(path, compilation);
  }
  return compilations.get(path);
}

let instance;
for await (const line of createInterface({ input: process.stdin })) {
  const [, word, rest] = line.match(/(\S+) (.*)/);
  if (word === "compile") {
    console.log(String(compile(rest).seconds));
  } else if (word === "load") {
    const { value, seconds } = timed(() => new WebAssembly.Instance(compile(rest).value));
    instance = value;
    console.log(String(seconds));
  } else {
    const method = instance.exports[word];
    const { value, seconds } = timed(() => method(Number(rest)));
    console.log(`${seconds} ${BigInt.asUintN(64, value)}`);
  }
}

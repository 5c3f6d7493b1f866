// Times modules under whichever of V8's compilers Node's flags select.
// Each line of input is a JSON object with a `module` path and, to call its `run`, `rounds`.
// Each line of output is what `tally invoke --json` would print. A module is compiled once.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

function timed(action) {
  const start = performance.now();
  const value = action();
  return { value, seconds: (performance.now() - start) / 1000 };
}

const compiled = new Map();

for await (const line of createInterface({ input: process.stdin })) {
  const { module, rounds } = JSON.parse(line);
  if (!compiled.has(module)) {
    const bytes = readFileSync(module);
    const compilation = timed(() => new WebAssembly.Module(bytes));
    compiled.set(module, compilation);
  }
  const report = { compile_s: compiled.get(module).seconds };
  if (rounds !== undefined) {
    const { run } = new WebAssembly.Instance(compiled.get(module).value).exports;
    const { value, seconds } = timed(() => run(rounds));
    Object.assign(report, { results: [String(value)], run_s: seconds });
  }
  console.log(JSON.stringify(report));
}

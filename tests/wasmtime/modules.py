"""Random modules from binaryen's generator, wrapped so that any host can see all that they do."""

import random
import re
import subprocess
import tempfile

import wasmtime

FEATURES = ("simd", "bulk-memory", "sign-ext", "nontrapping-float-to-int", "multivalue", "tail-call", "mutable-globals")
# The calls and loop rounds that one exported call may take, where the generator lets its host say.
HANG_LIMIT = 200

# By type: what turns the value that `{0}` pushes into i64s.
AS_WORDS = {
    "i32": ["{0} i64.extend_i32_u"],
    "i64": ["{0}"],
    "f32": ["{0} i32.reinterpret_f32 i64.extend_i32_u"],
    "f64": ["{0} i64.reinterpret_f64"],
    "v128": ["{0} i64x2.extract_lane 0", "{0} i64x2.extract_lane 1"],
}

Signature = tuple[list[str], list[str]]


def generate_text(chooser: random.Random) -> str:
    """The generator makes its choices by reading bytes, so more bytes give more code."""
    features = [f"--enable-{feature}" for feature in FEATURES]
    with tempfile.NamedTemporaryFile(buffering=0) as choices:
        choices.write(chooser.randbytes(chooser.randrange(3_000, 12_000)))
        command = ["wasm-opt", choices.name, "--translate-to-fuzz", "-g", "-q", "--mvp-features", *features, "-o", "-"]
        binary = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    printer = ["wasm2wat", "--enable-tail-call", "--generate-names", "-"]
    return subprocess.run(printer, input=binary, stdout=subprocess.PIPE, check=True).stdout.decode()


def words_of(types: list[str], getter: str, names: list[str] | None = None) -> list[str]:
    """The code for each i64 of these locals or globals, which go by number unless they have names."""
    places = names or [str(index) for index in range(len(types))]
    variables = zip(types, places, strict=True)
    return [word.format(f"{getter} {place}") for kind, place in variables for word in AS_WORDS[kind]]


def random_constant(kind: str, chooser: random.Random) -> str:
    def bits(width: int) -> int:
        return chooser.getrandbits(chooser.choice((1, 4, width)))

    return {
        "i32": f"i32.const {bits(32)}",
        "i64": f"i64.const {bits(64)}",
        "f32": f"i32.const {bits(32)} f32.reinterpret_i32",
        "f64": f"i64.const {bits(64)} f64.reinterpret_i64",
        "v128": f"v128.const i64x2 {bits(64)} {bits(64)}",
    }[kind]


def logger(name: str, signature: Signature) -> str:
    """Stands in for an import. It mixes its arguments into a global, and returns zeros."""
    params, results = signature
    mixes = [
        f"{word} global.get $logged i64.const 0x9e3779b97f4a7c15 i64.mul i64.add global.set $logged"
        for word in words_of(params, "local.get")
    ]
    zeros = [f"local.get {len(params) + index}" for index in range(len(results))]
    header = f"(param {' '.join(params)}) (result {' '.join(results)}) (local {' '.join(results)})"
    return f"(func {name} {header} {' '.join(mixes + zeros)})"


def export(name: str, local_types: list[str], code: list[str], words: list[str]) -> str:
    header = f'(export "{name}") (result {" i64" * len(words)}) (local {" ".join(local_types)})'
    return f"(func {header} {' '.join(code + words)})"


def caller(name: str, signature: Signature, preparation: list[str], chooser: random.Random) -> str:
    params, results = signature
    arguments = [random_constant(kind, chooser) for kind in params]
    keeping = [f"local.set {index}" for index in reversed(range(len(results)))]
    code = [*preparation, *arguments, f"call {name}", *keeping]
    return export(name[1:], results, code, words_of(results, "local.get"))


def read_signatures(text: str) -> dict[str, Signature]:
    """By the type's name."""
    pattern = r"^  \(type (\S+) \(func(?: \(param ([^)]*)\))?(?: \(result ([^)]*)\))?\)\)"
    return {name: (params.split(), results.split()) for name, params, results in re.findall(pattern, text, re.M)}


def make_module(seed: int) -> bytes:
    """It has no imports. Its exports take nothing and give i64s: one for each function, then one for the globals."""
    chooser = random.Random(seed)
    text = generate_text(chooser).rstrip().removesuffix(")")
    signatures = read_signatures(text)
    functions = re.findall(r"^  \(func (\S+) \(type (\S+?)\)", text, re.M)
    variables = [*re.findall(r"^  \(global (\S+) (?:\(mut )?(\w+)", text, re.M), ("$logged", "i64")]

    text = re.sub(r"^  \(export .*", "", text, flags=re.M)
    imports = r'^  \(import "[^"]*" "[^"]*" \(func (\S+) \(type (\S+?)\)\)\)'
    text = re.sub(imports, lambda found: logger(found[1], signatures[found[2]]), text, flags=re.M)
    text, resets = re.subn(r"(\(func \$hangLimitInitializer .*\s+i32.const) \d+", rf"\1 {HANG_LIMIT}", text)
    preparation = ["call $hangLimitInitializer"] if resets else []

    callers = [caller(name, signatures[type_name], preparation, chooser) for name, type_name in functions]
    words = words_of([kind for _, kind in variables], "global.get", [name for name, _ in variables])
    additions = ['(global $logged (mut i64) (i64.const 0)) (export "memory" (memory 0))', *callers]
    return bytes(wasmtime.wat2wasm("\n".join([text, *additions, export("globals", [], [], words), ")"])))

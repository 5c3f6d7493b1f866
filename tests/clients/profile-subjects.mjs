// The canisters whose profiles profile.test.mjs opens.

export const HOSTILE = "</script><b>";
export const LONG_NAME = `alloc::btree::Handle<${"alloc::btree::node::marker::Leaf<K>/".repeat(8)}>::insert_recursing`;
export const TRAP_TEXT = `first line <img src=x>\n${"long ".repeat(200)}\nlast line`;

const DEPTH = 120;
const chain = Array.from({ length: DEPTH }, (_, level) => `(func $level${level} (call $level${level + 1}))`);

/** `work` costs more each time. The new version spins longer in `add`, less in `B_add`, and swaps `old` for `new`. */
export const wat = (isNew = false) => `(module
  (import "ic0" "msg_reply" (func $reply))
  (import "ic0" "trap" (func $trap (param i32 i32)))
  (memory 8)
  (global $rounds (mut i32) (i32.const 0))
  (data (i32.const 0) ${JSON.stringify(TRAP_TEXT)})
  ${["spin", "needle", "B_add"]
    .map((name) => `(func $${name} (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))`)
    .join("\n")}
  (func $add (call $spin (i32.const ${isNew ? 3000 : 1000})))
  (func $left (call $add) (call $add) (call $add))
  (func $right (call $add) (call $B_add (i32.const ${isNew ? 1000 : 2000})))
  (func $${HOSTILE} (call $spin (i32.const 1000)))
  (func $${LONG_NAME} (call $spin (i32.const 1000)))
  (func $${isNew ? "new" : "old"} (call $spin (i32.const 1000)))
  (func $first_time (call $spin (i32.const 2000)))
  (func (export "canister_update work")
    (if (i32.eqz (global.get $rounds)) (then (call $first_time)))
    (global.set $rounds (i32.add (global.get $rounds) (i32.const 1000)))
    (call $spin (global.get $rounds))
    (call $left) (call $right) (call $${HOSTILE}) (call $${LONG_NAME}) (call $${isNew ? "new" : "old"}) (call $reply))

  ${chain.join("\n")}
  (func $level${DEPTH} (call $needle (i32.const 6000)))
  (func $shallow (call $needle (i32.const 3000)))
  (func (export "canister_update deep") (call $level0) (call $shallow) (call $reply))

  (func $reader (drop (i32.load (i32.const 0x10000))) (drop (i32.load (i32.const 0x20000))))
  (func $writer ${[3, 4, 5].map((page) => `(i32.store (i32.const 0x${page}0000) (i32.const 1))`).join(" ")})
  (func (export "canister_update touch") (call $reader) (call $writer) (call $reply))

  (func $give_up (call $trap (i32.const 0) (i32.const ${TRAP_TEXT.length})))
  (func $attempt (call $give_up))
  (func (export "canister_update fail") (call $attempt))
  (func (export "canister_update nothing") (call $reply))

  (func $down (param i32) (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1))))))
  (func (export "canister_update recurse") (call $down (i32.const 5000)) (call $reply)))`;

/** `relay` calls `leaf`, so with a call of `leaf` itself that method is reached by two routes. */
export const ROUTES = `(module
  (import "ic0" "msg_reply" (func $reply))
  (import "ic0" "canister_self_copy" (func $self (param i32 i32 i32)))
  (import "ic0" "call_new" (func $new (param i32 i32 i32 i32 i32 i32 i32 i32)))
  (import "ic0" "call_perform" (func $perform (result i32)))
  (memory 1) (table funcref (elem $back)) (data (i32.const 16) "leaf")
  (func $back (param i32) (call $reply))
  (func $in_leaf (call $reply))
  (func (export "canister_update leaf") (call $in_leaf))
  (func (export "canister_update relay")
    (call $self (i32.const 0) (i32.const 0) (i32.const 10))
    (call $new (i32.const 0) (i32.const 10) (i32.const 16) (i32.const 4) ${"(i32.const 0) ".repeat(4)})
    (drop (call $perform))))`;

/** The new version has moved down, lacks `waste`, and makes a line cheaper that is not its function's costliest. */
export const memoryC = (isNew = false) => `${isNew ? "\n\n" : ""}
__attribute__((import_module("ic0"), import_name("msg_reply"))) void reply(void);
volatile char table[8 << 16];
static char arena[1 << 16];
static unsigned long used;
void *malloc(unsigned long size) { used += size; return arena + used - size; }
void free(void *block) { used = (char *)block - arena; }
volatile int sink;
${isNew ? "" : "void waste(void) { sink = 1; }"}
${"\n".repeat(100)}
__attribute__((export_name("canister_update go"))) void go(void) {
  for (int i = 0; i < 50000; ++i) sink = sink * 3; // the busy line
  for (int i = 0; i < ${isNew ? 10 : 9000}; ++i) sink = sink * 5; // the changed line
  for (int i = 2; i < 6; ++i) table[i << 16] = 1; // the hungry line
  malloc(48); // the leaking line
  free(malloc(900));
  ${isNew ? "" : "waste();"}
  reply();
}
`;

export const SECRET = "not for the page";

/** The text is Latin-1, so its one accent is not UTF-8. `elsewhere` are files that its lines claim to be in. */
export const c = (elsewhere) => `// ${HOSTILE} <!-- <img src=x onerror=alert(1)> caf\xe9
#define IC0(name) __attribute__((import_module("ic0"), import_name(#name)))
IC0(msg_reply) void reply(void);
static volatile int sink;
static void claim(void);

__attribute__((noinline)) static void hot(void) {
  for (int i = 0; i < 30000; ++i) {
    sink = sink * 3 + sink / 7 + sink; // the hot line
  }
}
${"\n".repeat(300)}
__attribute__((noinline)) static void cool(void) {
  for (int i = 0; i < 10000; ++i) {
    sink = sink * 5 + sink / 9 + sink; // the cool line
  }
  if (sink != 0) {
    sink = sink / 11; // the idle line
  }
}

__attribute__((export_name("canister_update go"))) void go(void) {
  hot();
  cool();
  claim();
  reply();
}

__attribute__((export_name("canister_update crash"))) void crash(void) {
  sink = 5 / sink; // the trapping line
}

__attribute__((noinline)) static void claim(void) {
${elsewhere.map((path) => `#line 1 "${path}"\n  sink = sink * 2;`).join("\n")}
}
`;

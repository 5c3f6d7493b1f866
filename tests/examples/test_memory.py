"""Pages by line, their map, advice on them, and kept memory, on Rust and C canisters."""

import json
import shlex
import unittest

from test_examples import PAGE_CHARGE, output_of
from test_lines import ENGINES, InFolder, line_of, tally

BOARD = """use std::{cell::RefCell, hint::black_box};
#[link(wasm_import_module = "ic0")]
extern "C" {
    fn msg_reply();
    fn stable64_grow(pages: u64) -> u64;
    fn stable64_write(to: u64, from: u64, size: u64);
    fn stable64_read(to: u64, from: u64, size: u64);
}
#[derive(Default)]
struct Board { feeds: Vec<Vec<u8>>, posts: Vec<Box<[u8]>> }
thread_local!(static BOARD: RefCell<Board> = RefCell::default());
fn with_board(work: impl FnOnce(&mut Board)) { BOARD.with_borrow_mut(work) }

#[export_name = "canister_init"]
fn init() {
    with_board(|board| {
        board.posts.reserve(4000);
        for _ in 0..20 {
            board.feeds.push(vec![1; 65536]); // the feeds
        }
    });
}
#[inline(never)]
fn render() -> usize {
    black_box(vec![black_box(1u8); 40_000]).len() // the temporary
}
#[inline(never)]
fn remember(board: &mut Board) {
    let post = Box::from(black_box(&[7u8; 200][..])); // the leak
    board.posts.push(post);
}
#[export_name = "canister_update post"]
fn post() {
    with_board(remember);
    black_box(render());
    unsafe { msg_reply() }
}
#[export_name = "canister_update fail"]
fn fail() {
    with_board(remember);
    std::process::abort()
}
#[export_name = "canister_query peek"]
fn peek() { post() }
#[export_name = "canister_update forget"]
fn forget() {
    with_board(|board| board.posts.truncate(3));
    unsafe { msg_reply() }
}
#[export_name = "canister_update notify"]
fn notify() {
    with_board(|board| {
        for feed in &mut board.feeds {
            feed[0] = 2; // the hungry line
        }
    });
    unsafe { msg_reply() }
}
#[inline(never)]
fn checksum(post: &[u8]) -> u8 {
    post.iter().fold(0, |sum, byte| black_box(sum ^ byte)) // the growing line
}
#[export_name = "canister_pre_upgrade"]
fn save() {
    with_board(|board| unsafe {
        let sums: Vec<u8> = board.posts.iter().map(|post| checksum(post)).collect();
        stable64_grow(1);
        stable64_write(0, &(sums.len() as u64) as *const u64 as u64, 8);
        black_box(sums);
    });
}
#[export_name = "canister_post_upgrade"]
fn load() {
    let mut count = 0u64;
    unsafe { stable64_read(&mut count as *mut u64 as u64, 0, 8) };
    with_board(|board| (0..count).for_each(|_| remember(board)));
}"""

C_PROLOGUE = """#define IC0(name) __attribute__((import_module("ic0"), import_name(#name)))
#define UPDATE(name) __attribute__((export_name("canister_update " #name))) void name(void)
IC0(msg_reply) void reply(void);
"""

C_LEAK = (
    C_PROLOGUE
    + """static char arena[1 << 20];
static unsigned long used;
void *malloc(unsigned long size) { used += size; return arena + used - size; }
void free(void *block) { used = (char *)block - arena; }
void *last;
UPDATE(go) {
  last = malloc(24); // the leak
  free(malloc(50000));
  reply();
}"""
)

# The memory manager's header, with buckets of one page. The first is of region 7, and the second of region 2.
C_REGIONS = (
    C_PROLOGUE
    + """IC0(stable64_grow) long long grow(long long);
IC0(stable64_write) void write(long long to, long long from, long long size);
static const char header[2082] = {'M', 'G', 'R', 1, 2, 0, 1, 0, [2080] = 7, 2};
__attribute__((export_name("canister_init"))) void init(void) { grow(3); write(0, (long)header, sizeof header); }
UPDATE(go) {
  write(2 << 16, (long)header, 1); // the write
  reply();
}"""
)

DERIVED = """#[derive(Clone, Debug)]
pub struct P { a: String, b: Vec<u64> }
#[export_name = "canister_update go"]
fn go() {
    use std::hint::black_box;
    black_box(P::clone(&black_box(P { a: String::new(), b: vec![] })));
    black_box(format!("{:?}", black_box(P { a: "x".into(), b: vec![u64::MAX; 500] })));
}"""


class Memory(InFolder):
    def board(self, *flags):
        return self.compile_rust("board", BOARD, "--edition=2021", "-O", *flags)

    def line(self, comment, file="lib.rs"):
        return line_of(self.folder / file, comment)

    def script(self, module, text):
        path = self.folder / "test.tally"
        path.write_text(f"install c {module}\n{text}\n")
        return path

    def whole(self, module, text, *flags):
        """The profile of all that the script does."""
        return tally("run", self.script(module, text), "--top", "1", *flags)

    def test_the_line_that_is_hungry_for_pages_comes_first(self):
        module = self.board("-g")
        for engine in ENGINES:
            report = tally("profile", module, "notify", "--engine", engine)
            first = report["lines"][0]
            self.assertEqual(first["line"], self.line("the hungry line"))
            self.assertIn(first["page_instructions"] // PAGE_CHARGE, range(38, 41))
            self.assertEqual(sum(row["self"] for row in report["lines"]), report["instructions"])
            pages = report["messages"][0]["page_instructions"]
            self.assertEqual(sum(row["page_instructions"] for row in report["lines"]), pages)
            self.assertEqual(sum(row["instructions"] for row in report["page_map"]), pages)
            self.assertEqual(
                tally("call", module, "notify", "--engine", engine)["instructions"], report["instructions"]
            )

            hungry = [row for row in report["page_map"] if row["line"] == first["line"]]
            self.assertEqual(len({row["page"] for row in hungry}), 20)
            for row in hungry:
                self.assertEqual((row["memory"], row["file"]), ("heap", first["file"]))
                self.assertLessEqual(
                    {"heap", f"blocks from {first['file']}:{self.line('the feeds')}"}, set(row["holds"])
                )
        summary = output_of("build/tally", "profile", module, "notify").splitlines()
        self.assertIn(f"lib.rs:{first['line']} ", next(line for line in summary if "%" in line))
        self.assertLessEqual(len(summary), 30)

    def test_without_debug_information_the_function_pays(self):
        report = tally("profile", self.board(), "notify")
        self.assertRegex(report["functions"][0]["name"], "notify")
        self.assertGreater(report["functions"][0]["page_instructions"], 38 * PAGE_CHARGE)

    def test_the_leak_comes_first_and_the_temporary_not_at_all(self):
        for flags in (("-O",), ("-O", "-Clto"), ("-Copt-level=s",)):
            module = self.compile_rust("board", BOARD, "--edition=2021", "-g", *flags)
            for engine in ENGINES:
                with self.subTest(flags=flags, engine=engine):
                    (kept,) = tally("profile", module, "post", "--engine", engine)["retained"]
                    self.assertEqual((kept["line"], kept["bytes"], kept["blocks"]), (self.line("the leak"), 200, 1))
                    self.assertRegex(kept["function"], "remember")

    def test_only_what_lasts_is_kept(self):
        module = self.board("-g")
        for method in ("fail", "peek"):
            self.assertEqual(tally("profile", module, method)["retained"], [])

        def leaked(text):
            rows = self.whole(module, text)["retained"]
            return [(row["bytes"], row["blocks"]) for row in rows if row["line"] == self.line("the leak")]

        posts = "repeat 10\ncall c post\nend\n"
        self.assertEqual(leaked(posts + "call c fail\nexpect reject\ncall c peek"), [(2000, 10)])
        self.assertEqual(leaked(posts + "call c forget"), [(600, 3)])
        self.assertEqual(leaked(posts + "upgrade c"), [(2000, 10)])
        self.assertEqual(leaked(posts + "reinstall c"), [])

    def test_the_leak_of_c(self):
        module = self.compile_c("leak", C_LEAK)
        for engine in ENGINES:
            (kept,) = self.whole(module, "repeat 5\ncall c go\nend", "--engine", engine)["retained"]
            self.assertEqual((kept["line"], kept["bytes"], kept["blocks"]), (self.line("the leak", "leak.c"), 120, 5))

    def test_stable_pages_are_named_by_their_region(self):
        report = tally("profile", self.compile_c("regions", C_REGIONS), "go")
        (row,) = (row for row in report["page_map"] if row["memory"] == "stable")
        self.assertEqual((row["page"], row["holds"]), (2, ["stable", "region 2"]))
        self.assertEqual(row["line"], self.line("the write", "regions.c"))

    def test_an_upgrade_that_grows(self):
        module = self.board("-g")
        for engine in ENGINES:
            script = self.script(module, "repeat 2000\ncall c post\nend\nprofile upgrade c")
            lines = tally("run", script, "--engine", engine)["lines"]
            self.assertEqual(lines[0]["line"], self.line("the growing line"))

        limit = ("--limit", "200000000")
        script = self.script(module, "repeat 10\nrepeat 300\ncall c post\nend\nbench up upgrade c\nend")
        report = json.loads(output_of("build/tally", "bench", "--script", script, "--persist", "--json", *limit))
        result, *hooks = report["results"]
        self.assertEqual({hook["scope"] for hook in hooks}, {"pre_upgrade", "post_upgrade"})
        posts = 300 * result["growth"]["turns_to_limit"]
        self.assertGreater(posts, 30_000)
        for share, outcome in ((0.95, ""), (1.05, 'expect reject "limit"')):
            text = f"repeat {int(share * posts)}\ncall c post\nend\nupgrade c\n{outcome}"
            output_of("build/tally", "run", self.script(module, text), *limit)

    def check_advice(self, build, method):
        before = tally("profile", build(), method)
        (advice,) = before["advice"]
        after = tally("profile", build(*shlex.split(advice["flags"])), method)
        self.assertAlmostEqual(before["instructions"] - after["instructions"], advice["instructions"], delta=1000)
        self.assertGreaterEqual(advice["instructions"], PAGE_CHARGE)
        self.assertEqual(after["advice"], [])

    def test_advice_for_rust_saves_what_it_says(self):
        self.check_advice(lambda *flags: self.compile_rust("derived", DERIVED, "-O", "-g", *flags), "go")

    def test_advice_for_c_saves_what_it_says(self):
        text = C_PROLOGUE + "int total; UPDATE(go) { volatile int step = 2; total += step; reply(); }"
        self.check_advice(lambda *flags: self.compile_c("small", text, *flags), "go")

    def test_a_line_is_named_after_the_function_that_spent_most_of_it(self):
        lines = tally("profile", self.compile_rust("derived", DERIVED, "-O", "-g"), "go")["lines"]
        (derive,) = (row for row in lines if row["line"] == 1)
        self.assertRegex(derive["function"], "fmt$")


if __name__ == "__main__":
    unittest.main()

//! A blog on `pulldown-cmark`: a round edits one post and keeps its new HTML.

use pulldown_cmark::{Options, Parser, html};
use support::{Checksum, Program, Random};

struct Post {
    blocks: Vec<String>,
    html: String,
}

fn block(random: &mut Random) -> String {
    let (a, b, c) = (random.words(3), random.words(12), random.words(20));
    match random.below(8) {
        0 => format!("## {a}\n\n{c}."),
        1 => format!("- {a}\n- [x] {b}\n  1. `{a}`\n  2. {c}"),
        2 => format!("```rust\nlet text = \"{b}\";\nassert!(text.len() < 100 && ready);\n```"),
        3 => format!("| Name | Meaning |\n|---|--:|\n| {a} | {b} |\n| ~~{a}~~ | {c} |"),
        4 => format!("> {b}\n> *{a}* &amp; {c}"),
        5 => format!(
            "{b} [{a}](https://example.org/{} \"{a}\") {c}.",
            random.below(9999)
        ),
        _ => format!("{c}, **{a}**,\n{b}. _{a}_ {c}."),
    }
}

struct Blog(Vec<Post>);

impl Program for Blog {
    fn new(size: usize, random: &mut Random) -> Self {
        let post = |_| Post {
            blocks: (0..8 + random.below(24)).map(|_| block(random)).collect(),
            html: String::new(),
        };
        Self((0..size).map(post).collect())
    }

    fn round(&mut self, random: &mut Random, sum: &mut Checksum) {
        let post = random.pick(&mut self.0);
        *random.pick(&mut post.blocks) = block(random);
        let source = post.blocks.join("\n\n");
        let options =
            Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        post.html.clear();
        html::push_html(&mut post.html, Parser::new_ext(&source, options));
        sum.add_bytes(post.html.as_bytes());
    }
}

support::export!(Blog, markdown_setup, markdown);

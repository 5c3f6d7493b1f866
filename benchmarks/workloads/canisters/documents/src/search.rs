//! A log on `regex`: a round searches one page of it, takes its requests apart, and writes a redacted new page.

use regex::Regex;
use support::{Checksum, Program, Random};

struct Log {
    pages: Vec<String>,
    request: Regex,
    address: Regex,
    phrase: Regex,
}

fn line(random: &mut Random) -> String {
    let (day, minute) = (1 + random.below(28), random.below(60));
    let event = match random.below(4) {
        0 => format!(
            "GET /{}/{} {}",
            random.word(),
            random.below(9999),
            200 + random.below(4) * 100
        ),
        1 => format!(
            "mail from {}{}@example.org",
            random.word(),
            random.below(99)
        ),
        _ => random.words(9),
    };
    format!("2026-03-{day:02}T12:{minute:02}:00Z {event}\n")
}

fn page(random: &mut Random) -> String {
    (0..64).map(|_| line(random)).collect()
}

impl Program for Log {
    fn new(size: usize, random: &mut Random) -> Self {
        let compile = |pattern| Regex::new(pattern).expect("the pattern is valid");
        Self {
            pages: (0..size).map(|_| page(random)).collect(),
            request: compile(r"(?m)^\d{4}-\d\d-(\d\d)T\S+ (?:GET|POST) (/\S*) ([45]\d\d)$"),
            address: compile(r"[\w.]+@(\w+\.[a-z]{2,})"),
            phrase: compile(r"(?i)(ledger|wallet|zürich) \w+ (of|to|in) "),
        }
    }

    fn round(&mut self, random: &mut Random, sum: &mut Checksum) {
        let text = random.pick(&mut self.pages);
        for failure in self.request.captures_iter(text) {
            sum.add(failure[3].parse().expect("a status is a number"));
            sum.add_bytes(failure[2].as_bytes());
        }
        for found in self.phrase.find_iter(text) {
            sum.add(found.start() as u64);
        }
        *text = self
            .address
            .replace_all(&page(random), "someone@$1")
            .into_owned();
        sum.add_bytes(text.as_bytes());
    }
}

support::export!(Log, regex_setup, regex);

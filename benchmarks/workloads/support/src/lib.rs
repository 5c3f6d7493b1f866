//! What the Rust programs share: their entry points, made-up data and a checksum.

/// A canister's state, and one kind of work on it.
pub trait Program {
    /// Builds a state of `size` items.
    fn new(size: usize, random: &mut Random) -> Self;
    /// Does one piece of work, and adds what it found to the checksum.
    fn round(&mut self, random: &mut Random, sum: &mut Checksum);
}

/// Exports a `Program` as two updates: one that builds its state, and one that runs rounds on it.
#[macro_export]
macro_rules! export {
    ($program:ty, $setup:ident, $run:ident) => {
        thread_local! {
            static STATE: std::cell::RefCell<Option<($program, $crate::Random)>> =
                const { std::cell::RefCell::new(None) };
        }

        #[ic_cdk::update]
        fn $setup(size: u32) -> u64 {
            let mut random = $crate::Random::default();
            let program = <$program as $crate::Program>::new(size as usize, &mut random);
            let reply = random.bits();
            STATE.set(Some((program, random)));
            reply
        }

        #[ic_cdk::update]
        fn $run(rounds: u32) -> u64 {
            STATE.with_borrow_mut(|state| {
                let (program, random) = state.as_mut().expect("the set-up call comes first");
                let mut sum = $crate::Checksum::default();
                for _ in 0..rounds {
                    $crate::Program::round(program, random, &mut sum);
                }
                sum.0
            })
        }
    };
}

#[derive(Default)]
pub struct Checksum(pub u64);

impl Checksum {
    pub fn add(&mut self, value: u64) {
        self.0 = self.0.wrapping_mul(1_000_003).wrapping_add(value);
    }

    /// Reads a sample of the bytes, so that checking stays a small part of the work.
    pub fn add_bytes(&mut self, bytes: &[u8]) {
        self.add(bytes.len() as u64);
        for &byte in bytes.iter().step_by(1 + bytes.len() / 32) {
            self.add(byte.into());
        }
    }
}

#[rustfmt::skip]
const WORDS: [&str; 48] = [
    "the", "of", "and", "to", "a", "in", "is", "that", "for", "with", "each", "every",
    "canister", "message", "subnet", "ledger", "balance", "transfer", "proposal", "vote", "neuron", "block",
    "signature", "replica", "upgrade", "memory", "stable", "cycles", "wallet", "market", "order", "price",
    "accepted", "rejected", "pending", "quickly", "never", "between", "before", "after", "because", "although",
    "Zürich", "café", "naïve", "東京", "governance", "infrastructure",
];

/// The SplitMix64 generator.
#[derive(Default)]
pub struct Random(u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (((self.bits() >> 32) * bound as u64) >> 32) as usize
    }

    pub fn pick<'a, Item>(&mut self, items: &'a mut [Item]) -> &'a mut Item {
        &mut items[self.below(items.len())]
    }

    pub fn bytes(&mut self, size: usize) -> Vec<u8> {
        let mut bytes = vec![0; size];
        for chunk in bytes.chunks_mut(8) {
            chunk.copy_from_slice(&self.bits().to_le_bytes()[..chunk.len()]);
        }
        bytes
    }

    /// Earlier words are commoner, as in real text.
    pub fn word(&mut self) -> &'static str {
        let bound = 1 + self.below(WORDS.len());
        WORDS[self.below(bound)]
    }

    pub fn words(&mut self, count: usize) -> String {
        let words: Vec<_> = (0..count).map(|_| self.word()).collect();
        words.join(" ")
    }
}

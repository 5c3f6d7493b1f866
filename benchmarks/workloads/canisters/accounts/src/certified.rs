//! Certified files on `ic-certification`: a round replaces one file, and makes the witness of another.

use ic_certification::{AsHashTree, RbTree};
use support::{Checksum, Program, Random};

struct Site {
    files: Vec<Vec<u8>>,
    tree: RbTree<String, Vec<u8>>,
}

fn path(number: usize) -> String {
    format!("/assets/{number}.bin")
}

impl Site {
    fn write(&mut self, number: usize, random: &mut Random) {
        let content = random.bytes(1500);
        let hash = ic_certification::leaf_hash(&content);
        self.tree.insert(path(number), hash.to_vec());
        self.files[number] = content;
    }
}

impl Program for Site {
    fn new(size: usize, random: &mut Random) -> Self {
        let mut site = Self {
            files: vec![Vec::new(); size],
            tree: RbTree::new(),
        };
        for number in 0..size {
            site.write(number, random);
        }
        site
    }

    fn round(&mut self, random: &mut Random, sum: &mut Checksum) {
        self.write(random.below(self.files.len()), random);
        let witness = self
            .tree
            .witness(path(random.below(self.files.len())).as_bytes());
        let root = self.tree.root_hash();
        assert_eq!(witness.digest(), root);
        sum.add_bytes(&root);
    }
}

support::export!(Site, certified_setup, certified);

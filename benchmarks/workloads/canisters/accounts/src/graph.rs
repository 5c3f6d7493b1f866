//! A social network on the standard `HashMap`: a round delivers a post to its author's followers.
//! Each delivery reads and writes far from the last one, so a message touches most pages of a large heap.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, DefaultHasher};
use support::{Checksum, Program, Random};

struct User {
    followers: Vec<u64>,
    feed: Box<[u64; 16]>,
    received: usize,
}

/// The hasher has fixed keys, so that every engine lays the table out alike.
struct Network(HashMap<u64, User, BuildHasherDefault<DefaultHasher>>);

impl Program for Network {
    fn new(size: usize, random: &mut Random) -> Self {
        let user = |id| {
            let user = User {
                followers: (0..random.below(24))
                    .map(|_| random.below(size) as u64)
                    .collect(),
                feed: Box::default(),
                received: 0,
            };
            (id, user)
        };
        Self((0..size as u64).map(user).collect())
    }

    fn round(&mut self, random: &mut Random, sum: &mut Checksum) {
        let author = random.below(self.0.len()) as u64;
        let post = random.bits();
        for id in self.0[&author].followers.clone() {
            let follower = self.0.get_mut(&id).expect("a follower is a user");
            let slot = &mut follower.feed[follower.received % 16];
            sum.add(*slot ^ id);
            *slot = post;
            follower.received += 1;
        }
    }
}

support::export!(Network, scatter_setup, scatter);

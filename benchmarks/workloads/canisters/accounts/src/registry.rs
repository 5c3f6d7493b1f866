//! A registry on `ic-stable-structures`: a B-tree of accounts in stable memory, with a second one as an index.
//! A round updates or removes one account, and reads a range of the index.

use ic_stable_structures::memory_manager::{MemoryId, MemoryManager, VirtualMemory};
use ic_stable_structures::{DefaultMemoryImpl, StableBTreeMap};
use support::{Checksum, Program, Random};

type Map<Key, Value> = StableBTreeMap<Key, Value, VirtualMemory<DefaultMemoryImpl>>;

struct Registry {
    profiles: Map<u64, Vec<u8>>,
    by_name: Map<String, u64>,
    ids: usize,
}

fn name(id: u64) -> String {
    format!("account-{:x}", id.wrapping_mul(0x9e37_79b9) as u32)
}

impl Registry {
    fn write(&mut self, id: u64, random: &mut Random) {
        let size = 200 + random.below(800);
        if self.profiles.insert(id, random.bytes(size)).is_none() {
            self.by_name.insert(name(id), id);
        }
    }
}

impl Program for Registry {
    fn new(size: usize, random: &mut Random) -> Self {
        let memories = MemoryManager::init(DefaultMemoryImpl::default());
        let mut registry = Self {
            profiles: Map::new(memories.get(MemoryId::new(0))),
            by_name: Map::new(memories.get(MemoryId::new(1))),
            ids: size,
        };
        for id in 0..size as u64 {
            registry.write(id, random);
        }
        registry
    }

    fn round(&mut self, random: &mut Random, sum: &mut Checksum) {
        let id = random.below(self.ids) as u64;
        if random.below(7) == 0 {
            self.profiles.remove(&id);
            self.by_name.remove(&name(id));
        } else {
            self.write(id, random);
        }
        for neighbour in self.by_name.values_range(name(id)..).take(3) {
            sum.add_bytes(
                &self
                    .profiles
                    .get(&neighbour)
                    .expect("the index names an account"),
            );
        }
    }
}

support::export!(Registry, stable_map_setup, stable_map);

//! A registry of accounts in stable memory: a B-tree of Candid-encoded records, with a secondary index.

use candid::{CandidType, Deserialize, decode_one, encode_one};
use ic_stable_structures::memory_manager::{MemoryId, MemoryManager};
use ic_stable_structures::storable::Bound;
use ic_stable_structures::{DefaultMemoryImpl, StableBTreeMap, Storable};
use std::borrow::Cow;

#[derive(CandidType, Deserialize)]
struct Account {
    name: String,
    balance: u64,
    history: Vec<u32>,
}

impl Storable for Account {
    const BOUND: Bound = Bound::Unbounded;

    fn to_bytes(&self) -> Cow<'_, [u8]> {
        Cow::Owned(encode_one(self).expect("an account encodes"))
    }

    fn into_bytes(self) -> Vec<u8> {
        self.to_bytes().into_owned()
    }

    fn from_bytes(bytes: Cow<[u8]>) -> Self {
        decode_one(&bytes).expect("a stored account decodes")
    }
}

#[ic_cdk::update]
fn run(rounds: u32) -> u64 {
    let memories = MemoryManager::init(DefaultMemoryImpl::default());
    let mut accounts = StableBTreeMap::<u64, Account, _>::new(memories.get(MemoryId::new(0)));
    let mut by_name = StableBTreeMap::<String, u64, _>::new(memories.get(MemoryId::new(1)));

    let mut random: u64 = 1;
    let mut sum: u64 = 0;
    for step in 0..rounds * 200 {
        random = random.wrapping_mul(6364136223846793005).wrapping_add(1);
        let id = (random >> 33) % 2000;
        let mut account = accounts.get(&id).unwrap_or_else(|| Account {
            name: format!("account-{id:x}"),
            balance: 0,
            history: Vec::new(),
        });
        account.balance += random >> 54;
        account.history.push(step);
        sum = sum.wrapping_mul(31).wrapping_add(account.balance);
        if step % 7 == 0 {
            by_name.remove(&account.name);
            accounts.remove(&id);
        } else {
            by_name.insert(account.name.clone(), id);
            accounts.insert(id, account);
        }
    }
    by_name
        .values()
        .fold(sum, |sum, id| sum.wrapping_mul(31).wrapping_add(id))
}

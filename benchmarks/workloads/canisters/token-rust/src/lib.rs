//! A token ledger, with its balances on the heap and its blocks in stable memory. benchmarks/driver/ledger.py is its model.

use candid::{CandidType, Deserialize, Nat, Principal, decode_one, encode_one};
use ic_cdk::api::{msg_caller, time};
use ic_cdk::call::Call;
use ic_cdk::{query, update};
use ic_stable_structures::memory_manager::{MemoryId, MemoryManager, VirtualMemory};
use ic_stable_structures::storable::{Bound, Storable};
use ic_stable_structures::{DefaultMemoryImpl, StableLog};
use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;

const FEE: u32 = 10_000;

#[derive(CandidType, Deserialize, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Account {
    owner: Principal,
    subaccount: Option<Vec<u8>>,
}

#[derive(CandidType, Deserialize)]
struct Grant {
    to: Account,
    amount: Nat,
}

#[derive(CandidType, Deserialize)]
struct Transfer {
    from_subaccount: Option<Vec<u8>>,
    to: Account,
    amount: Nat,
    fee: Option<Nat>,
    memo: Option<Vec<u8>>,
}

#[derive(CandidType)]
enum TransferError {
    BadFee { expected_fee: Nat },
    InsufficientFunds { balance: Nat },
}

#[derive(CandidType, Deserialize)]
struct Block {
    from: Account,
    to: Account,
    amount: Nat,
    memo: Option<Vec<u8>>,
    timestamp: u64,
}

#[derive(CandidType)]
struct Change {
    before: Nat,
    after: Nat,
}

impl Storable for Block {
    const BOUND: Bound = Bound::Unbounded;

    fn to_bytes(&self) -> Cow<'_, [u8]> {
        Cow::Owned(encode_one(self).expect("a block encodes"))
    }

    fn into_bytes(self) -> Vec<u8> {
        self.to_bytes().into_owned()
    }

    fn from_bytes(bytes: Cow<[u8]>) -> Self {
        decode_one(&bytes).expect("a stored block decodes")
    }
}

type Memory = VirtualMemory<DefaultMemoryImpl>;

thread_local! {
    static BALANCES: RefCell<BTreeMap<Account, Nat>> = const { RefCell::new(BTreeMap::new()) };
    static BLOCKS: StableLog<Block, Memory, Memory> = {
        let memories = MemoryManager::init(DefaultMemoryImpl::default());
        StableLog::init(memories.get(MemoryId::new(0)), memories.get(MemoryId::new(1)))
    };
}

fn balance(account: &Account) -> Nat {
    BALANCES.with_borrow(|balances| balances.get(account).cloned().unwrap_or_default())
}

fn credit(account: Account, amount: Nat) {
    BALANCES.with_borrow_mut(|balances| *balances.entry(account).or_default() += amount);
}

/// Replies with the number of accounts.
#[update]
fn mint(grants: Vec<Grant>) -> Nat {
    for Grant { to, amount } in grants {
        credit(to, amount);
    }
    BALANCES.with_borrow(|balances| balances.len().into())
}

#[update]
fn transfer(transfer: Transfer) -> Result<Nat, TransferError> {
    if transfer.fee.is_some_and(|fee| fee != FEE) {
        return Err(TransferError::BadFee {
            expected_fee: FEE.into(),
        });
    }
    let from = Account {
        owner: msg_caller(),
        subaccount: transfer.from_subaccount,
    };
    let balance = balance(&from);
    let debit = transfer.amount.clone() + FEE;
    if balance < debit {
        return Err(TransferError::InsufficientFunds { balance });
    }
    BALANCES.with_borrow_mut(|balances| balances.insert(from.clone(), balance - debit));
    credit(transfer.to.clone(), transfer.amount.clone());
    let block = Block {
        from,
        to: transfer.to,
        amount: transfer.amount,
        memo: transfer.memo,
        timestamp: time(),
    };
    let index = BLOCKS.with(|blocks| blocks.append(&block));
    Ok(index.expect("stable memory has room").into())
}

#[query]
fn balance_of(account: Account) -> Nat {
    balance(&account)
}

#[query]
fn block_at(index: u64) -> Option<Block> {
    BLOCKS.with(|blocks| blocks.get(index))
}

/// Replaces an account's balance here with the one that another ledger has for it.
#[update]
async fn refresh(ledger: Principal, account: Account) -> Change {
    let after: Nat = Call::unbounded_wait(ledger, "balance_of")
        .with_arg(&account)
        .await
        .expect("the ledger replies")
        .candid()
        .expect("the reply is a balance");
    let before = BALANCES.with_borrow_mut(|balances| balances.insert(account, after.clone()));
    Change {
        before: before.unwrap_or_default(),
        after,
    }
}

//! A ledger's archive on `candid`: a round decodes one block of transactions, replaces one, and encodes it again.

use candid::{CandidType, Deserialize, Nat, Principal, decode_one, encode_one};
use support::{Checksum, Program, Random};

#[derive(CandidType, Deserialize)]
struct Account {
    owner: Principal,
    subaccount: Option<Vec<u8>>,
}

#[derive(CandidType, Deserialize)]
enum Operation {
    Mint {
        to: Account,
    },
    Burn {
        from: Account,
    },
    Transfer {
        from: Account,
        to: Account,
        fee: Option<Nat>,
    },
}

#[derive(CandidType, Deserialize)]
struct Transaction {
    operation: Operation,
    amount: Nat,
    memo: String,
    time: u64,
}

fn account(random: &mut Random) -> Account {
    Account {
        owner: Principal::from_slice(&random.bytes(29)),
        subaccount: (random.below(3) == 0).then(|| random.bytes(32)),
    }
}

fn transaction(random: &mut Random) -> Transaction {
    let operation = match random.below(8) {
        0 => Operation::Mint {
            to: account(random),
        },
        1 => Operation::Burn {
            from: account(random),
        },
        _ => Operation::Transfer {
            from: account(random),
            to: account(random),
            fee: Some(10_000_u32.into()),
        },
    };
    Transaction {
        operation,
        amount: (u128::from(random.bits()) << random.below(16)).into(),
        memo: random.words(5),
        time: random.bits(),
    }
}

fn block(random: &mut Random) -> Vec<u8> {
    let transactions: Vec<_> = (0..32).map(|_| transaction(random)).collect();
    encode_one(transactions).expect("a block encodes")
}

struct Archive(Vec<Vec<u8>>);

impl Program for Archive {
    fn new(size: usize, random: &mut Random) -> Self {
        Self((0..size).map(|_| block(random)).collect())
    }

    fn round(&mut self, random: &mut Random, sum: &mut Checksum) {
        let block = random.pick(&mut self.0);
        let mut transactions: Vec<Transaction> = decode_one(block).expect("a stored block decodes");
        *random.pick(&mut transactions) = transaction(random);
        *block = encode_one(transactions).expect("a block encodes");
        sum.add_bytes(block);
    }
}

support::export!(Archive, candid_setup, candid);

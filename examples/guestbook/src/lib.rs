//! A book that each guest signs once, with canbench benchmarks.

use ic_cdk::api::canister_self;
use ic_cdk::call::Call;
use ic_cdk::{query, update};
use std::cell::RefCell;
use std::collections::BTreeSet;

thread_local! {
    static GUESTS: RefCell<BTreeSet<String>> = const { RefCell::new(BTreeSet::new()) };
}

#[inline(never)]
fn has_signed(guests: &BTreeSet<String>, name: &str) -> bool {
    if cfg!(feature = "linear-search") {
        guests.iter().any(|guest| guest == name)
    } else {
        guests.contains(name)
    }
}

/// Returns whether the guest is new.
#[update]
fn sign(name: String) -> bool {
    GUESTS.with_borrow_mut(|guests| !has_signed(guests, &name) && guests.insert(name))
}

#[query]
fn guests() -> u64 {
    GUESTS.with_borrow(|guests| guests.len() as u64)
}

fn sign_all(numbers: std::ops::Range<u32>) {
    for number in numbers {
        sign(format!("guest {number}"));
    }
}

/// Signs for `count` guests in three batches, with an await after each. Returns how many have signed.
#[update]
async fn invite(count: u32) -> u64 {
    let mut signed = 0;
    for batch in 0..3 {
        sign_all(count * batch / 3..count * (batch + 1) / 3);
        let response = Call::unbounded_wait(canister_self(), "guests").await;
        signed = response
            .expect("the call failed")
            .candid()
            .expect("not a nat64");
    }
    signed
}

#[cfg(feature = "canbench-rs")]
mod benches {
    use super::*;
    use canbench_rs::{bench, bench_scope};

    #[bench]
    fn sign_new_guests() {
        sign_all(0..1000);
    }

    #[bench]
    fn sign_twice() {
        for scope in ["first", "again"] {
            let _scope = bench_scope(scope);
            sign_all(0..300);
        }
    }
}

//! A lock held across an await. When the callback traps, the cleanup callback drops the guard and so frees the lock.

use ic_cdk::api::canister_self;
use ic_cdk::call::Call;
use ic_cdk::{query, update};
use std::cell::Cell;

thread_local! {
    static LOCKED: Cell<bool> = const { Cell::new(false) };
    static COMPLETED: Cell<u32> = const { Cell::new(0) };
}

struct Guard;

impl Guard {
    fn take() -> Self {
        if LOCKED.replace(true) {
            ic_cdk::trap("the lock is taken");
        }
        Guard
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        LOCKED.set(false);
    }
}

/// Takes the lock, awaits, and then traps if told to. Returns whether the callee found the lock taken.
#[update]
async fn with_lock(then_trap: bool) -> bool {
    let _guard = Guard::take();
    let seen_locked = Call::unbounded_wait(canister_self(), "is_locked")
        .await
        .expect("the nested call failed")
        .candid()
        .expect("the reply is not a bool");
    COMPLETED.set(COMPLETED.get() + 1);
    if then_trap {
        ic_cdk::trap("trapped with the lock held");
    }
    seen_locked
}

#[query]
fn is_locked() -> bool {
    LOCKED.get()
}

/// How many calls of `with_lock` ran to their end. A trap undoes its callback's increment.
#[query]
fn completed() -> u32 {
    COMPLETED.get()
}

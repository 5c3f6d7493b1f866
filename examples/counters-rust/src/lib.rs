//! Both performance counters across two awaits, as an update and as a composite query.

use ic_cdk::api::{call_context_instruction_counter, canister_self, instruction_counter};
use ic_cdk::call::Call;
use ic_cdk::{query, update};
use std::hint::black_box;

fn work() {
    let mut state: u64 = 0;
    for _ in 0..100_000 {
        state = black_box(state.wrapping_mul(6364136223846793005).wrapping_add(1));
    }
}

fn report(label: &str) -> (u64, u64) {
    let (counter_0, counter_1) = (instruction_counter(), call_context_instruction_counter());
    ic_cdk::println!("{label}: counter 0 = {counter_0}, counter 1 = {counter_1}");
    (counter_0, counter_1)
}

async fn work_across_awaits(nested_method: &str) -> (u64, u64) {
    work();
    let mut counters = report("before");
    for _ in 0..2 {
        Call::unbounded_wait(canister_self(), nested_method)
            .await
            .expect("the nested call failed");
        work();
        counters = report("after");
    }
    counters
}

#[update]
async fn for_update() -> (u64, u64) {
    work_across_awaits("nested_update").await
}

#[query(composite = true)]
async fn for_composite_query() -> (u64, u64) {
    work_across_awaits("nested_query").await
}

#[update]
fn nested_update() {
    report("inside");
}

#[query]
fn nested_query() {
    report("inside");
}

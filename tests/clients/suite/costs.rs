//! A test that asserts on what a call has cost, with the manual's lines. These tests are also the suite in Rust that
//! `tally bench` is tried on.

use candid::Principal;
use pocket_ic::{PocketIc, update_candid};
use serde_json::{Value, json};

fn cost_of(pic: &PocketIc, action: impl FnOnce()) -> Value {
    let (server, id) = (pic.get_server_url(), pic.instance_id());
    let ask = |request: Value| -> Value {
        let client = reqwest::blocking::Client::new();
        let post = client.post(format!("{server}instances/{id}/tally/executions"));
        let response = post.json(&request).send().unwrap();
        response.error_for_status().unwrap().json().unwrap()
    };
    let before = ask(json!({}));
    action();
    ask(json!({ "since": before["mark"] }))
}

fn deploy_counters(pic: &PocketIc) -> Principal {
    let default = format!("{}/canisters/counters.wasm", super::BUILD);
    let module = std::fs::read(std::env::var("COUNTERS_WASM").unwrap_or(default)).unwrap();
    super::install(pic, pic.create_canister(), module)
}

fn counters_of(pic: &PocketIc, canister: Principal) -> (u64, u64) {
    update_candid(pic, canister, "for_update", ()).unwrap()
}

#[test]
fn a_call_costs_what_its_counter_says_and_a_little_more() {
    let pic = PocketIc::new();
    let canister = deploy_counters(&pic);
    let mut counter_1 = 0;
    let cost = cost_of(&pic, || counter_1 = counters_of(&pic, canister).1);
    let executions = cost["executions"].as_array().unwrap();
    assert_eq!(executions.len(), 5);
    let at_the_end = executions[4]["counter_1"].as_u64().unwrap();
    // After it has read the counters, the canister prints them and replies.
    assert!((counter_1..counter_1 + 20_000).contains(&at_the_end));
    assert!(cost["instructions"].as_u64().unwrap() > at_the_end);
}

#[test]
fn every_call_counts_alike() {
    let pic = PocketIc::new();
    let canister = deploy_counters(&pic);
    let first = counters_of(&pic, canister);
    assert!((0..20).all(|_| counters_of(&pic, canister) == first));
}

#[test]
fn a_count_survives_an_upgrade() {
    let pic = PocketIc::new();
    let canister = super::deploy(&pic);
    (1..=20).for_each(|amount| super::add(&pic, canister, amount));
    pic.upgrade_canister(canister, super::module(), vec![], None)
        .unwrap();
    assert_eq!(super::count(&pic, canister), 210);
}

//! The canister that the clients' suites test: a counter that does a little of everything.

use candid::Principal;
use ic_cdk::call::Call;
use ic_cdk::{api, post_upgrade, pre_upgrade, query, stable, update};
use ic_cdk_management_canister::{HttpRequestArgs, http_request};
use std::cell::Cell;
use std::time::Duration;

thread_local! {
    static COUNT: Cell<u64> = const { Cell::new(0) };
}

#[query]
fn get() -> u64 {
    COUNT.get()
}

#[update]
fn add(amount: u64) -> u64 {
    COUNT.set(COUNT.get() + amount);
    ic_cdk::println!("the count is {}", COUNT.get());
    COUNT.get()
}

#[update]
async fn add_to(other: Principal, amount: u64) -> u64 {
    let response = Call::bounded_wait(other, "add").with_arg(amount).await;
    response
        .expect("the call failed")
        .candid()
        .expect("not a nat64")
}

#[update]
fn add_later(seconds: u64) {
    ic_cdk_timers::set_timer(Duration::from_secs(seconds), async {
        add(100);
    });
}

#[update]
fn fail() {
    add(1);
    ic_cdk::trap("on purpose");
}

#[update]
async fn fetch(url: String) -> String {
    let request = HttpRequestArgs {
        url,
        ..Default::default()
    };
    match http_request(&request).await {
        Ok(response) => format!(
            "{} {}",
            response.status,
            String::from_utf8_lossy(&response.body)
        ),
        Err(error) => error.to_string(),
    }
}

#[query]
fn whoami() -> Principal {
    api::msg_caller()
}

#[update]
fn certify(data: Vec<u8>) {
    api::certified_data_set(data);
}

#[query]
fn certificate() -> Vec<u8> {
    api::data_certificate().expect("this is not a query")
}

/// Calls the management canister, and gives its reply or its reject's message.
#[update]
async fn manage(method: String, arg: Vec<u8>, cycles: u128) -> Result<Vec<u8>, String> {
    let call = Call::unbounded_wait(Principal::management_canister(), &method);
    let response = call.with_raw_args(&arg).with_cycles(cycles).await;
    response
        .map(|reply| reply.into_bytes())
        .map_err(|error| error.to_string())
}

#[pre_upgrade]
fn save() {
    if stable::stable_size() == 0 {
        stable::stable_grow(1).expect("no stable memory");
        stable::stable_write(0, &COUNT.get().to_le_bytes());
    }
}

#[post_upgrade]
fn restore() {
    let mut bytes = [0; 8];
    stable::stable_read(0, &mut bytes);
    COUNT.set(u64::from_le_bytes(bytes));
}

#[ic_cdk::update]
fn instructions() -> u64 {
    ic_cdk::api::performance_counter(0)
}

/// Makes an outcall of each kind that the newest crate builds, with the cycles that the crate computes for it.
#[ic_cdk::update]
async fn fetch_each_way(url: String) -> Vec<String> {
    use newest_management::{FlexibleHttpRequest, FlexibleHttpRequestResult, HttpRequest};
    let narrowed = HttpRequest::new(&url)
        .with_expected_raw_response_bytes(4_000)
        .with_expected_transformed_response_bytes(4_000);
    let mut bodies = vec![];
    for request in [
        HttpRequest::new(&url),
        HttpRequest::new(&url).non_replicated(),
        narrowed,
    ] {
        bodies.push(request.send().await.unwrap().body);
    }
    match FlexibleHttpRequest::new(&url).send().await.unwrap() {
        FlexibleHttpRequestResult::Ok(responses) => bodies.push(responses[0].body.clone()),
        failure => panic!("{failure:?}"),
    }
    bodies
        .into_iter()
        .map(|body| String::from_utf8(body).unwrap())
        .collect()
}

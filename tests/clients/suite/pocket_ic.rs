//! tally-server, through the unmodified `pocket-ic` crate. `.ci/run clients` runs this.

mod costs;
mod icrc;
mod threshold_keys;

use candid::{Principal, decode_one, encode_one};
use pocket_ic::common::rest::{CanisterHttpReply, CanisterHttpResponse, MockCanisterHttpResponse};
use pocket_ic::{
    ErrorCode, PocketIc, PocketIcBuilder, PocketIcState, RejectCode, query_candid, update_candid,
};
use std::net::TcpStream;
use std::time::{Duration, SystemTime};

const ANYONE: Principal = Principal::anonymous();

const BUILD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../build");

fn module() -> Vec<u8> {
    std::fs::read(format!("{BUILD}/canisters/subject.wasm"))
        .expect("build it with examples/build.sh tests/clients/subject")
}

fn install(pic: &PocketIc, canister: Principal, module: Vec<u8>) -> Principal {
    pic.add_cycles(canister, 1 << 100);
    pic.install_canister(canister, module, vec![], None);
    canister
}

fn deploy(pic: &PocketIc) -> Principal {
    install(pic, pic.create_canister(), module())
}

fn count(pic: &PocketIc, canister: Principal) -> u64 {
    query_candid::<_, (u64,)>(pic, canister, "get", ())
        .unwrap()
        .0
}

fn add(pic: &PocketIc, canister: Principal, amount: u64) {
    update_candid::<_, (u64,)>(pic, canister, "add", (amount,)).unwrap();
}

#[test]
fn with_nothing_set_it_counts_by_todays_prices() {
    let called = std::process::Command::new(format!("{BUILD}/tally"))
        .args(["call", "canisters/subject.wasm", "instructions"])
        .args(["--costs", "ic-2026"])
        .current_dir(BUILD)
        .output()
        .unwrap();
    let pic = PocketIc::new();
    let (served,) = update_candid::<_, (u64,)>(&pic, deploy(&pic), "instructions", ()).unwrap();
    let printed = String::from_utf8(called.stdout).unwrap().replace('_', "");
    assert_eq!(printed.trim(), format!("({served} : nat64)"));
}

#[test]
fn canisters_on_two_subnets_call_each_other() {
    let builder = PocketIcBuilder::new()
        .with_nns_subnet()
        .with_application_subnet();
    let pic = builder.with_application_subnet().build();
    let subnets = pic.topology().get_app_subnets();
    let [a, b] = [0, 1].map(|i| {
        install(
            &pic,
            pic.create_canister_on_subnet(None, None, subnets[i]),
            module(),
        )
    });
    assert_eq!(pic.get_subnet(b), Some(subnets[1]));
    assert_eq!(pic.topology().get_subnet(a), Some(subnets[0]));
    update_candid::<_, (u64,)>(&pic, a, "add_to", (b, 5u64)).unwrap();
    assert_eq!((count(&pic, a), count(&pic, b)), (0, 5));
    let paid = (1 << 100) + 100_000_000_000_000 - pic.cycle_balance(a);
    assert!((1..100_000_000_000).contains(&paid), "{paid}");
    assert_eq!(pic.get_controllers(a), [ANYONE]);
}

#[test]
fn a_large_module_is_installed_in_chunks() {
    let pic = PocketIc::new();
    let mut large = module();
    large.extend([0, 0x80, 0x80, 0xc0, 0x01]); // A custom section of 3 MiB.
    large.resize(large.len() + (3 << 20), 0);
    let canister = install(&pic, pic.create_canister(), large);
    add(&pic, canister, 2);
    assert_eq!(count(&pic, canister), 2);
}

#[test]
fn a_trap_is_a_reject_that_keeps_nothing_but_its_log() {
    let pic = PocketIc::new();
    let canister = deploy(&pic);
    let reject = pic
        .update_call(canister, ANYONE, "fail", encode_one(()).unwrap())
        .unwrap_err();
    assert_eq!(reject.reject_code, RejectCode::CanisterError);
    assert_eq!(reject.error_code, ErrorCode::CanisterCalledTrap);
    assert!(reject.reject_message.contains("on purpose"));
    assert_eq!(count(&pic, canister), 0);
    assert_eq!(
        pic.fetch_canister_logs(canister, ANYONE).unwrap()[0].content,
        b"the count is 1"
    );
}

#[test]
fn stable_memory_survives_an_upgrade_and_can_be_replaced() {
    let pic = PocketIc::new();
    let canister = deploy(&pic);
    add(&pic, canister, 7);
    pic.upgrade_canister(canister, module(), vec![], None)
        .unwrap();
    assert_eq!(
        (count(&pic, canister), pic.get_stable_memory(canister)[0]),
        (7, 7)
    );
    pic.set_stable_memory(
        canister,
        vec![9],
        pocket_ic::common::rest::BlobCompression::NoCompression,
    );
    pic.upgrade_canister(canister, module(), vec![], None)
        .unwrap();
    assert_eq!(count(&pic, canister), 9);
}

#[test]
fn a_timer_fires_when_its_time_has_come() {
    let pic = PocketIc::new();
    let canister = deploy(&pic);
    update_candid::<_, ()>(&pic, canister, "add_later", (10u64,)).unwrap();
    for expected in [0, 100] {
        pic.advance_time(Duration::from_secs(6));
        pic.tick();
        assert_eq!(count(&pic, canister), expected);
    }
}

#[test]
fn an_outcall_gets_its_mock() {
    let pic = PocketIc::new();
    let url = "https://example.test/a";
    let call = pic
        .submit_call(deploy(&pic), ANYONE, "fetch", encode_one(url).unwrap())
        .unwrap();
    pic.tick();
    pic.tick();
    assert!(pic.ingress_status(call.clone()).is_none());
    let request = &pic.get_canister_http()[0];
    assert_eq!(request.url, url);
    pic.mock_canister_http_response(MockCanisterHttpResponse {
        subnet_id: request.subnet_id,
        request_id: request.request_id,
        response: CanisterHttpResponse::CanisterHttpReply(CanisterHttpReply {
            status: 200,
            headers: vec![],
            body: b"hello".to_vec(),
        }),
        additional_responses: vec![],
    });
    assert_eq!(
        decode_one::<String>(&pic.await_call(call).unwrap()).unwrap(),
        "200 hello"
    );
}

#[test]
fn a_canister_is_stopped_snapshotted_and_deleted() {
    let pic = PocketIc::new();
    let canister = deploy(&pic);
    let snapshot = pic.take_canister_snapshot(canister, None, None).unwrap();
    add(&pic, canister, 3);
    pic.load_canister_snapshot(canister, None, snapshot.id)
        .unwrap();
    assert_eq!(count(&pic, canister), 0);
    assert!(
        pic.canister_status(canister, None)
            .unwrap()
            .module_hash
            .is_some()
    );
    pic.stop_canister(canister, None).unwrap();
    pic.delete_canister(canister, None).unwrap();
    assert!(!pic.canister_exists(canister));
}

#[test]
fn a_snapshot_moves_through_a_folder_to_a_subnet_that_is_then_deleted() {
    let pic = PocketIc::new();
    let canister = deploy(&pic);
    add(&pic, canister, 3);
    let snapshot = pic.take_canister_snapshot(canister, None, None).unwrap();
    let folder = std::env::temp_dir().join(format!("tally-snapshot-{}", std::process::id()));
    pic.canister_snapshot_download(canister, ANYONE, snapshot.id, folder.clone());

    let on_main_network = Principal::from_slice(&[0, 0, 0, 0, 0, 0x10, 0, 5, 1, 1]);
    let copy = pic
        .create_canister_with_id(None, None, on_main_network)
        .unwrap();
    let uploaded = pic.canister_snapshot_upload(copy, ANYONE, None, folder.clone());
    std::fs::remove_dir_all(folder).unwrap();
    pic.load_canister_snapshot(copy, None, uploaded).unwrap();
    assert_eq!(count(&pic, copy), 3);

    pic.delete_subnet(pic.get_subnet(copy).unwrap());
    assert!(!pic.canister_exists(copy));
    assert_eq!(pic.topology().get_app_subnets().len(), 1);
}

#[test]
fn a_live_instance_has_the_time_of_day_a_gateway_and_keys() {
    let builder = PocketIcBuilder::new().with_nns_subnet();
    let mut pic = builder.with_application_subnet().build();
    let canister = deploy(&pic);
    let before = SystemTime::now();
    let port = pic.make_live(None).port().unwrap();
    assert!(pic.auto_progress_enabled());
    assert!(pic.get_time() >= before.into());
    TcpStream::connect(("127.0.0.1", port)).unwrap();

    let call = pic.submit_call(canister, ANYONE, "add", encode_one(2u64).unwrap());
    pic.await_call_no_ticks(call.unwrap()).unwrap();
    assert_eq!(pic.root_key().unwrap().len(), 133);
    let metrics = pic.get_subnet_metrics(pic.get_subnet(canister).unwrap());
    assert_eq!(metrics.unwrap().num_canisters, 1);
    assert!(metrics.unwrap().consumed_cycles_total > 0);

    pic.stop_live();
    assert!(!pic.auto_progress_enabled());
    TcpStream::connect(("127.0.0.1", port)).unwrap_err();
}

#[test]
fn a_state_is_resumed_and_forked() {
    let builder = PocketIcBuilder::new().with_application_subnet();
    let pic = builder.with_state(PocketIcState::new()).build();
    let (canister, topology) = (deploy(&pic), pic.topology());
    add(&pic, canister, 3);
    let state = pic.drop_and_take_state().unwrap();

    let forks = [10, 20].map(|amount| {
        let fork = PocketIcBuilder::new().with_read_only_state(&state).build();
        add(&fork, canister, amount);
        fork
    });
    assert_eq!(forks.map(|fork| count(&fork, canister)), [13, 23]);
    let pic = PocketIcBuilder::new().with_state(state).build();
    assert_eq!((count(&pic, canister), pic.topology()), (3, topology));
}

#[test]
#[should_panic(expected = "is not a (subnet state) directory")]
fn the_crate_shows_why_an_instance_was_refused() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    PocketIcBuilder::new().with_nns_state(file.into()).build();
}

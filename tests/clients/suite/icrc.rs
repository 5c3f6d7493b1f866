//! The token standards' own test suite, on the built-in ledgers of a local network.

use candid::Principal;
use candid::utils::{ArgumentDecoder, ArgumentEncoder, decode_args, encode_args};
use futures::executor::block_on;
use icrc1_test_env::LedgerEnv;
use pocket_ic::PocketIc;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

#[derive(Clone)]
struct Ledger {
    network: Rc<PocketIc>,
    id: Principal,
    caller: Principal,
}

#[async_trait::async_trait(?Send)]
impl LedgerEnv for Ledger {
    fn fork(&self) -> Self {
        static USERS: AtomicU64 = AtomicU64::new(0);
        let user = USERS.fetch_add(1, Ordering::Relaxed).to_le_bytes();
        Self {
            caller: Principal::self_authenticating(user),
            ..self.clone()
        }
    }

    fn principal(&self) -> Principal {
        self.caller
    }

    async fn time(&self) -> SystemTime {
        SystemTime::now()
    }

    async fn query<Input, Output>(&self, method: &str, input: Input) -> anyhow::Result<Output>
    where
        Input: ArgumentEncoder + std::fmt::Debug,
        Output: for<'a> ArgumentDecoder<'a>,
    {
        let network = &self.network;
        let reply = network.query_call(self.id, self.caller, method, encode_args(input)?);
        Ok(decode_args(&reply.map_err(anyhow::Error::msg)?)?)
    }

    async fn update<Input, Output>(&self, method: &str, input: Input) -> anyhow::Result<Output>
    where
        Input: ArgumentEncoder + std::fmt::Debug,
        Output: for<'a> ArgumentDecoder<'a>,
    {
        let network = &self.network;
        let reply = network.update_call(self.id, self.caller, method, encode_args(input)?);
        Ok(decode_args(&reply.map_err(anyhow::Error::msg)?)?)
    }
}

#[test]
fn both_built_in_ledgers_pass_the_standards_suite() {
    let mut server = Command::new(format!("{}/tally-server", super::BUILD))
        .args(["--live", "--hard-ttl", "120"])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // Its first line ends with the port of PocketIC's routes.
    let mut log = BufReader::new(server.stderr.take().unwrap()).lines();
    let ready = log.next().unwrap().unwrap();
    let port = ready.trim_end_matches('.').rsplit(' ').next().unwrap();
    let url = format!("http://127.0.0.1:{port}/").parse().unwrap();
    let network = Rc::new(PocketIc::new_from_existing_instance(url, 0, None));

    let ids = ["ryjl3-tyaaa-aaaaa-aaaba-cai", "um5iw-rqaaa-aaaaq-qaaba-cai"];
    let outcomes = ids.map(|id| {
        let tests = block_on(icrc1_test_suite::test_suite(Ledger {
            network: network.clone(),
            id: Principal::from_text(id).unwrap(),
            caller: super::ANYONE,
        }));
        tests.len() > 10 && block_on(icrc1_test_suite::execute_tests(tests))
    });
    drop(network);
    server.kill().unwrap();
    server.wait().unwrap();
    assert_eq!(outcomes, [true, true]);
}

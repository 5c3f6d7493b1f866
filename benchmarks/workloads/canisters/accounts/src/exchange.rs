//! An exchange on the standard `BTreeMap`: a round fills the best order of one market, and places a new one.

use candid::Principal;
use std::collections::BTreeMap;
use support::{Checksum, Program, Random};

struct Order {
    seller: Principal,
    quantity: u128,
}

struct Exchange {
    /// Each market's orders, by price and then by age.
    markets: Vec<BTreeMap<(u64, u64), Order>>,
    traders: Vec<Principal>,
    balances: BTreeMap<Principal, u128>,
    placed: u64,
}

impl Exchange {
    fn place(&mut self, market: usize, lowest_price: u64, random: &mut Random) {
        let order = Order {
            seller: *random.pick(&mut self.traders),
            quantity: u128::from(random.bits()),
        };
        self.placed += 1;
        self.markets[market].insert(
            (lowest_price + random.below(10_000) as u64, self.placed),
            order,
        );
    }
}

impl Program for Exchange {
    fn new(size: usize, random: &mut Random) -> Self {
        let traders: Vec<_> = (0..size / 8)
            .map(|_| Principal::from_slice(&random.bytes(29)))
            .collect();
        let mut exchange = Self {
            markets: (0..16).map(|_| BTreeMap::new()).collect(),
            balances: traders.iter().map(|&trader| (trader, 0)).collect(),
            traders,
            placed: 0,
        };
        for number in 0..size {
            exchange.place(number % exchange.markets.len(), 1000, random);
        }
        exchange
    }

    fn round(&mut self, random: &mut Random, sum: &mut Checksum) {
        let market = random.below(self.markets.len());
        let ((price, _), order) = self.markets[market]
            .pop_first()
            .expect("a market is never empty");
        let value = order.quantity * u128::from(price);
        let fee = value * 3 / 1000;
        let balance = self.balances.entry(order.seller).or_default();
        *balance += value - fee;
        sum.add(*balance as u64);
        self.place(market, price, random);
    }
}

support::export!(Exchange, exchange_setup, exchange);

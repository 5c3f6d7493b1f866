//! A document store on `serde_json`: a round edits one order through its type, and reads another without one.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use support::{Checksum, Program, Random};

#[derive(Serialize, Deserialize)]
struct Order {
    id: u64,
    customer: String,
    note: Option<String>,
    labels: BTreeMap<String, bool>,
    items: Vec<Item>,
}

#[derive(Serialize, Deserialize)]
struct Item {
    title: String,
    quantity: u32,
    price: f64,
}

fn item(random: &mut Random) -> Item {
    Item {
        title: random.words(4),
        quantity: 1 + random.below(20) as u32,
        price: random.below(100_000) as f64 / 100.0,
    }
}

fn order(random: &mut Random) -> Order {
    Order {
        id: random.bits(),
        customer: random.words(2),
        note: (random.below(3) > 0)
            .then(|| format!("\"{}\"\n{}", random.words(8), random.words(30))),
        labels: (0..4)
            .map(|_| (random.word().into(), random.below(2) == 0))
            .collect(),
        items: (0..4 + random.below(24)).map(|_| item(random)).collect(),
    }
}

fn text_of(order: &Order) -> String {
    serde_json::to_string(order).expect("an order serialises")
}

struct Store(Vec<String>);

impl Program for Store {
    fn new(size: usize, random: &mut Random) -> Self {
        Self((0..size).map(|_| text_of(&order(random))).collect())
    }

    fn round(&mut self, random: &mut Random, sum: &mut Checksum) {
        let text = random.pick(&mut self.0);
        let mut order: Order = serde_json::from_str(text).expect("a stored order parses");
        *random.pick(&mut order.items) = item(random);
        *text = text_of(&order);
        sum.add_bytes(text.as_bytes());

        let other: Value =
            serde_json::from_str(random.pick(&mut self.0)).expect("a stored order parses");
        let items = other["items"].as_array().expect("an order has items");
        let total: f64 = items.iter().filter_map(|item| item["price"].as_f64()).sum();
        sum.add(total.to_bits());
    }
}

support::export!(Store, json_setup, json);

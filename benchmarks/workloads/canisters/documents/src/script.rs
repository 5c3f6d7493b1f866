//! Business rules in the embedded interpreter `rhai`: a round runs a script on one customer's record.

use rhai::{AST, Array, CallFnOptions, Dynamic, Engine, Map, Scope};
use support::{Checksum, Program, Random};

const RULES: &str = r#"
    fn discount(total, tier) {
        switch tier { "gold" => total / 10, "silver" if total > 500 => total / 20, _ => 0 }
    }

    fn purchase(amount) {
        this.purchases.shift();
        this.purchases.push(amount);
        let total = 0;
        for each in this.purchases { total += each - discount(each, this.tier); }
        let large = this.purchases.filter(|each| each > 600).len();
        this.tier = if large > 7 { "gold" } else if large > 4 { "silver" } else { "plain" };
        this.receipt = `${this.name.to_upper()} has spent ${total} (${this.tier})`;
        let check = total;
        while check > 9 { check = check / 10 + check % 10; }
        total * 10 + check + this.receipt.len()
    }
"#;

struct Shop {
    engine: Engine,
    rules: AST,
    customers: Vec<Dynamic>,
}

fn amount(random: &mut Random) -> i64 {
    random.below(1000) as i64
}

fn customer(random: &mut Random) -> Dynamic {
    let purchases: Array = (0..16).map(|_| amount(random).into()).collect();
    let mut record = Map::new();
    record.insert("name".into(), random.words(2).into());
    record.insert("tier".into(), "plain".into());
    record.insert("purchases".into(), purchases.into());
    record.into()
}

impl Program for Shop {
    fn new(size: usize, random: &mut Random) -> Self {
        let mut engine = Engine::new();
        engine.set_max_expr_depths(64, 64);
        Self {
            rules: engine.compile(RULES).expect("the rules compile"),
            engine,
            customers: (0..size).map(|_| customer(random)).collect(),
        }
    }

    fn round(&mut self, random: &mut Random, sum: &mut Checksum) {
        let options = CallFnOptions::new().bind_this_ptr(random.pick(&mut self.customers));
        let result: i64 = self
            .engine
            .call_fn_with_options(
                options,
                &mut Scope::new(),
                &self.rules,
                "purchase",
                (amount(random),),
            )
            .expect("the rules run");
        sum.add(result as u64);
    }
}

support::export!(Shop, rhai_setup, rhai);

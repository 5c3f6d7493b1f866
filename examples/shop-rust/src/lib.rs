//! A shop with four planted bugs, for `tally explore` and `tally fuzz` to find. docs/finding-bugs.md finds them.
//! Installed with `(opt true)` it has none, so each remedy stands beside its bug.

use ic_cdk::api::{canister_self, msg_caller};
use ic_cdk::call::Call;
use ic_cdk::{init, query, update};
use std::cell::RefCell;
use std::collections::BTreeMap;

const FIRST_CREDIT: u32 = 100;
const FIRST_STOCK: u32 = 50;
const VOUCHER: u64 = 0x5eed_cafe_f00d_2026;

struct Order {
    count: u32,
    is_cancelled: bool,
}

#[derive(Default)]
struct Shop {
    is_mended: bool,
    credit: u32,
    paid: u32,
    is_locked: bool,
    stock: u32,
    shipped: u32,
    orders: BTreeMap<u64, Order>,
    orders_made: u64,
}

thread_local! {
    static SHOP: RefCell<Shop> = RefCell::default();
}

#[init]
fn init(is_mended: Option<bool>) {
    SHOP.set(Shop {
        is_mended: is_mended.unwrap_or(false),
        credit: FIRST_CREDIT,
        stock: FIRST_STOCK,
        ..Shop::default()
    });
}

/// Stands in for a ledger: what matters is that the shop must await it.
#[update]
fn pay(amount: u32) {
    if msg_caller() != canister_self() {
        ic_cdk::trap("only the shop itself may pay");
    }
    SHOP.with_borrow_mut(|shop| shop.paid += amount);
}

async fn try_to_pay(amount: u32) -> bool {
    Call::unbounded_wait(canister_self(), "pay")
        .with_arg(amount)
        .await
        .is_ok()
}

/// Pays out the customer's credit. The lock keeps a second withdrawal out meanwhile.
#[update]
async fn withdraw() -> bool {
    if SHOP.with_borrow_mut(|shop| std::mem::replace(&mut shop.is_locked, true)) {
        return false;
    }
    let is_paid = try_to_pay(SHOP.with_borrow(|shop| shop.credit)).await;
    SHOP.with_borrow_mut(|shop| {
        if is_paid {
            shop.credit = 0;
        }
        // The second bug: a payment that fails leaves the lock taken.
        if is_paid || shop.is_mended {
            shop.is_locked = false;
        }
    });
    is_paid
}

/// Pays out the credit too, after an empty payment has shown that the ledger is there.
#[update]
async fn close_account() -> bool {
    if !try_to_pay(0).await {
        return false;
    }
    // The first bug: it ignores the lock, so it may pay what a withdrawal is paying already.
    if SHOP.with_borrow(|shop| shop.is_mended && shop.is_locked) {
        return false;
    }
    let credit = SHOP.with_borrow_mut(|shop| std::mem::take(&mut shop.credit));
    try_to_pay(credit).await
}

/// What a voucher would be worth for so many loyalty points.
#[query]
fn voucher_value(code: u64, points: u32) -> u32 {
    if code != VOUCHER {
        return 0;
    }
    // The third bug: the product may overflow.
    if SHOP.with_borrow(|shop| shop.is_mended) {
        points.saturating_mul(1_000)
    } else {
        points * 1_000
    }
}

/// Sets items aside, and gives the order's id.
#[update]
fn order(count: u32) -> Option<u64> {
    SHOP.with_borrow_mut(|shop| {
        if count == 0 || count > shop.stock {
            return None;
        }
        shop.stock -= count;
        shop.orders_made += 1;
        let id = shop.orders_made * 7_919_003;
        let is_cancelled = false;
        shop.orders.insert(
            id,
            Order {
                count,
                is_cancelled,
            },
        );
        Some(id)
    })
}

#[update]
fn cancel(id: u64) {
    SHOP.with_borrow_mut(|shop| {
        if let Some(order) = shop.orders.get_mut(&id).filter(|order| !order.is_cancelled) {
            order.is_cancelled = true;
            shop.stock += order.count;
        }
    });
}

#[update]
fn ship(id: u64) {
    SHOP.with_borrow_mut(|shop| {
        // The fourth bug: it ships an order that was cancelled, whose items are back in stock.
        match shop.orders.remove(&id) {
            Some(order) if !(shop.is_mended && order.is_cancelled) => shop.shipped += order.count,
            _ => {}
        }
    });
}

#[query]
fn paid() -> u32 {
    SHOP.with_borrow(|shop| shop.paid)
}

#[query]
fn is_locked() -> bool {
    SHOP.with_borrow(|shop| shop.is_locked)
}

#[query]
fn stock_adds_up() -> bool {
    SHOP.with_borrow(|shop| {
        let open = shop.orders.values().filter(|order| !order.is_cancelled);
        shop.stock + shop.shipped + open.map(|order| order.count).sum::<u32>() == FIRST_STOCK
    })
}

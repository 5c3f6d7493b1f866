// Everyday JavaScript on Azle's QuickJS: objects, maps, closures, sorting, JSON and regular expressions.
import { IDL, update } from "azle";

interface Order {
  id: number;
  customer: string;
  cents: number;
}

let random = 1;

function below(bound: number): number {
  random = (random * 48271) % 2147483647;
  return random % bound;
}

function settleBatch(): number {
  const orders = Array.from({ length: 500 }, (_, id) => ({ id, customer: `customer-${below(60)}`, cents: below(1e5) }));
  const totals = new Map<string, number>();
  for (const { customer, cents } of JSON.parse(JSON.stringify(orders)) as Order[]) {
    totals.set(customer, (totals.get(customer) ?? 0) + cents);
  }
  const report = [...totals]
    .sort((a, b) => a[1] - b[1])
    .map(([customer, cents]) => `${customer.toUpperCase()} owes ${cents}`)
    .join("\n");
  let sum = 0;
  for (const character of report.replace(/CUSTOMER-(\d+)/g, "#$1")) sum = (sum * 31 + character.charCodeAt(0)) % 1e9;
  return sum;
}

export default class {
  @update([IDL.Nat32], IDL.Nat64)
  run(rounds: number): bigint {
    let sum = 0n;
    for (let round = 0; round < rounds; round++) sum = BigInt.asUintN(64, sum * 31n + BigInt(settleBatch()));
    return sum;
  }
}

// Everyday JavaScript on Azle's QuickJS: objects, maps, closures, sorting, JSON and regular expressions.
import { IDL, update } from "azle";

interface Order {
  id: number;
  customer: string;
  cents: number;
}

let random = 1;
let batches: Order[][] = [];

function below(bound: number): number {
  random = (random * 48271) % 2147483647;
  return random % bound;
}

function newBatch(): Order[] {
  return Array.from({ length: 200 }, (_, id) => ({ id, customer: `customer-${below(60)}`, cents: below(1e5) }));
}

function settleBatch(): number {
  const number = below(batches.length);
  const totals = new Map<string, number>();
  for (const { customer, cents } of JSON.parse(JSON.stringify(batches[number])) as Order[]) {
    totals.set(customer, (totals.get(customer) ?? 0) + cents);
  }
  batches[number] = newBatch();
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
  orders_setup(size: number): bigint {
    batches = Array.from({ length: size }, newBatch);
    return BigInt(random);
  }

  @update([IDL.Nat32], IDL.Nat64)
  orders(rounds: number): bigint {
    let sum = 0n;
    for (let round = 0; round < rounds; round++) sum = BigInt.asUintN(64, sum * 31n + BigInt(settleBatch()));
    return sum;
  }
}

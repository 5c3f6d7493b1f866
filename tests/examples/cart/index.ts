// A function of each kind that a profile must name.
import { call, canisterSelf, IDL, query, update } from "azle";

interface Priced {
  price: number;
}

function burn(rounds: number): number {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) % 1_000_003;
  return sum;
}

function fibonacci(n: number): number {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function* countdown(from: number): Generator<number> {
  while (from > 0) yield from--;
}

const refuse = (why: string): never => {
  throw new Error(why);
};

class Cart {
  items: Priced[] = [];
  constructor(count: number) {
    for (const price of countdown(count)) this.items.push({ price });
  }
  get size(): number {
    return this.#count();
  }
  #count(): number {
    return this.items.length;
  }
  total(): number {
    return this.items.map((item) => item.price).reduce(add, 0);
  }
}

function add(a: number, b: number): number {
  return a + b;
}

export default class {
  @query([], IDL.Nat32)
  ping(): number {
    return 1;
  }

  @update([], IDL.Nat32)
  async mixed(): Promise<number> {
    const cart = new Cart(7);
    try {
      refuse("caught");
    } catch {}
    await call(canisterSelf(), "ping");
    return burn(20_000) + fibonacci(10) + cart.total() + cart.size;
  }

  @query([IDL.Nat32], IDL.Nat32)
  burn(rounds: number): number {
    return burn(rounds);
  }

  @update([])
  fail(): void {
    burn(5000);
    refuse("uncaught");
  }

  @query([], IDL.Nat32)
  evaluated(): number {
    return new Function("return 7")();
  }
}

"""A model of the token canisters. It makes up their traffic, and knows the reply that each message must get."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

from .candid import BLOB, Primitive, Type, encode, opt, record, value_bytes, variant, vec

NAT = Primitive.NAT
ACCOUNT = record(owner=Primitive.PRINCIPAL, subaccount=opt(BLOB))
GRANTS = vec(record(to=ACCOUNT, amount=NAT))
TRANSFER = record(from_subaccount=opt(BLOB), to=ACCOUNT, amount=NAT, fee=opt(NAT), memo=opt(BLOB))
RESULT = variant(Ok=NAT, Err=variant(BadFee=record(expected_fee=NAT), InsufficientFunds=record(balance=NAT)))
BLOCK = opt(record(**{"from": ACCOUNT}, to=ACCOUNT, amount=NAT, memo=opt(BLOB), timestamp=Primitive.NAT64))
CHANGE = record(before=NAT, after=NAT)

FEE = 10_000
# The time at which a subnet's clock starts, and stays.
TIME = 1_620_328_630_000_000_000
GRANTS_IN_A_MESSAGE = 250
AUDITED_BLOCKS = 100
ANONYMOUS = b"\4"
LEDGER_ID, MIRROR_ID = (number.to_bytes(8) + b"\1\1" for number in (1, 2))


@dataclass(frozen=True)
class Message:
    kind: str
    canister: bytes
    sender: bytes
    method: str
    argument: bytes
    reply: bytes
    """Only the value, without its type."""

    def line(self) -> str:
        return f"{self.kind} {self.canister.hex()} {self.sender.hex()} {self.method} {self.argument.hex()}\n"


@dataclass(frozen=True)
class Account:
    owner: bytes
    subaccount: bytes | None


class Model:
    """The ledger, and a second canister of the same code that mirrors its balances."""

    def __init__(self) -> None:
        self.random = Random(0)
        self.accounts: list[Account] = []
        self.balances: dict[bytes, dict[Account, int]] = {LEDGER_ID: {}, MIRROR_ID: {}}
        self.blocks: list[dict[str, Any]] = []

    def _one_in(self, count: int) -> bool:
        return self.random.randrange(count) == 0

    def _new_account(self) -> Account:
        # A user's principal is a hash, and then the byte 2.
        return Account(self.random.randbytes(28) + b"\2", self.random.randbytes(32) if self._one_in(4) else None)

    def _any_account(self) -> Account:
        return self._new_account() if self._one_in(20) else self.random.choice(self.accounts)

    def _query(self, method: str, argument: tuple[Type, object], reply: tuple[Type, object]) -> Message:
        return Message("query", LEDGER_ID, ANONYMOUS, method, encode(argument), value_bytes(*reply))

    def _mint(self, canister: bytes) -> Iterator[Message]:
        balances = self.balances[canister]
        for start in range(0, len(self.accounts), GRANTS_IN_A_MESSAGE):
            accounts = self.accounts[start : start + GRANTS_IN_A_MESSAGE]
            amounts = {account: self.random.randrange(10 ** self.random.randint(6, 12)) for account in accounts}
            balances |= amounts
            grants = [{"to": vars(account), "amount": amount} for account, amount in amounts.items()]
            yield Message(
                "update", canister, ANONYMOUS, "mint", encode((GRANTS, grants)), value_bytes(NAT, len(balances))
            )

    def set_up(self, size: int, with_mirror: bool) -> Iterator[Message]:
        """Opens the accounts, and uses some of them."""
        self.accounts = [self._new_account() for _ in range(size)]
        yield from self._mint(LEDGER_ID)
        if with_mirror:
            yield from self._mint(MIRROR_ID)
        for _ in range(max(10, size // 100)):
            yield self.transfer()

    def audit(self) -> Iterator[Message]:
        """Reads blocks back, with the balances that they changed, since a transfer's reply shows neither."""
        for index in self.random.sample(range(len(self.blocks)), min(AUDITED_BLOCKS, len(self.blocks))):
            block = self.blocks[index]
            yield self._query("block_at", (Primitive.NAT64, index), (BLOCK, block))
            yield self._balance_of(Account(**block["from"]))
            yield self._balance_of(Account(**block["to"]))

    def transfer(self) -> Message:
        """A few transfers go to a new account, and a few are refused."""
        balances = self.balances[LEDGER_ID]
        payer, payee = self.random.choice(self.accounts), self._any_account()
        balance = balances[payer]
        amount = balance if self._one_in(50) else self.random.randint(0, balance // 4)
        fee = FEE - 1 if self._one_in(100) else self.random.choice([FEE, None])
        memo = self.random.randbytes(self.random.randint(1, 32)) if self._one_in(2) else None
        transfer = {"from_subaccount": payer.subaccount, "to": vars(payee), "amount": amount, "fee": fee, "memo": memo}

        result: object = {"Ok": len(self.blocks)}
        if fee not in (FEE, None):
            result = {"Err": {"BadFee": {"expected_fee": FEE}}}
        elif balance < amount + FEE:
            result = {"Err": {"InsufficientFunds": {"balance": balance}}}
        else:
            balances[payer] -= amount + FEE
            balances[payee] = balances.get(payee, 0) + amount
            self.blocks.append(transfer | {"from": vars(payer), "timestamp": TIME})
        argument = encode((TRANSFER, transfer))
        return Message("update", LEDGER_ID, payer.owner, "transfer", argument, value_bytes(RESULT, result))

    def _balance_of(self, account: Account) -> Message:
        return self._query("balance_of", (ACCOUNT, vars(account)), (NAT, self.balances[LEDGER_ID].get(account, 0)))

    def lookup(self) -> Message:
        return self._balance_of(self._any_account())

    def callback(self) -> Message:
        account, mirrored = self._any_account(), self.balances[MIRROR_ID]
        change = {"before": mirrored.get(account, 0), "after": self.balances[LEDGER_ID].get(account, 0)}
        mirrored[account] = change["after"]
        argument = encode((Primitive.PRINCIPAL, LEDGER_ID), (ACCOUNT, vars(account)))
        return Message("update", MIRROR_ID, account.owner, "refresh", argument, value_bytes(CHANGE, change))


def traffic(stem: str, size: int, rounds: int, batches: int) -> Iterator[list[Message]]:
    """The set-up, then so many batches of `rounds` messages of one kind, and last an audit."""
    model = Model()
    kinds: dict[str, Callable[[], Message]] = {
        "transfer": model.transfer,
        "lookup": model.lookup,
        "callback": model.callback,
    }
    yield list(model.set_up(size, with_mirror=stem == "callback"))
    for _ in range(batches):
        yield [kinds[stem]() for _ in range(rounds)]
    yield list(model.audit())

// The interface of the canister in subject/. A page imports it too, so it needs nothing of Node.js.
export const subjectInterface = ({ IDL }) =>
  IDL.Service({
    get: IDL.Func([], [IDL.Nat64], ["query"]),
    add: IDL.Func([IDL.Nat64], [IDL.Nat64], []),
    add_to: IDL.Func([IDL.Principal, IDL.Nat64], [IDL.Nat64], []),
    add_later: IDL.Func([IDL.Nat64], [], []),
    fail: IDL.Func([], [], []),
    fetch: IDL.Func([IDL.Text], [IDL.Text], []),
    fetch_each_way: IDL.Func([IDL.Text], [IDL.Vec(IDL.Text)], []),
    instructions: IDL.Func([], [IDL.Nat64], []),
    whoami: IDL.Func([], [IDL.Principal], ["query"]),
    certify: IDL.Func([IDL.Vec(IDL.Nat8)], [], []),
    certificate: IDL.Func([], [IDL.Vec(IDL.Nat8)], ["query"]),
  });

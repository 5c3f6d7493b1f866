//! A canister that keeps accounts and checks signatures. Each module is one program of the benchmark.

mod archive;
mod certified;
mod ecdsa;
mod exchange;
mod graph;
mod pairing;
mod registry;

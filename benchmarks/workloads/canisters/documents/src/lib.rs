//! A canister that stores and processes text. Each module is one program of the benchmark.

mod deflate;
mod json;
mod markdown;
mod script;
mod search;

//! Times one call under wasmi with fuel, and prints it as `tally invoke --json` does.

use std::{env, error::Error, fs, time::Instant};
use wasmi::{CompilationMode, Config, Engine, Linker, Module, Store};

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = env::args().collect();
    let [_, path, export, argument] = args.as_slice() else {
        return Err("usage: wasmi-peer MODULE EXPORT NUMBER".into());
    };

    let mut config = Config::default();
    // Eager, so that the timed call translates nothing.
    config
        .consume_fuel(true)
        .compilation_mode(CompilationMode::Eager);
    let engine = Engine::new(&config);
    let module = Module::new(&engine, fs::read(path)?)?;
    let mut store = Store::new(&engine, ());
    store.set_fuel(u64::MAX)?;
    let instance = Linker::new(&engine).instantiate_and_start(&mut store, &module)?;
    let function = instance.get_typed_func::<i32, i64>(&store, export)?;

    let start = Instant::now();
    let result = function.call(&mut store, argument.parse()?)?;
    let run_s = start.elapsed().as_secs_f64();
    println!(r#"{{"results": ["{result}"], "run_s": {run_s}}}"#);
    Ok(())
}

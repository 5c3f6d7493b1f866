//! Runs modules under wasmi with fuel. benchmarks/driver/engines.py describes the requests and the answers.

use cpu_time::ProcessTime;
use std::{error::Error, fs, io};
use wasmi::{CompilationMode, Config, Engine, Instance, Linker, Module, Store};

fn load(path: &str) -> Result<(Store<()>, Instance), Box<dyn Error>> {
    let mut config = Config::default();
    // Eager, so that a timed call translates nothing.
    config
        .consume_fuel(true)
        .compilation_mode(CompilationMode::Eager);
    let engine = Engine::new(&config);
    let module = Module::new(&engine, fs::read(path)?)?;
    let mut store = Store::new(&engine, ());
    store.set_fuel(u64::MAX)?;
    let instance = Linker::new(&engine).instantiate_and_start(&mut store, &module)?;
    Ok((store, instance))
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut loaded = None;
    for line in io::stdin().lines() {
        let line = line?;
        let (word, rest) = line.split_once(' ').ok_or("a request has two parts")?;
        if word == "load" {
            let start = ProcessTime::now();
            loaded = Some(load(rest)?);
            println!("{}", start.elapsed().as_secs_f64());
            continue;
        }
        let (store, instance) = loaded.as_mut().ok_or("no module is loaded")?;
        let function = instance.get_typed_func::<u32, u64>(&*store, word)?;
        let start = ProcessTime::now();
        let reply = function.call(store, rest.parse()?)?;
        println!("{} {reply}", start.elapsed().as_secs_f64());
    }
    Ok(())
}

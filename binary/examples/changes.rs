//! Prints the functions that differ between two builds: `cargo run -p flint-binary --example changes OLD NEW`.

use std::error::Error;

use flint_binary::{Build, Changes};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, old, new] = &std::env::args_os().collect::<Vec<_>>()[..] else {
        return Err("usage: changes OLD NEW".into());
    };
    let (old, new) = (Build::read(&std::fs::read(old)?)?, Build::read(&std::fs::read(new)?)?);
    match old.changes(&new) {
        Changes::Everything(reason) => println!("everything: {reason}"),
        Changes::Functions(changed) => {
            println!("{} of {} functions", changed.len(), old.functions().len());
            for index in changed {
                println!("{}", old.functions()[index as usize].name);
            }
        }
    }
    Ok(())
}

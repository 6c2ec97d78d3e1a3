//! The worker's side: takes jobs until the parent goes away.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::journal::Journal;
use crate::model::config::Config;
use crate::run::pool::{Job, Request};
use crate::sys;
use crate::sys::child::Mailbox;
use crate::worker::execute::Executor;

/// The `main` of a worker. Standard input is the channel to the parent, and standard output is the journal.
pub fn serve() -> Result<u8> {
    let channel = sys::parent_channel()?;
    let journal = Arc::new(Journal::new(sys::stdout_file()?));
    sys::adopt_orphans();

    // A panic is a bug in the tool, so it must fail the test even under `not` or `ignore`.
    let (print_panic, witness) = (std::panic::take_hook(), Arc::clone(&journal));
    std::panic::set_hook(Box::new(move |panic| {
        print_panic(panic);
        witness.abandon("a built-in tool panicked".into());
    }));

    let mailbox = Mailbox::new(channel.try_clone()?);
    std::thread::Builder::new().name("test".into()).stack_size(flint_compiler::STACK_SIZE + (1 << 20)).spawn(
        move || {
            if let Err(error) = take_jobs(mailbox, &journal) {
                journal.abandon(format!("{error:#}"));
            }
        },
    )?;
    // If the parent is killed outright, no one else is left to end a test that hangs.
    sys::wait_for_hangup(&channel)?;
    sys::end_own_tree()
}

fn take_jobs(mut mailbox: Mailbox, journal: &Journal) -> Result<()> {
    let mut configs = HashMap::new();
    let mut executor = Executor::new(journal);
    while let Ok(message) = mailbox.receive(|| false) {
        let (number, config, job): Request<Config, Job> = postcard::from_bytes(message)?;
        configs.extend(config.map(|config| (number, config)));
        let outcome = executor.run(&job, configs.get(&number).context("the job's config was never sent")?);
        sys::reap_orphans();
        if mailbox.send(&postcard::to_stdvec(&outcome)?).is_err() {
            break;
        }
    }
    Ok(())
}

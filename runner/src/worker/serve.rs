//! The worker's side: takes jobs until the parent goes away.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::journal::Journal;
use super::observation::Recorder;
use super::{execute, googletest};
use crate::model::config::{Config, Inheritance};
use crate::model::job::{Job, Task};
use crate::model::protocol::{Abandoned, Reply, Request};
use crate::model::tool::COMPILER_STACK;
use crate::sys::mailbox::Mailbox;
use crate::sys::observe::functions;
use crate::sys::{self, resources};

/// The `main` of a worker. Standard input is the channel to the parent, and standard output is the journal.
pub fn serve() -> Result<u8> {
    let channel = sys::parent_channel()?;
    let journal = Arc::new(Journal::new(sys::stdout_file()?));
    sys::adopt_orphans();
    // It is safe to ask for only while we have one thread.
    resources::umask();

    // A panic is a bug in the tool, so it must fail the test even under `not` or `ignore`.
    let (print_panic, witness) = (std::panic::take_hook(), Arc::clone(&journal));
    std::panic::set_hook(Box::new(move |panic| {
        print_panic(panic);
        witness.end(Abandoned::Panic);
    }));

    let mailbox = Mailbox::new(channel.try_clone()?);
    std::thread::Builder::new().name("test".into()).stack_size(COMPILER_STACK + (1 << 20)).spawn(move || {
        if let Err(error) = take_jobs(mailbox, &journal) {
            journal.abandon(format!("{error:#}"));
        }
    })?;
    // If the parent is killed outright, no one else is left to end a test that hangs.
    sys::wait_for_hangup(&channel)?;
    sys::end_own_tree()
}

fn take_jobs(mut mailbox: Mailbox, journal: &Journal) -> Result<()> {
    let (mut configs, mut recorder) = (HashMap::new(), None);
    while let Ok(message) = mailbox.receive(|| false) {
        let (number, new_config, job): Request<Config, Job> = postcard::from_bytes(message)?;
        if let Some(config) = new_config {
            // The parent gives one worker only configs that agree on this.
            if configs.is_empty() {
                inherit(&config.inheritance)?;
            }
            configs.insert(number, config);
        }
        let config = configs.get(&number).context("the job's config was never sent")?;
        let work = || match &job.task {
            Task::Script => vec![execute::run(&job, config, journal)],
            Task::GoogleTest { prefix, cases } => googletest::run(&job, prefix, cases, config),
            Task::Python(_) | Task::PythonUpdate { .. } => unreachable!("the config's own process runs these"),
        };
        let reply = if job.options.observe {
            let (outcomes, observation) = recorder.get_or_insert_with(Recorder::new).record(&job, work);
            Reply { outcomes, observation: Some(observation) }
        } else {
            Reply { outcomes: work(), observation: None }
        };
        // A tracer would lose the news of its own children.
        if !functions::is_tracing() {
            sys::reap_orphans();
        }
        if mailbox.send(&postcard::to_stdvec(&reply)?).is_err() {
            break;
        }
    }
    Ok(())
}

fn inherit(inheritance: &Inheritance) -> Result<()> {
    for limit in &inheritance.limits {
        limit.apply().with_context(|| format!("cannot set the config's limit on {:?}", limit.resource))?;
    }
    if let Some(mask) = inheritance.umask {
        resources::set_umask(mask);
    }
    Ok(())
}

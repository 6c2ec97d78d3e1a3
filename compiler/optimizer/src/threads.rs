//! Runs function passes on many functions at once, each thread on a [`Fork`] of the module.

use std::cmp::Reverse;
use std::sync::Mutex;

use flint_ir::{Branch, Fork};

use crate::analysis::cache::Analyses;
use crate::pipeline::Step;
use crate::prelude::*;

/// The fewest visits of a pass to an instruction that repay a thread.
const SMALLEST_SHARE: usize = 20_000;
/// Passes recurse on types and constants as deeply as the reader does.
const STACK_SIZE: usize = 64 << 20;

/// How many threads this much work could keep busy. It depends on the module alone.
pub(crate) fn useful_threads(module: &Module, steps: &[Step], functions: &[GlobalId]) -> usize {
    let size: usize = functions.iter().filter_map(|&id| module.globals[id].body()).map(Body::inst_count).sum();
    (size * steps.len() / SMALLEST_SHARE.max(2 * Fork::cost(module))).min(functions.len())
}

/// Takes each function through all the steps. The result is the same for any number of threads.
pub(crate) fn run(module: &mut Module, session: &mut Session, steps: &[Step], functions: &[GlobalId], threads: usize) {
    let mut queue = Vec::new();
    for (place, &id) in functions.iter().enumerate() {
        queue.push((place, id, std::mem::take(module.globals[id].body_mut().expect("the function is defined"))));
    }
    // The largest go first, so that no thread is left alone with one at the end.
    queue.sort_by_key(|job| Reverse(job.2.inst_count()));
    let queue = Mutex::new(queue.into_iter());

    let work = || {
        let mut fork = Fork::new(module);
        let mut done: Vec<(usize, Branch, Session)> = Vec::new();
        loop {
            let Some((place, id, body)) = queue.lock().expect("nothing panics with the lock").next() else { break };
            let mut own = session.fork();
            let branch = fork.edit(id, body, |module| {
                let analyses = Analyses::default();
                for step in steps {
                    if !step.is_skipped_on(module, id) && own.refusal.is_none() {
                        step.run_on_function(module, &mut own, id, &analyses);
                    }
                }
                module.globals[id].body_mut().expect("the function is defined").compact();
            });
            done.push((place, branch, own));
        }
        done
    };
    let mut done = std::thread::scope(|scope| {
        // If the system refuses a thread, the others do its share.
        let spawn = |_| std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut done = work();
        for thread in others {
            done.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });

    done.sort_by_key(|result| result.0);
    for (_, branch, own) in done {
        module.adopt(branch);
        session.join(own);
    }
}

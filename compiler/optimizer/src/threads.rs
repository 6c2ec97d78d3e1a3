//! Runs function passes on many functions at once, each thread on a [`Fork`] of the module.

use std::cmp::Reverse;
use std::sync::Mutex;

use flint_ir::{Branch, Fork};

use crate::analysis::cache::Analyses;
use crate::pipeline::Step;
use crate::prelude::*;

/// The fewest visits of a pass to an instruction that repay a thread.
const SMALLEST_SHARE: usize = 8_000;

/// How many threads this much work could keep busy. It depends on the module alone.
pub(crate) fn useful_threads(module: &Module, steps: &[Step], functions: &[GlobalId]) -> usize {
    let size: usize = functions.iter().filter_map(|&id| module.globals[id].body()).map(Body::inst_count).sum();
    (size * steps.len() / SMALLEST_SHARE.max(Fork::cost(module) / 2)).min(functions.len())
}

/// Takes each function through all the steps. The result is the same for any number of threads.
pub(crate) fn run(module: &mut Module, session: &mut Session, steps: &[Step], functions: &[GlobalId], threads: usize) {
    let mut queue = Vec::new();
    for (place, &id) in functions.iter().enumerate() {
        let body = std::mem::take(module.globals[id].body_mut().expect("the function is defined"));
        queue.push((place, id, body, session.settled.remove(&id)));
    }
    // The largest go first, so that no thread is left alone with one at the end.
    queue.sort_by_key(|job| Reverse(job.2.inst_count()));
    let queue = Mutex::new(queue.into_iter());

    let work = || {
        let mut fork = Fork::new(module);
        let mut done: Vec<(usize, Branch, Session, Option<Vec<bool>>)> = Vec::new();
        loop {
            let job = queue.lock().expect("nothing panics with the lock").next();
            let Some((place, id, body, settled)) = job else { break };
            let (mut own, analyses, mut marks) = (session.fork(), Analyses::resuming(settled), None);
            own.narrow_to(module, &body);
            let branch = fork.edit(id, body, |module| {
                for step in steps {
                    if !step.is_skipped_on(module, id) && own.refusal.is_none() {
                        step.run_on_function(module, &mut own, id, &analyses);
                    }
                }
                let body = module.globals[id].body_mut().expect("the function is defined");
                marks = analyses.settled_marks(body);
                body.compact();
            });
            done.push((place, branch, own, marks));
        }
        done
    };
    let (mut done, others) = flint_ir::side_by_side(work, 1..threads, |_| work());
    done.extend(others.into_iter().flatten());

    done.sort_by_key(|result| result.0);
    for (place, branch, own, marks) in done {
        module.adopt(branch);
        session.join(own);
        session.keep_settled(module, functions[place], marks);
    }
}

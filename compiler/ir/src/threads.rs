//! Shares work out among threads that last only as long as it does.

use std::sync::{Mutex, mpsc};

/// Every tool recurses on types and constants as deeply as the reader lets them nest.
const STACK_SIZE: usize = 64 << 20;

/// Does `own` on this thread, and meanwhile `work` for each job on a thread of its own. The results are in order.
///
/// If the system refuses a thread, this one does that job afterwards.
pub fn side_by_side<A, J: Send, B: Send>(
    own: impl FnOnce() -> A,
    jobs: impl IntoIterator<Item = J>,
    work: impl Fn(J) -> B + Sync,
) -> (A, Vec<B>) {
    let jobs = Vec::from_iter(jobs.into_iter().map(|job| Mutex::new(Some(job))));
    if jobs.is_empty() {
        return (own(), Vec::new());
    }
    let run = |job: &Mutex<Option<J>>| {
        let job = job.lock().expect("nothing panics with the lock").take();
        work(job.expect("each job is done once"))
    };
    std::thread::scope(|scope| {
        let (starting, all_started) = mpsc::channel::<()>();
        let mut threads = Vec::new();
        for job in &jobs {
            let (starting, run) = (starting.clone(), &run);
            let begin = move || {
                drop(starting);
                run(job)
            };
            threads.push(std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, begin));
        }
        // Linux often queues a new thread behind its parent for milliseconds, though another core is idle. So the parent
        // sleeps until all have started, since a thread that wakes is given an idle core at once.
        drop(starting);
        let _ = all_started.recv();
        let first = own();
        let results = jobs.iter().zip(threads).map(|(job, thread)| match thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => run(job),
        });
        (first, results.collect())
    })
}

#[test]
fn results_come_in_the_order_of_the_jobs() {
    let (own, others) = side_by_side(|| std::thread::current().id(), 1..=4, |job| (job, std::thread::current().id()));
    assert_eq!(own, std::thread::current().id());
    assert_eq!(Vec::from_iter(others.iter().map(|other| other.0)), [1, 2, 3, 4]);
    assert!(others.iter().all(|other| other.1 != own));
}

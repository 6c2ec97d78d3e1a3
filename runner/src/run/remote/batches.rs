//! Cuts a run into actions.
//!
//! A stretch of tests, in the order of their names, is cut at the name with the least hash until it is short enough. So
//! neighbours, which share their tools and inputs, stay together, and a new or slower test moves few cuts but its own.

use std::ops::Range;
use std::time::Duration;

use crate::sys::text;

/// With less, an action's own cost would count. With more, the last ones would end the run alone.
const SHORTEST: Duration = Duration::from_secs(2);
const LONGEST: Duration = Duration::from_secs(16);
/// Keeps an action's messages small, however quick its tests are.
const MOST_JOBS: usize = 1000;

/// How long an action should take, for `seats` to share work that takes `total`. It changes only when that doubles.
pub fn usual_length(total: Duration, seats: usize) -> Duration {
    let share = total.as_secs() / (2 * seats as u64);
    Duration::from_secs(1 << share.max(1).ilog2()).clamp(SHORTEST, LONGEST)
}

/// The stretches of `jobs`, which are names with their times, that each take at most `length` or have one job.
pub fn cut(jobs: &[(&str, Duration)], length: Duration) -> Vec<Range<usize>> {
    // The last letters of a name reach only the low bits of this hash, and multiplying spreads them.
    let rank = |name: &str| text::stable_hash(name.bytes()).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let ranks = Vec::from_iter(jobs.iter().map(|(name, _)| rank(name)));
    let (mut stretches, mut uncut) = (Vec::new(), Vec::new());
    if !jobs.is_empty() {
        uncut.push(0..jobs.len());
    }
    while let Some(stretch) = uncut.pop() {
        let time: Duration = jobs[stretch.clone()].iter().map(|(_, time)| *time).sum();
        if stretch.len() == 1 || time < length && stretch.len() <= MOST_JOBS {
            stretches.push(stretch);
            continue;
        }
        let margin = (stretch.len() / 4).max(1);
        let middle = stretch.start + margin..=stretch.end - margin;
        let place = middle.min_by_key(|index| ranks[*index]).expect("two jobs have a place between them");
        uncut.extend([place..stretch.end, stretch.start..place]);
    }
    stretches
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    const LENGTH: Duration = Duration::from_secs(4);

    fn actions<'a>(jobs: &[(&'a str, Duration)]) -> Vec<Vec<&'a str>> {
        let names = |stretch: Range<usize>| jobs[stretch].iter().map(|(name, _)| *name).collect();
        cut(jobs, LENGTH).into_iter().map(names).collect()
    }

    #[test]
    fn actions_have_every_job_once_and_few_change_with_one_job() {
        let mut random = fastrand::Rng::with_seed(1);
        let names = Vec::from_iter((0..5000).map(|number| format!("s :: t{number:04}.ll")));
        let mut jobs = Vec::from_iter(names.iter().map(|name| (&**name, Duration::from_millis(random.u64(..200)))));
        jobs[77].1 = 2 * LENGTH;
        let before = actions(&jobs);
        assert_eq!(before.concat(), names);
        assert!(before.contains(&vec![jobs[77].0]));
        for stretch in cut(&jobs, LENGTH).into_iter().filter(|stretch| stretch.len() > 1) {
            assert!(jobs[stretch].iter().map(|(_, time)| *time).sum::<Duration>() < LENGTH);
        }
        assert!(before.len() < 250, "{} actions for 125 of work", before.len());

        let (before, mut changed): (HashSet<_>, _) = (before.into_iter().collect(), 0);
        for _ in 0..20 {
            let mut fewer = jobs.clone();
            fewer.remove(random.usize(..jobs.len()));
            changed += actions(&fewer).iter().filter(|action| !before.contains(*action)).count();
        }
        assert!(changed <= 60, "{changed} actions changed with 20 jobs");
    }

    #[test]
    fn the_length_follows_the_size_of_the_run() {
        let length = |seconds| usual_length(Duration::from_secs(seconds), 10).as_secs();
        assert_eq!([0, 90, 150, 160, 100_000].map(length), [2, 4, 4, 8, 16]);
    }
}

//! The kinds of test, and how each kind becomes jobs. Nothing else asks which kind a test is.

use std::collections::HashMap;
use std::sync::Arc;

use super::job::Task;
use super::test::Test;

/// A batch of GoogleTests is at most this large, so that a long one does not end the run alone.
const LARGEST_BATCH: usize = 512;
/// The names in a batch are one argument, and Linux takes none over 128 KiB.
const NAME_BYTES: usize = 100_000;
/// Each worker gets about this many batches of a program, which evens out their times.
const BATCHES_PER_WORKER: usize = 2;

/// How a test is run.
#[derive(Clone, Debug)]
pub enum Format {
    /// RUN lines.
    Script,
    /// One test in a GoogleTest program.
    GoogleTest {
        program: Arc<UnitProgram>,
        /// As the program knows it: `Suite.Test`.
        case: Box<str>,
    },
    /// Whatever a Python config's own format does.
    Python,
}

/// What the tests of one GoogleTest program share.
#[derive(Debug)]
pub struct UnitProgram {
    /// The words that come before the program, such as an interpreter.
    pub prefix: Vec<String>,
    /// Whether its tests may run in several processes at once.
    pub may_split: bool,
}

impl Format {
    /// Whether the test is a file with directives.
    pub fn has_script(&self) -> bool {
        matches!(self, Format::Script)
    }
}

/// Groups `tests` into the batches that one job each will run, in the order of their first tests.
pub fn batches<'t>(tests: impl IntoIterator<Item = &'t Test> + Clone, workers: usize) -> Vec<Vec<&'t Test>> {
    let program_of = |test: &Test| match &test.format {
        Format::GoogleTest { program, .. } => Some((Arc::as_ptr(program), program.may_split)),
        Format::Script | Format::Python => None,
    };
    let mut totals: HashMap<_, usize> = HashMap::new();
    for program in tests.clone().into_iter().filter_map(program_of) {
        *totals.entry(program).or_default() += 1;
    }
    let mut batches: Vec<Vec<&Test>> = Vec::new();
    // By program: the batch that has room, and the bytes of its names.
    let mut open = HashMap::new();
    for test in tests {
        let Some(program) = program_of(test) else {
            batches.push(vec![test]);
            continue;
        };
        let (index, bytes) = open.entry(program).or_insert_with(|| {
            batches.push(Vec::new());
            (batches.len() - 1, 0)
        });
        batches[*index].push(test);
        *bytes += test.name.len();
        let size = totals[&program].div_ceil(workers.max(1) * BATCHES_PER_WORKER).min(LARGEST_BATCH);
        let (_, may_split) = program;
        if may_split && batches[*index].len() >= size || *bytes > NAME_BYTES {
            open.remove(&program);
        }
    }
    batches
}

/// What a job must do to run one of the [`batches`], or a part of one.
pub fn task(batch: &[&Test]) -> Task {
    match &batch[0].format {
        Format::Script => Task::Script,
        Format::Python => Task::Python(batch[0].python_number.expect("Python found the test")),
        Format::GoogleTest { program, .. } => {
            let case = |test: &&Test| match &test.format {
                Format::GoogleTest { case, .. } => case.to_string(),
                Format::Script | Format::Python => unreachable!("a batch has one format"),
            };
            Task::GoogleTest { prefix: program.prefix.clone(), cases: batch.iter().map(case).collect() }
        }
    }
}

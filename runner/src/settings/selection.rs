//! The flags that say which tests run.

use std::num::NonZeroUsize;

use clap::{Args, ValueEnum};

use super::Filter;

/// The order in which tests start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Order {
    /// By name
    Lexical,
    /// Shuffled
    Random,
    /// Those that failed last time, then the slowest
    Smart,
}

// Which tests run.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Selection")]
pub struct Selection {
    /// Run only tests whose name matches
    #[arg(long, value_name = "REGEX", env = "LIT_FILTER", value_parser = Filter::new)]
    pub filter: Option<Filter>,
    /// Leave out tests whose name matches
    #[arg(long, value_name = "REGEX", env = "LIT_FILTER_OUT", value_parser = Filter::new)]
    pub filter_out: Option<Filter>,
    /// Run only tests that failed when they last ran
    #[arg(long)]
    pub filter_failed: bool,
    /// The order in which tests start
    #[arg(long, default_value = "smart")]
    order: Order,
    /// The same as --order=random
    #[arg(long)]
    shuffle: bool,
    /// The same as --order=smart
    #[arg(short, long)]
    incremental: bool,
    /// Run at most this many tests
    #[arg(long, value_name = "N")]
    pub max_tests: Option<NonZeroUsize>,
    /// Split the tests, by name alone, into this many shards
    #[arg(long, value_name = "M", env = "LIT_NUM_SHARDS")]
    pub num_shards: Option<NonZeroUsize>,
    /// Run this shard, counted from 1
    #[arg(long, value_name = "N", env = "LIT_RUN_SHARD")]
    pub run_shard: Option<NonZeroUsize>,
    /// Succeed even if no test is selected
    #[arg(long)]
    pub allow_empty_runs: bool,
}

impl Selection {
    /// The order that the flags ask for.
    pub fn order(&self) -> Order {
        match self {
            Selection { shuffle: true, .. } => Order::Random,
            Selection { incremental: true, .. } => Order::Smart,
            _ => self.order,
        }
    }
}

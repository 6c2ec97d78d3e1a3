//! Reads the bodies of a large module on several threads.
//!
//! A first pass reads all else, and notes where each body lies. This thread then reads the first bodies into the module,
//! while others read the rest into forks of it. That is only a short cut. If anything is amiss or unusual, the work is
//! thrown away and the file is read in order, so that every result and every message is that of one thread.

use flint_ir::{Body, Branch, Fork, GlobalId, Module};
use memchr::memmem;

use super::Parser;
use super::function::Parameter;
use crate::error::{Result, ensure};
use crate::lexer::Token;

/// Fewer bytes of bodies than this do not repay a thread.
const SMALLEST_SHARE: usize = 100_000;
/// Copying one entry of a module into a fork costs about as much as reading so many bytes.
const BYTES_PER_ENTRY: usize = 16;
/// Each fork is copied by this thread, so more than these gain nothing.
const MOST_THREADS: usize = 4;

/// A body that has been passed over.
#[derive(Clone)]
pub(super) struct Deferred<'a> {
    function: GlobalId,
    parameters: Vec<Parameter<'a>>,
    /// The opening brace.
    brace: Token<'a>,
    /// Where the token after the closing brace starts.
    end: usize,
}

/// Whether a file is worth the attempt. Those two words tie a body to what lies outside it.
pub(crate) fn suits(text: &[u8]) -> bool {
    text.len() >= 2 * SMALLEST_SHARE
        && ["blockaddress", "uselistorder"].iter().all(|word| memmem::find(text, word.as_bytes()).is_none())
}

impl<'a> Parser<'a> {
    /// Passes over the body at hand, whose end is taken to be the first brace that starts a line.
    pub(super) fn defer_body(&mut self, function: GlobalId, parameters: Vec<Parameter<'a>>) -> Result<()> {
        let brace = self.token;
        ensure(self.is(b'{') && self.lexer.skip_past(b"\n}"), brace.at, "the body has no plain end")?;
        self.advance();
        self.deferred.push(Deferred { function, parameters, brace, end: self.at() });
        self.module.globals[function].function_mut().expect("it has a header").body = Some(Box::default());
        Ok(())
    }

    fn read_deferred(&mut self, body: &Deferred<'a>) -> Result<()> {
        (self.token, self.lexer.position) = (body.brace, body.brace.at + 1);
        self.function_body(body.function, body.parameters.clone())?;
        ensure(self.at() == body.end, self.at(), "the body ends elsewhere")
    }

    /// How many names there are of the kinds that a body can be the first to mention.
    fn name_counts(&self) -> [usize; 4] {
        [self.module.globals.count(), self.types.count(), self.metadata.count(), self.ctx().md_kinds().count()]
    }

    pub(super) fn read_deferred_bodies(&mut self) -> Result<()> {
        let bodies = std::mem::take(&mut self.deferred);
        let size: usize = bodies.iter().map(|body| body.end - body.brace.at).sum();
        let share = SMALLEST_SHARE.max(2 * BYTES_PER_ENTRY * Fork::cost(&self.module));
        let shares = split(&bodies, size, (size / share).clamp(1, self.threads.min(MOST_THREADS)));
        let before = self.name_counts();
        let had_own_kinds = before[3] > Module::default().ctx.md_kinds().count();
        let jobs =
            Vec::from_iter(shares[1..].iter().map(|&share| (self.without_module(), Fork::new(&self.module), share)));
        let read_first = || shares[0].iter().try_for_each(|body| self.read_deferred(body));
        let (first, others) =
            flint_ir::side_by_side(read_first, jobs, |(parser, fork, share)| parser.read_on(fork, share));
        first?;
        for (share, (parser, branches)) in shares[1..].iter().zip(others) {
            let count = self.adopt(parser, branches);
            share[count..].iter().try_for_each(|body| self.read_deferred(body))?;
        }
        // Attachments are printed in the order in which their kinds were first met.
        let after = self.name_counts();
        let has_same_order = before[..3] == after[..3] && (before[3] == after[3] || !had_own_kinds);
        ensure(has_same_order && !(self.has_debug_records && self.has_debug_calls), 0, "the order of reading matters")
    }

    /// Reads bodies until one fails or brings a new name, which only the module itself can take.
    fn read_on(mut self, mut fork: Fork, bodies: &[Deferred<'a>]) -> (Parser<'a>, Vec<Branch>) {
        let mut branches = Vec::new();
        for body in bodies {
            let waiting = self.groups.reference_count();
            let branch = fork.try_edit(body.function, Body::default(), |module| {
                std::mem::swap(&mut self.module, module);
                let before = self.name_counts();
                let is_read = self.read_deferred(body).is_ok() && self.name_counts() == before;
                std::mem::swap(&mut self.module, module);
                is_read
            });
            let Some(branch) = branch else {
                self.groups.truncate_references(waiting);
                break;
            };
            branches.push(branch);
        }
        (self, branches)
    }

    /// Takes over what another thread has read, and says how many bodies that is.
    fn adopt(&mut self, other: Parser<'a>, branches: Vec<Branch>) -> usize {
        self.groups.take_references(other.groups);
        self.has_debug_records |= other.has_debug_records;
        self.has_debug_calls |= other.has_debug_calls;
        self.obsolete_debug_info |= other.obsolete_debug_info;
        let count = branches.len();
        for branch in branches {
            self.module.adopt(branch);
        }
        count
    }
}

/// Runs of bodies with about the same number of bytes. There is at least one.
fn split<'b, 'a>(mut bodies: &'b [Deferred<'a>], size: usize, count: usize) -> Vec<&'b [Deferred<'a>]> {
    let mut shares = Vec::new();
    for _ in 1..count {
        let mut taken = 0;
        let is_full = |body: &Deferred<'_>| {
            taken += body.end - body.brace.at;
            taken > size / count
        };
        let (share, rest) = bodies.split_at(bodies.iter().position(is_full).map_or(bodies.len(), |last| last + 1));
        shares.push(share);
        bodies = rest;
    }
    shares.push(bodies);
    shares
}

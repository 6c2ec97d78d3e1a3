//! One pass at one place in a pipeline.

use std::time::Instant;

use crate::analysis::cache::Analyses;
use crate::ir::calls::function_has;
use crate::pass::Work;
use crate::pipeline::Step;
use crate::prelude::*;

impl Step {
    /// Whether it runs even past a bisection's limit.
    pub(crate) fn is_required(&self) -> bool {
        match &self.work {
            Work::Function(pass) => pass.is_report(),
            Work::Module(pass) => pass.is_required(),
            Work::Verify => true,
            Work::Group(_) | Work::Inline(_) => false,
        }
    }

    pub(crate) fn is_skipped_on(&self, module: &Module, function: GlobalId) -> bool {
        !self.is_required() && function_has(module, function, AttrKind::OptNone)
    }

    /// Does the work of this step with its knowledge, and on its clock.
    pub(crate) fn account(&self, session: &mut Session, work: impl FnOnce(&mut Session)) {
        let start = session.times.is_some().then(Instant::now);
        session.knowledge = self.knowledge;
        work(session);
        if let Some((times, start)) = session.times.as_mut().zip(start) {
            *times.entry(self.pass.title).or_default() += start.elapsed();
        }
    }

    pub(crate) fn run_on_function(
        &self,
        module: &mut Module,
        session: &mut Session,
        id: GlobalId,
        analyses: &Analyses,
    ) {
        let Work::Function(pass) = &self.work else { unreachable!("{} is no function pass", self.pass.name) };
        self.account(session, |session| {
            Func::resume(module, session, id, analyses, |f| pass.run(f));
        });
    }
}

//! A preview that shows nothing itself, for commands that have their own say about it.

use std::sync::{Arc, Mutex, PoisonError};

use cairn_engine::{Ending, Event, Interrupt, Reporter, Step};
use cairn_model::{Diagnostic, Severity};
use cairn_stack::{Operation, Request, Stack};

#[derive(Default)]
pub(super) struct Survey {
    /// Those that change something.
    pub steps: Vec<Arc<Step>>,
    /// At least one, unless it succeeded.
    pub errors: Vec<Diagnostic>,
}

pub(super) async fn survey(stack: Stack, request: Request, interrupt: &Interrupt) -> Survey {
    let found = Arc::new(Mutex::new(Survey::default()));
    let shared = found.clone();
    let reporter = Reporter::new(false, move |event| {
        let mut found = shared.lock().unwrap_or_else(PoisonError::into_inner);
        match event {
            Event::Finished(step)
                if step.op.is_change()
                    && step.op.is_logical()
                    && !step.urn.is_default_provider() =>
            {
                found.steps.push(step)
            }
            Event::Diagnostic(problem) if problem.severity == Severity::Error => {
                found.errors.push(problem)
            }
            _ => {}
        }
    });
    let outcome =
        async { Operation::prepare(stack, request)?.preview(&reporter, interrupt).await }.await;
    let mut found = std::mem::take(&mut *found.lock().unwrap_or_else(PoisonError::into_inner));
    match outcome {
        Err(error) => found.errors.push(error.into()),
        Ok(summary) if summary.ending != Ending::Succeeded && found.errors.is_empty() => {
            found.errors.push(
                Diagnostic::error("the preview did not reach its end")
                    .help("see why with `cairn preview`"),
            );
        }
        Ok(_) => {}
    }
    found.steps.sort_by(|a, b| a.urn.cmp(&b.urn));
    found
}

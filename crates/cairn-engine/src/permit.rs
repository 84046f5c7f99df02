//! The limit on provider calls at once.

use std::sync::Mutex;

use cairn_model::{ResourceState, Urn};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;

use crate::failure::{Attempt, Halt};
use crate::run::{Run, lock};

/// Leave to carry out a step that changes an object.
pub(crate) struct StepPermit<'a> {
    permit: Mutex<Option<SemaphorePermit<'a>>>,
    is_kept: bool,
}

impl StepPermit<'_> {
    /// Lets the next step begin once `commit` has queued the result, so that one write can store
    /// both. The journal has them in that order, so no more are ever pending than there are permits.
    pub(crate) async fn pass_on<T>(&self, commit: impl Future<Output = T>) -> T {
        let release = async { drop(lock(&self.permit).take_if(|_| !self.is_kept)) };
        tokio::join!(biased; commit, release).0
    }
}

impl Run {
    /// Leave to call a provider, refused once the run is stopping.
    pub(crate) async fn permit(&self) -> Attempt<SemaphorePermit<'_>> {
        acquire(&self.calls, &self.stop).await
    }

    /// For what a function needs first. A hook may call one while its step holds the last permit.
    pub(crate) async fn errand_permit(&self) -> Attempt<SemaphorePermit<'_>> {
        acquire(&self.errands, &self.stop).await
    }

    pub(crate) async fn permit_for(&self, urn: &Urn) -> Attempt<SemaphorePermit<'_>> {
        acquire(self.permits_for(urn), &self.stop).await
    }

    pub(crate) async fn step_permit(&self, state: &ResourceState) -> Attempt<StepPermit<'_>> {
        Ok(self.for_step(self.permit_for(&state.urn).await?, state))
    }

    /// Leave to create a replacement whose original was just deleted. Another resource's failure
    /// must not leave that gap open, so only the user's interrupt refuses it.
    pub(crate) async fn replacement_permit(
        &self,
        state: &ResourceState,
    ) -> Attempt<StepPermit<'_>> {
        let permit = acquire(self.permits_for(&state.urn), &self.interrupt.finish).await?;
        Ok(self.for_step(permit, state))
    }

    fn permits_for(&self, urn: &Urn) -> &Semaphore {
        if urn.is_default_provider() { &self.errands } else { &self.calls }
    }

    fn for_step<'a>(&self, permit: SemaphorePermit<'a>, state: &ResourceState) -> StepPermit<'a> {
        StepPermit {
            permit: Mutex::new(Some(permit)),
            // A closing hook may yet stop the run, and one at a time means whole steps.
            is_kept: !state.resource_hooks.is_empty() || self.settings.program.parallel <= 1,
        }
    }
}

/// Waits for one of `permits`, unless `stop` is cancelled first.
async fn acquire<'a>(
    permits: &'a Semaphore,
    stop: &CancellationToken,
) -> Attempt<SemaphorePermit<'a>> {
    match stop.run_until_cancelled(permits.acquire()).await {
        Some(Ok(permit)) if !stop.is_cancelled() => Ok(permit),
        _ => Err(Halt::Skipped),
    }
}

//! The operations on a stack: update, refresh and destroy.

use std::sync::Arc;

use cairn_model::{Diagnostic, OperationKind, Snapshot};
use cairn_provider::{Monitor, ProgramError};

use crate::failure::SETTLE_CREATE;
use crate::monitor::RunMonitor;
use crate::run::Run;
use crate::{Ending, Event, Host, Interrupt, Journal, PendingCreates, Reporter, Settings, Summary};

pub struct Deployment {
    pub settings: Settings,
    /// The valid state that the journal extends, with its secrets unsealed.
    pub base: Snapshot,
    pub host: Arc<dyn Host>,
    pub journal: Arc<dyn Journal>,
    pub reporter: Arc<Reporter>,
    pub interrupt: Interrupt,
}

impl Deployment {
    /// Brings the stack to what `program` declares. The program is dropped if the run stops.
    pub async fn update<F: Future<Output = Result<(), ProgramError>>>(
        self,
        program: impl FnOnce(Arc<dyn Monitor>) -> F,
    ) -> Summary {
        self.list_pending();
        let run = Run::new(&self);
        let program = program(Arc::new(RunMonitor(run.clone())));
        match run.stop.run_until_cancelled(program).await {
            Some(Ok(())) => {}
            Some(Err(ProgramError::Failed(diagnostic))) if !run.stop.is_cancelled() => {
                run.abort(*diagnostic);
            }
            Some(Err(_)) => {
                run.summary().ending = Ending::Failed;
                run.stop.cancel();
            }
            None => {}
        }
        run.drain().await;
        run.publish_exports().await;
        if run.is_clean() {
            run.spawn(run.clone().sweep()).await;
        }
        run.finish().await
    }

    /// Deletes every resource.
    pub async fn destroy(self) -> Summary {
        self.list_pending();
        let run = Run::new(&self);
        run.spawn(run.clone().sweep()).await;
        run.finish().await
    }

    /// Brings the state to what the providers see. Another operation may follow on the result.
    pub async fn refresh(&mut self, pending_creates: PendingCreates) -> Summary {
        let run = Run::new(self);
        if let Some(refreshed) =
            run.spawn(run.clone().refresh(self.base.clone(), pending_creates)).await
        {
            self.base = refreshed;
        }
        run.finish().await
    }

    /// Warns of each operation that an earlier run left with an unknown outcome.
    pub fn list_pending(&self) {
        for operation in &self.base.pending {
            let urn = &operation.resource.urn;
            let warning = Diagnostic::warning(format!(
                "an earlier run was interrupted while {} {urn}, so the outcome is not known",
                operation.kind
            ));
            self.reporter.send(Event::Diagnostic(match operation.kind {
                OperationKind::Creating => warning.help(SETTLE_CREATE),
                _ => warning.help("run `cairn refresh` to learn it"),
            }));
        }
    }
}

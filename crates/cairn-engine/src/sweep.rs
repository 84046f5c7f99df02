//! Chooses what to delete once the program has ended well.

use std::sync::Arc;

use cairn_model::Diagnostic;

use crate::Reason;
use crate::ledger::Status;
use crate::run::Run;
use crate::teardown::{Doomed, Remains};

impl Run {
    pub(crate) async fn sweep(self: Arc<Self>) {
        let doomed = self.condemned();
        let protected = doomed.iter().map(|doomed| &doomed.held.state).filter(|state| {
            state.protect && !state.delete && !state.external && !state.pending_replacement
        });
        for state in protected {
            let refusal = Diagnostic::error("it is protected and cannot be deleted")
                .help("declare it with `protect` set to false and run `cairn up` first");
            self.abort(refusal.about(&state.urn));
        }
        // Each failure has been reported.
        self.tear_down(doomed, Remains::Nothing).await.ok();
    }

    fn condemned(&self) -> Vec<Doomed> {
        let ledger = self.ledger();
        let condemn = |entry: usize| {
            let reason = match ledger.entries[entry].status {
                Status::Superseded => Reason::Superseded,
                Status::Undeclared => Reason::Undeclared,
                _ => return None,
            };
            Some(Doomed { held: ledger.held(entry), reason })
        };
        (0..ledger.base_len).filter_map(condemn).collect()
    }
}

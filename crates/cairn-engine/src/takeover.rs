//! A run in which another program than before serves a package. Two programs may read the same
//! state differently, so nothing of the package is replaced until one run has ended well.

use std::collections::HashMap;
use std::sync::Mutex;

use cairn_model::journal::Record;
use cairn_model::{Diagnostic, ResourceState, Snapshot, package_of};

use crate::failure::Attempt;
use crate::ledger::Status;
use crate::plugin_notes::{note_server, noted_servers, plugin_of};
use crate::run::{Run, lock};

/// Both are by package.
pub(crate) struct Takeovers {
    before: HashMap<String, String>,
    /// Only where it differs.
    now: Mutex<HashMap<String, String>>,
}

impl Takeovers {
    pub(crate) fn new(base: &Snapshot) -> Self {
        Self { before: noted_servers(base), now: Mutex::default() }
    }
}

fn describe(server: &str) -> &str {
    if server.is_empty() { "its Pulumi plugin" } else { server }
}

impl Run {
    /// During a takeover this is still the old server, so that a run which fails is taken up again.
    pub(crate) fn server_to_note(&self, provider: &ResourceState) -> Attempt<String> {
        let (package, now) =
            (package_of(&provider.type_token), self.host.server(&plugin_of(provider)?));
        let Some(before) = self.takeovers.before.get(package).filter(|before| **before != now)
        else {
            return Ok(now);
        };
        let message = format!(
            "this is a takeover: `{package}` was served by {}, and now by {}. The run replaces none of its resources",
            describe(before),
            describe(&now)
        );
        if lock(&self.takeovers.now).insert(package.to_owned(), now).is_none() {
            self.tell(Diagnostic::warning(message));
        }
        Ok(before.clone())
    }

    pub(crate) fn refuse_replacing_in_takeover(&self, old: &ResourceState) -> Attempt {
        let Some(provider) = old
            .provider
            .as_ref()
            .filter(|_| old.custom && !old.external && !old.pending_replacement)
        else {
            return Ok(());
        };
        // The program may not have got to this package yet.
        self.server_to_note(&self.providers.slot(provider)?.state)?;
        if !lock(&self.takeovers.now).contains_key(package_of(&old.type_token)) {
            return Ok(());
        }
        let refusal = Diagnostic::error(format!(
            "{} would be replaced, which a takeover does not do",
            old.urn
        ));
        Err(refusal
            .help(
                "run once with the program as it was deployed, or with --exclude for this resource",
            )
            .into())
    }

    pub(crate) async fn complete_takeovers(&self) {
        let now = lock(&self.takeovers.now).clone();
        if now.is_empty() || !self.is_clean() || !self.settings.scope.targets.is_empty() {
            return;
        }
        let record: Record = {
            let ledger = self.ledger();
            let present = (0..ledger.entries.len())
                .filter(|entry| ledger.entries[*entry].status != Status::Gone);
            let renote = |entry| {
                let held = ledger.held(entry);
                let server = now
                    .get(package_of(&held.state.type_token))
                    .filter(|_| held.state.urn.is_provider())?;
                let mut state = (*held.state).clone();
                note_server(&mut state.inputs, server.clone());
                Some(held.set(state))
            };
            present.filter_map(renote).collect()
        };
        // A journal that fails says so itself.
        self.commit(record).await.ok();
    }
}

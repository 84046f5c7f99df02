//! Two entries that stand for one object.

use cairn_model::{Diagnostic, ResourceState, Value, package_of};

use crate::failure::Attempt;
use crate::ledger::Status;
use crate::plugin_notes::INTERNAL;
use crate::run::Run;

impl Run {
    /// Some providers give many objects one ID, or an ID that is only the object's value.
    pub(crate) fn has_telling_id(&self, state: &ResourceState) -> bool {
        let package = package_of(&state.type_token);
        !(["none", "missing ID"].contains(&state.id.as_str())
            || self.settings.shared_id_types.contains(&state.type_token)
            || ["random", "tls", "time"].contains(&package)
            || (package == "kubernetes" && state.type_token.ends_with("Patch")))
    }

    /// Stops a delete that would also destroy the object of an entry that stays.
    pub(crate) fn refuse_shared_object(
        &self,
        doomed: &ResourceState,
        is_doomed: impl Fn(usize) -> bool,
    ) -> Attempt {
        if !self.has_telling_id(doomed) {
            return Ok(());
        }
        let ledger = self.ledger();
        let others = ledger.with_id(&doomed.id).iter().filter(|entry| !is_doomed(**entry));
        let twin = others.map(|entry| &ledger.entries[*entry]).find(|other| {
            let state = &other.state;
            // To import an ID is to say that its object exists already, whoever made it.
            let was_imported = !state.import_id.is_empty() || !doomed.import_id.is_empty();
            other.status != Status::Gone
                && state.type_token == doomed.type_token
                && !(state.external || state.delete || state.pending_replacement)
                && (was_imported || self.same_account(doomed, state))
        });
        let Some(twin) = twin else { return Ok(()) };
        let message = format!(
            "it was not deleted, because it has the same ID as {} and deleting it would destroy that object",
            twin.state.urn
        );
        let help = format!(
            "forget the old entry with `cairn state remove '{}'`; or, if two objects of this type \
             can have one ID, list `{}` under `sharedIds` in Cairn.yaml",
            doomed.urn.as_str().replace('\'', r"'\''"),
            doomed.type_token
        );
        Err(Diagnostic::error(message).help(help).into())
    }

    /// Whether their providers have the same configuration.
    pub(crate) fn same_account(&self, a: &ResourceState, b: &ResourceState) -> bool {
        let slot = |state: &ResourceState| self.providers.slot(state.provider.as_ref()?).ok();
        let (Some(a), Some(b)) = (slot(a), slot(b)) else { return true };
        Value::changed_keys(&a.state.inputs, &b.state.inputs)
            .all(|key| key == "version" || key == INTERNAL)
    }
}

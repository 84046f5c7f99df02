//! Two entries that stand for one object.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use cairn_model::{Diagnostic, ResourceState, Value, package_of};
use tokio::sync::OwnedMutexGuard;

use crate::failure::Attempt;
use crate::kubernetes;
use crate::ledger::Status;
use crate::plugin_notes::INTERNAL;
use crate::register::config_diff_request;
use crate::run::{Run, lock};

/// The last delete, in this run, of an object with some type and ID.
pub(crate) struct Deletion {
    pub entry: Arc<ResourceState>,
    pub tick: u64,
}

type Turn = Arc<tokio::sync::Mutex<Option<Deletion>>>;

/// Orders the delete of an ID and the recording of a create that turns out to have that ID.
#[derive(Default)]
pub(crate) struct Turns {
    by_object: Mutex<HashMap<(String, String), Turn>>,
    clock: AtomicU64,
}

impl Turns {
    pub(crate) fn tick(&self) -> u64 {
        self.clock.fetch_add(1, Ordering::SeqCst)
    }
}

impl Run {
    /// Some providers give many objects one ID, or an ID that is only the object's value.
    pub(crate) fn is_telling_id(&self, type_token: &str, id: &str) -> bool {
        let package = package_of(type_token);
        !(["", "none", "missing ID"].contains(&id)
            || self.settings.shared_id_types.iter().any(|shared| shared == type_token)
            || ["random", "tls", "time"].contains(&package)
            || kubernetes::is_patch(type_token))
    }

    pub(crate) fn has_telling_id(&self, state: &ResourceState) -> bool {
        self.is_telling_id(&state.type_token, &state.id)
    }

    /// The sole right to delete or record this object. Its holder must not wait for a permit.
    pub(crate) async fn take_turn(
        &self,
        type_token: &str,
        id: &str,
    ) -> OwnedMutexGuard<Option<Deletion>> {
        let key = (type_token.to_owned(), id.to_owned());
        let turn = match self.is_telling_id(type_token, id) {
            true => lock(&self.turns.by_object).entry(key).or_default().clone(),
            false => Turn::default(),
        };
        turn.lock_owned().await
    }

    /// The entries with this ID that stay, and own their objects.
    fn survivors(&self, id: &str, is_doomed: impl Fn(usize) -> bool) -> Vec<Arc<ResourceState>> {
        let ledger = self.ledger();
        let others = ledger.with_id(id).iter().filter(|entry| !is_doomed(**entry));
        (others.map(|entry| &ledger.entries[*entry]))
            .filter(|other| other.status != Status::Gone)
            .map(|other| other.state.clone())
            .filter(|state| !(state.external || state.delete || state.pending_replacement))
            .collect()
    }

    /// Whether an entry that stays has the very Kubernetes object, under any version or provider.
    pub(crate) fn is_adopted(
        &self,
        doomed: &ResourceState,
        is_doomed: impl Fn(usize) -> bool,
    ) -> bool {
        let own = kubernetes::uid(doomed).filter(|_| self.has_telling_id(doomed));
        own.is_some()
            && (self.survivors(&doomed.id, is_doomed).iter())
                .any(|twin| self.has_telling_id(twin) && kubernetes::uid(twin) == own)
    }

    /// Stops a delete that would also destroy the object of an entry that stays.
    pub(crate) async fn refuse_shared_object(
        &self,
        doomed: &ResourceState,
        is_doomed: impl Fn(usize) -> bool,
    ) -> Attempt {
        if !self.has_telling_id(doomed) {
            return Ok(());
        }
        let survivors = self.survivors(&doomed.id, is_doomed);
        for twin in survivors.into_iter().filter(|twin| twin.type_token == doomed.type_token) {
            if was_imported(doomed, &twin) || self.may_share_account(doomed, &twin).await? {
                return Err(refusal(doomed, &twin).into());
            }
        }
        Ok(())
    }

    /// Whether the provider of `b` says that it could manage the objects of that of `a`.
    async fn may_share_account(&self, a: &ResourceState, b: &ResourceState) -> Attempt<bool> {
        let (Some(first), Some(second), false) =
            (&a.provider, &b.provider, self.same_configuration(a, b))
        else {
            return Ok(true);
        };
        let (first, second) = (self.providers.slot(first)?, self.providers.slot(second)?);
        let request = config_diff_request(&first.state, &second.state);
        let answer = self.started(&second).await?.diff_config(request).await;
        let diff = answer.map_err(|error| self.provider_failure(&second.state.urn, &error))?;
        Ok(!diff.needs_replacement())
    }

    pub(crate) fn same_configuration(&self, a: &ResourceState, b: &ResourceState) -> bool {
        let slot = |state: &ResourceState| self.providers.slot(state.provider.as_ref()?).ok();
        let (Some(a), Some(b)) = (slot(a), slot(b)) else { return true };
        Value::changed_keys(&a.state.inputs, &b.state.inputs)
            .all(|key| key == "version" || key == INTERNAL)
    }

    /// Whether deleting one of two entries with one ID is sure to delete the object of both.
    pub(crate) fn is_one_object(&self, a: &ResourceState, b: &ResourceState) -> bool {
        was_imported(a, b) && self.same_configuration(a, b)
    }
}

/// To import an ID is to say that its object exists already, whoever made it.
fn was_imported(a: &ResourceState, b: &ResourceState) -> bool {
    !a.import_id.is_empty() || !b.import_id.is_empty()
}

fn refusal(doomed: &ResourceState, twin: &ResourceState) -> Diagnostic {
    let other = if twin.urn == doomed.urn { "its replacement" } else { twin.urn.as_str() };
    let message = format!(
        "it was not deleted, because it has the same ID as {other} and deleting it would destroy that object"
    );
    Diagnostic::error(message).help(format!(
        "forget the old entry with `cairn state remove {}`; or, if two objects of this type \
         can have one ID, list `{}` under `sharedIds` in Cairn.yaml",
        crate::scope::shell_quoted(&doomed.urn),
        doomed.type_token
    ))
}

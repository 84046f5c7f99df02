//! Bringing a journal and a checkpoint together when the one no longer extends the other.
//! Entry numbers mean nothing then, so entries are matched by URN and ID.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use cairn_model::journal::Change;
use cairn_model::{
    Diagnostic, OperationKind, PendingOperation, ResourceState, Snapshot, Urn, sealing,
};

use crate::{LockedStack, Result, SecretsProvider, StackState, StoreError};

/// What merging would do to one entry of the checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    Added,
    /// Each side made its own object. The journal's is kept as a replaced one, to be deleted.
    Duplicate,
    Changed,
    Removed,
    Pending(OperationKind),
    /// Its interrupted step turns out to have ended.
    Settled(OperationKind),
}

pub struct Recovery {
    pub cause: String,
    /// Each with its URN and ID.
    pub differences: Vec<(Difference, Urn, String)>,
    /// The checkpoint alone.
    pub discarded: StackState,
    pub merged: std::result::Result<StackState, Diagnostic>,
}

type Identity = (Urn, String);

/// An object's entry, or nothing if it has none any more.
type Outcome = (Identity, Option<Arc<ResourceState>>);

/// What a journal last said of each object, in the order of first mention.
pub(crate) struct Effect {
    pub outcomes: Vec<Outcome>,
    pub pending: Vec<PendingOperation>,
    pub ended: Vec<PendingOperation>,
}

impl LockedStack {
    /// The two ways out of a conflict; nothing if there is no conflict.
    pub fn recovery(&self) -> Result<Option<Recovery>> {
        let found = self.store.find(&self.name)?;
        let cause = match found.current() {
            Err(StoreError::NeedsRecovery(cause)) => cause,
            other => return other.map(|_| None),
        };
        let journals = found.journals.into_iter().filter(|journal| {
            (journal.is_begun || found.marked) && !journal.folds.contains(&found.stored.hash)
        });
        let effects = journals.map(|journal| {
            (
                Effect::of(&journal.changes),
                journal.header.and_then(|header| header.secrets_provider),
            )
        });
        Ok(Some(Recovery::new(cause, found.state, effects.collect())))
    }
}

impl Recovery {
    /// Each effect comes with the key of its secrets.
    pub(crate) fn new(
        cause: String,
        discarded: StackState,
        effects: Vec<(Effect, Option<SecretsProvider>)>,
    ) -> Self {
        let (mut merged, mut differences, mut has_foreign_secrets) =
            (discarded.clone(), Vec::new(), false);
        for (effect, key) in effects {
            let mut entries = effect
                .outcomes
                .iter()
                .flat_map(|(_, entry)| entry)
                .chain(effect.pending.iter().map(|operation| &operation.resource));
            merged.secrets_provider = merged.secrets_provider.or(key.clone());
            has_foreign_secrets |= key.is_some()
                && key != merged.secrets_provider
                && entries.any(|entry| entry.values().any(sealing::contains_sealed));
            differences.extend(merge(&mut merged.snapshot, effect));
        }
        let foreign = || {
            Diagnostic::error(
                "the journal's secrets were encrypted with another key than the checkpoint's",
            )
            .help(
                "restore the checkpoint that the interrupted run started from, and merge into that",
            )
        };
        Self {
            cause,
            differences,
            discarded,
            merged: if has_foreign_secrets { Err(foreign()) } else { Ok(merged) },
        }
    }
}

fn identity(resource: &ResourceState) -> Identity {
    (resource.urn.clone(), resource.id.clone())
}

impl Effect {
    pub(crate) fn of(changes: &[Change]) -> Self {
        let (mut order, mut last, mut pending, mut ended) =
            (Vec::new(), HashMap::new(), BTreeMap::new(), Vec::new());
        let mut say = |identity: Identity, resource: Option<&Arc<ResourceState>>| {
            if last.insert(identity.clone(), resource.cloned()).is_none() {
                order.push(identity);
            }
        };
        for change in changes {
            match change {
                Change::Begin { operation, intent } => {
                    drop(pending.insert(*operation, intent.clone()))
                }
                Change::End { operation } => ended.extend(pending.remove(operation)),
                Change::Add { resource, .. } => say(identity(resource), Some(resource)),
                Change::Set { old, resource } => {
                    say((old.urn.clone(), old.id.clone()), None);
                    say(identity(resource), Some(resource));
                }
                Change::Remove(old) | Change::Vanish(old) => {
                    say((old.urn.clone(), old.id.clone()), None)
                }
                Change::Keep { .. } | Change::Rename { .. } | Change::Rebase => {}
            }
        }
        let outcomes =
            order.into_iter().map(|identity| (identity.clone(), last.remove(&identity).flatten()));
        Self { outcomes: outcomes.collect(), pending: pending.into_values().collect(), ended }
    }
}

fn merge(
    snapshot: &mut Snapshot,
    Effect { outcomes, pending, ended }: Effect,
) -> Vec<(Difference, Urn, String)> {
    let mut differences = Vec::new();
    let mut entries: Vec<_> = snapshot.resources.drain(..).map(Some).collect();
    let positions: HashMap<Identity, usize> = entries
        .iter()
        .flatten()
        .enumerate()
        .map(|(at, resource)| (identity(resource), at))
        .collect();
    let (known, new): (Vec<_>, Vec<_>) =
        outcomes.into_iter().partition(|(identity, _)| positions.contains_key(identity));
    let mentioned: HashSet<_> = known.iter().map(|(identity, _)| identity.clone()).collect();
    let theirs: HashSet<Urn> = (entries.iter().flatten())
        .filter(|resource| !resource.delete && !mentioned.contains(&identity(resource)))
        .map(|resource| resource.urn.clone())
        .collect();
    for (identity, mut outcome) in known.into_iter().chain(new) {
        let duplicate =
            outcome.as_mut().filter(|resource| !resource.delete && theirs.contains(&resource.urn));
        let is_duplicate =
            duplicate.map(|resource| Arc::make_mut(resource).delete = true).is_some();
        let difference = match (positions.get(&identity), &outcome) {
            (None, None) => continue,
            (Some(at), _) if entries[*at] == outcome => continue,
            (_, None) => Difference::Removed,
            _ if is_duplicate => Difference::Duplicate,
            (Some(_), _) => Difference::Changed,
            (None, _) => Difference::Added,
        };
        match positions.get(&identity) {
            Some(at) => entries[*at] = outcome,
            None => entries.push(outcome),
        }
        differences.push((difference, identity.0, identity.1));
    }
    snapshot.resources = entries.into_iter().flatten().collect();
    let key = |operation: &PendingOperation| (operation.kind, identity(&operation.resource));
    let ended: HashSet<_> = ended.iter().map(key).collect();
    let settled = snapshot.pending.extract_if(.., |operation| ended.contains(&key(operation)));
    differences.extend(
        settled
            .map(|operation| key(&operation))
            .map(|(kind, (urn, id))| (Difference::Settled(kind), urn, id)),
    );
    for operation in pending {
        let (urn, id) = identity(&operation.resource);
        differences.push((Difference::Pending(operation.kind), urn, id));
        snapshot.pending.push(operation);
    }
    snapshot.drop_dangling_references();
    snapshot.sort_dependencies_first();
    differences
}

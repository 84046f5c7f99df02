//! Bringing a journal and a checkpoint together when the one no longer extends the other.
//! Entry numbers mean nothing then, so entries are matched by URN and ID.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use cairn_model::journal::Change;
use cairn_model::{
    Diagnostic, OperationKind, PendingOperation, ResourceState, Snapshot, Urn, sealing,
};

use crate::{LockedStack, Result, StackState, StoreError};

/// What merging would do to one entry of the checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    Added,
    /// Each side made its own object. The journal's is kept as a replaced one, to be deleted.
    Duplicate,
    Changed,
    Removed,
    Pending(OperationKind),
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

impl LockedStack {
    /// The two ways out of a conflict; nothing if there is no conflict.
    pub fn recovery(&self) -> Result<Option<Recovery>> {
        let found = self.store.find(&self.name)?;
        let cause = match found.current() {
            Err(StoreError::NeedsRecovery(cause)) => cause,
            other => return other.map(|_| None),
        };
        let journal = found.journal.unwrap_or_default();
        let mut merged = found.state.clone();
        let differences = merge(&mut merged.snapshot, &journal.changes);
        let journal_key = journal.header.and_then(|header| header.secrets_provider);
        merged.secrets_provider = merged.secrets_provider.or(journal_key.clone());
        let has_secrets = journal
            .changes
            .clone()
            .iter_mut()
            .filter_map(Change::resource_mut)
            .any(|resource| resource.values().any(sealing::contains_sealed));
        let merged =
            if has_secrets && journal_key.is_some() && journal_key != merged.secrets_provider {
                Err(Diagnostic::error(
                "the journal's secrets were encrypted with another key than the checkpoint's",
            )
            .help(
                "restore the checkpoint that the interrupted run started from, and merge into that",
            ))
            } else {
                Ok(merged)
            };
        Ok(Some(Recovery { cause, differences, discarded: found.state, merged }))
    }
}

fn identity(resource: &ResourceState) -> Identity {
    (resource.urn.clone(), resource.id.clone())
}

/// What the journal last said of each object, in the order of first mention, and what it left pending.
fn net_effect(changes: &[Change]) -> (Vec<Outcome>, Vec<PendingOperation>) {
    let mut order = Vec::new();
    let mut last = HashMap::new();
    let mut pending = BTreeMap::new();
    let mut say = |identity: Identity, resource: Option<&Arc<ResourceState>>| {
        if last.insert(identity.clone(), resource.cloned()).is_none() {
            order.push(identity);
        }
    };
    for change in changes {
        match change {
            Change::Begin { operation, intent } => drop(pending.insert(*operation, intent.clone())),
            Change::End { operation } => drop(pending.remove(operation)),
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
    (outcomes.collect(), pending.into_values().collect())
}

fn merge(snapshot: &mut Snapshot, changes: &[Change]) -> Vec<(Difference, Urn, String)> {
    let (outcomes, pending) = net_effect(changes);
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
    for operation in pending {
        let (urn, id) = identity(&operation.resource);
        differences.push((Difference::Pending(operation.kind), urn, id));
        snapshot.pending.push(operation);
    }
    snapshot.drop_dangling_references();
    snapshot.sort_dependencies_first();
    differences
}

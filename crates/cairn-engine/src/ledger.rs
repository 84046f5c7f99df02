//! The one owner of every resource's status.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cairn_model::journal::{Change, EntryRef};
use cairn_model::{Diagnostic, OperationKind, PendingOperation, ResourceState, Snapshot, Urn};

use crate::declare::Heritage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    /// From an earlier run, and not declared so far.
    Undeclared,
    /// One task has the sole right to change it.
    Claimed,
    /// Declared and brought up to date.
    Current,
    /// Declared, but its step did not happen. It stays as it is.
    Held,
    /// Replaced in this run, and waiting to be deleted.
    Superseded,
    Gone,
}

/// An entry of the state. Its index is its number in the journal.
pub(crate) struct Entry {
    pub state: Arc<ResourceState>,
    pub status: Status,
}

/// An entry as it was when a task claimed it.
#[derive(Clone)]
pub(crate) struct Held {
    pub entry: usize,
    pub state: Arc<ResourceState>,
}

impl Held {
    pub(crate) fn reference(&self) -> EntryRef {
        EntryRef::new(self.entry, &self.state)
    }

    /// The change that stores `state` in this entry's place.
    pub(crate) fn set(&self, state: ResourceState) -> Change {
        Change::Set { old: self.reference(), resource: Arc::new(state) }
    }
}

/// A name that the program has used in this run.
pub(crate) struct Declaration {
    pub heritage: Arc<Heritage>,
    pub progress: Progress,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    Running,
    Done { entry: usize },
    Failed,
}

pub(crate) enum Claim {
    Granted(Option<Held>),
    /// A delete-before-replace holds the entry; ask again when the ledger changes.
    Busy,
}

pub(crate) struct Ledger {
    pub entries: Vec<Entry>,
    pub base_len: usize,
    pub declarations: HashMap<Urn, Declaration>,
    /// Base entries by URN, in order. At most one is not marked for deletion.
    by_urn: HashMap<Urn, Vec<usize>>,
    /// Base entries by the URN of each resource and provider that they refer to.
    dependents: HashMap<Urn, Vec<usize>>,
    by_id: HashMap<String, Vec<usize>>,
    /// Which declaration took each base entry.
    takers: HashMap<usize, Urn>,
    /// The qualified type of every base entry and of its ancestors.
    lineages: HashSet<String>,
    /// Operations that earlier runs left pending, by resource.
    pending: HashMap<Urn, Vec<(usize, PendingOperation)>>,
    operations: usize,
}

impl Ledger {
    pub(crate) fn new(base: &Snapshot) -> Self {
        let mut ledger = Self {
            entries: Vec::new(),
            base_len: base.resources.len(),
            declarations: HashMap::new(),
            by_urn: HashMap::new(),
            dependents: HashMap::new(),
            by_id: HashMap::new(),
            takers: HashMap::new(),
            lineages: HashSet::new(),
            pending: HashMap::new(),
            operations: base.pending.len(),
        };
        for state in &base.resources {
            let entry = ledger.add(state.clone(), Status::Undeclared);
            ledger.by_urn.entry(state.urn.clone()).or_default().push(entry);
            for urn in state.references().chain(state.provider.iter().map(|p| &p.urn)) {
                let dependents = ledger.dependents.entry(urn.clone()).or_default();
                if dependents.last() != Some(&entry) {
                    dependents.push(entry);
                }
            }
            let mut lineage = Some(state.urn.qualified_type());
            while let Some(types) = lineage.filter(|types| !ledger.lineages.contains(*types)) {
                ledger.lineages.insert(types.to_owned());
                lineage = types.rsplit_once('$').map(|(ancestors, _)| ancestors);
            }
        }
        for (number, operation) in base.pending.iter().enumerate() {
            let urn = operation.resource.urn.clone();
            ledger.pending.entry(urn).or_default().push((number, operation.clone()));
        }
        ledger
    }

    pub(crate) fn add(&mut self, state: Arc<ResourceState>, status: Status) -> usize {
        let entry = self.entries.len();
        if !state.id.is_empty() {
            self.by_id.entry(state.id.clone()).or_default().push(entry);
        }
        self.entries.push(Entry { state, status });
        entry
    }

    pub(crate) fn held(&self, entry: usize) -> Held {
        Held { entry, state: self.entries[entry].state.clone() }
    }

    pub(crate) fn set_status(&mut self, entry: usize, status: Status) {
        self.entries[entry].status = status;
    }

    /// Mirrors a record that is on its way to the journal.
    pub(crate) fn apply(&mut self, record: &[Change]) {
        for change in record {
            match change {
                Change::Set { old, resource } => self.entries[old.entry].state = resource.clone(),
                Change::Remove(old) | Change::Vanish(old) => {
                    self.set_status(old.entry, Status::Gone)
                }
                Change::Keep { entry } => self.set_status(*entry, Status::Current),
                _ => {}
            }
        }
    }

    /// Claims for `urn` the entry that has that name or, failing that, one of its aliases.
    pub(crate) fn claim(&mut self, urn: &Urn, aliases: &[Urn]) -> Result<Claim, Diagnostic> {
        let Some(entry) = [urn].into_iter().chain(aliases).find_map(|name| self.live(name)) else {
            return Ok(Claim::Granted(None));
        };
        if let Some(taker) = self.takers.get(&entry) {
            let old = &self.entries[entry].state.urn;
            let message = format!("{taker} and {urn} both claim to be {old}");
            return Err(Diagnostic::error(message).help("remove the alias from one of them"));
        }
        if self.entries[entry].status == Status::Claimed {
            return Ok(Claim::Busy);
        }
        self.set_status(entry, Status::Claimed);
        self.takers.insert(entry, urn.clone());
        Ok(Claim::Granted(Some(self.held(entry))))
    }

    /// The base entry of that name which was not marked for deletion when the run began.
    pub(crate) fn live(&self, urn: &Urn) -> Option<usize> {
        let was_live =
            |entry: &usize| !self.entries[*entry].state.delete || self.takers.contains_key(entry);
        self.named(urn).iter().copied().find(was_live)
    }

    pub(crate) fn named(&self, urn: &Urn) -> &[usize] {
        self.by_urn.get(urn).map_or(&[], Vec::as_slice)
    }

    /// The base entries that refer to this one.
    pub(crate) fn dependents(&self, entry: usize) -> impl Iterator<Item = usize> {
        let dependents = self.dependents.get(&self.entries[entry].state.urn);
        dependents.into_iter().flatten().copied().filter(move |dependent| *dependent > entry)
    }

    pub(crate) fn with_id(&self, id: &str) -> &[usize] {
        self.by_id.get(id).map_or(&[], Vec::as_slice)
    }

    /// Whether a base entry has this URN's types, or descends from a resource that has.
    pub(crate) fn knows_lineage(&self, urn: &Urn) -> bool {
        self.lineages.contains(urn.qualified_type())
    }

    /// The up-to-date entry of a declared resource.
    pub(crate) fn current(&self, urn: &Urn) -> Option<Held> {
        match self.declarations.get(urn)?.progress {
            Progress::Done { entry } => Some(self.held(entry)),
            _ => None,
        }
    }

    pub(crate) fn set_progress(&mut self, urn: &Urn, progress: Progress) {
        if let Some(declaration) = self.declarations.get_mut(urn) {
            declaration.progress = progress;
        }
    }

    pub(crate) fn next_operation(&mut self) -> usize {
        self.operations += 1;
        self.operations - 1
    }

    pub(crate) fn has_pending_create(&self, urn: &Urn) -> bool {
        self.pending
            .get(urn)
            .into_iter()
            .flatten()
            .any(|(_, old)| old.kind == OperationKind::Creating)
    }

    /// Ends what earlier runs left pending on an object whose state is known again.
    pub(crate) fn settle_pending(&self, state: &ResourceState) -> Vec<Change> {
        let operations = self.pending.get(&state.urn).into_iter().flatten();
        operations
            .filter(|(_, old)| old.kind != OperationKind::Creating && old.resource.id == state.id)
            .map(|(operation, _)| Change::End { operation: *operation })
            .collect()
    }
}

//! Deletes a set of entries concurrently, each after those that depend on it.

use std::collections::HashMap;

use cairn_model::journal::{Change, Record};
use cairn_model::{Diagnostic, Diff, OperationKind, ProviderRef, ResourceState, Value, package_of};
use cairn_provider::DeleteRequest;
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::failure::{Attempt, Halt};
use crate::ledger::{Held, Ledger, Status};
use crate::providers::INTERNAL;
use crate::run::Run;
use crate::{Op, Reason, Step};

pub(crate) struct Doomed {
    pub held: Held,
    pub reason: Reason,
}

/// What the state keeps of a deleted object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Remains {
    Nothing,
    /// Entries marked `pendingReplacement`, which others can go on referring to.
    HollowEntries,
}

/// A doomed entry's place in the set. Numbers are positions in the set.
#[derive(Default)]
struct Node {
    /// What it refers to, which must wait for it.
    needs: Vec<usize>,
    waiting_for: usize,
    /// Its object goes when this one's does (`deletedWith`).
    carrier: Option<usize>,
    riders: Vec<usize>,
    /// A rider stays in the state until its carrier is gone, and so must all that it refers to.
    lingers: bool,
}

struct Teardown<'a> {
    run: &'a Run,
    doomed: Vec<Doomed>,
    positions: HashMap<usize, usize>,
    nodes: Vec<Node>,
    remains: Remains,
}

impl Run {
    /// `doomed` is in the order of the state. Failures are reported here.
    pub(crate) async fn tear_down(&self, doomed: Vec<Doomed>, remains: Remains) -> Attempt {
        let positions =
            doomed.iter().enumerate().map(|(at, doomed)| (doomed.held.entry, at)).collect();
        let nodes = graph(&self.ledger(), &doomed, &positions);
        Teardown { run: self, doomed, positions, nodes, remains }.run().await
    }
}

fn graph(ledger: &Ledger, doomed: &[Doomed], positions: &HashMap<usize, usize>) -> Vec<Node> {
    let mut nodes: Vec<Node> = doomed.iter().map(|_| Node::default()).collect();
    for (at, Doomed { held: Held { entry, state }, .. }) in doomed.iter().enumerate().rev() {
        let earlier = |urn| ledger.named(urn).iter().copied().filter(|target| target < entry);
        let provider = state.provider.iter().map(|provider| &provider.urn);
        let mut targets: Vec<usize> =
            state.references().chain(provider).flat_map(earlier).collect();
        // To depend on a component is to depend on everything in it.
        let mut components: Vec<usize> = state.dependencies.iter().flat_map(earlier).collect();
        while let Some(component) = components.pop() {
            let owner = &ledger.entries[component].state;
            if !owner.custom {
                let is_child = |child: &usize| {
                    child < entry
                        && ledger.entries[*child].state.parent.as_ref() == Some(&owner.urn)
                };
                let children: Vec<usize> = ledger.dependents(component).filter(is_child).collect();
                targets.extend(&children);
                components.extend(children);
            }
        }
        // Of several entries with the carrier's name, the nearest is the one it was made with.
        let carrier = state.deleted_with.iter().flat_map(earlier).last();
        let carrier = carrier.and_then(|entry| positions.get(&entry).copied());
        if let Some(carrier) = carrier.filter(|at| !doomed[*at].held.state.pending_replacement) {
            nodes[at].carrier = Some(carrier);
            nodes[at].lingers = true;
            nodes[carrier].riders.push(at);
        }
        for needed in targets.iter().filter_map(|target| positions.get(target).copied()) {
            nodes[at].needs.push(needed);
            nodes[needed].waiting_for += 1;
            nodes[needed].lingers |= nodes[at].lingers;
        }
    }
    nodes
}

impl Teardown<'_> {
    async fn run(&self) -> Attempt {
        let mut waiting_for: Vec<usize> = self.nodes.iter().map(|node| node.waiting_for).collect();
        let delete = |at: usize| async move { (at, self.delete(at).await) };
        let mut running: FuturesUnordered<_> =
            (0..self.nodes.len()).rev().filter(|at| waiting_for[*at] == 0).map(delete).collect();
        let mut finished = 0;
        while let Some((at, outcome)) = running.next().await {
            if let Err(halt) = outcome {
                self.run.report(&self.doomed[at].held.state.urn, halt);
                continue;
            }
            finished += 1;
            for &needed in &self.nodes[at].needs {
                waiting_for[needed] -= 1;
                if waiting_for[needed] == 0 {
                    running.push(delete(needed));
                }
            }
        }
        if finished < self.nodes.len() {
            return Err(Halt::Skipped);
        }
        let lingering = self.doomed.iter().zip(&self.nodes).filter(|(_, node)| node.lingers);
        let record: Record =
            lingering.map(|(doomed, _)| Change::Remove(doomed.held.reference())).collect();
        if self.remains == Remains::Nothing && !record.is_empty() {
            self.run.commit(record).await?;
        }
        Ok(())
    }

    async fn delete(&self, at: usize) -> Attempt {
        let Doomed { held: Held { state, .. }, reason } = &self.doomed[at];
        let op = match reason {
            _ if state.pending_replacement && *reason != Reason::Undeclared => None,
            _ if state.external => Some(Op::Discard),
            Reason::Undeclared => Some(Op::Delete),
            _ => Some(Op::DeleteReplaced),
        };
        let step = op.map(|op| Step {
            op,
            reason: *reason,
            urn: state.urn.clone(),
            old: Some(state.clone()),
            new: None,
            diff: Diff::default(),
        });
        let owns_object = state.custom
            && !state.external
            && !state.pending_replacement
            && !state.retain_on_delete
            && !state.urn.is_provider()
            && self.nodes[at].carrier.is_none();
        if owns_object {
            self.refuse_shared_object(at)?;
        }
        let provider = match owns_object && !self.run.preview() {
            true => self.run.provider_of(state).await?,
            false => None,
        };
        let _permit = self.run.permit().await?;
        let work = async {
            let mut record = Record::new();
            if let Some(provider) = provider {
                let intent = self.run.begin(OperationKind::Deleting, state).await?;
                let request = DeleteRequest {
                    urn: state.urn.clone(),
                    id: state.id.clone(),
                    inputs: state.inputs.clone(),
                    outputs: state.outputs.clone(),
                    timeout: state.custom_timeouts.delete,
                };
                if let Err(error) = provider.delete(request).await {
                    return Err(self
                        .run
                        .abandon(intent, OperationKind::Deleting, state, &error)
                        .await);
                }
                record.push(intent.end());
            }
            if self.nodes[at].carrier.is_none() {
                self.mark_deleted(at, &mut record);
            }
            if record.is_empty() { Ok(()) } else { self.run.commit(record).await }
        };
        match step {
            Some(step) => self.run.step(step, work, |_, ()| {}).await,
            None => work.await,
        }
    }

    /// Records that the object at `at` is gone, and those of its riders with it.
    fn mark_deleted(&self, at: usize, record: &mut Record) {
        let mut gone = vec![at];
        while let Some(at) = gone.pop() {
            let (held, node) = (&self.doomed[at].held, &self.nodes[at]);
            gone.extend(&node.riders);
            record.extend(self.run.ledger().settle_pending(&held.state));
            if self.remains == Remains::Nothing && !node.lingers {
                record.push(Change::Remove(held.reference()));
            } else if self.remains == Remains::HollowEntries || !held.state.urn.is_provider() {
                let hollow = held.state.custom && !held.state.external;
                record.push(
                    held.set(ResourceState {
                        pending_replacement: hollow,
                        ..(*held.state).clone()
                    }),
                );
            }
        }
    }

    /// Stops a delete that would also destroy the object of an entry that stays.
    fn refuse_shared_object(&self, at: usize) -> Attempt {
        let doomed = &self.doomed[at].held.state;
        if !identifies_object(doomed)
            || self.run.settings.shared_id_types.contains(&doomed.type_token)
        {
            return Ok(());
        }
        let ledger = self.run.ledger();
        let others =
            ledger.with_id(&doomed.id).iter().filter(|entry| !self.positions.contains_key(entry));
        let twin = others.map(|entry| &ledger.entries[*entry]).find(|other| {
            let state = &other.state;
            other.status != Status::Gone
                && state.type_token == doomed.type_token
                && !(state.external || state.delete || state.pending_replacement)
                && self.same_account(doomed.provider.as_ref(), state.provider.as_ref())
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

    fn same_account(&self, a: Option<&ProviderRef>, b: Option<&ProviderRef>) -> bool {
        let slot = |reference: Option<&ProviderRef>| self.run.providers.slot(reference?).ok();
        let (Some(a), Some(b)) = (slot(a), slot(b)) else { return true };
        Value::changed_keys(&a.state.inputs, &b.state.inputs)
            .all(|key| key == "version" || key == INTERNAL)
    }
}

/// Some providers give many objects one ID, or an ID that is only the object's value.
fn identifies_object(state: &ResourceState) -> bool {
    let package = package_of(&state.type_token);
    !(["none", "missing ID"].contains(&state.id.as_str())
        || ["random", "tls", "time"].contains(&package)
        || (package == "kubernetes" && state.type_token.ends_with("Patch")))
}

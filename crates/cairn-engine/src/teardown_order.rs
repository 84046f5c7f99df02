//! Which doomed entry must wait for which.

use std::collections::{HashMap, HashSet};

use crate::ledger::{Held, Ledger};
use crate::run::Run;
use crate::teardown::Doomed;

/// A doomed entry's place in the set. Numbers are positions in the set.
#[derive(Default)]
pub(crate) struct Node {
    /// What it refers to, which must wait for it.
    pub needs: Vec<usize>,
    pub waiting_for: usize,
    /// Its object goes when this one's does (`deletedWith`).
    pub carrier: Option<usize>,
    pub riders: Vec<usize>,
    /// A rider stays in the state until its carrier is gone, and so must all that it refers to.
    pub lingers: bool,
    /// Another entry deletes the same object later.
    pub yields: bool,
}

pub(crate) fn graph(
    ledger: &Ledger,
    doomed: &[Doomed],
    positions: &HashMap<usize, usize>,
) -> Vec<Node> {
    let mut nodes: Vec<Node> = doomed.iter().map(|_| Node::default()).collect();
    for (at, Doomed { held: Held { entry, state }, .. }) in doomed.iter().enumerate().rev() {
        let earlier = |urn| ledger.named(urn).iter().copied().filter(|target| target < entry);
        let mut targets: Vec<usize> = state.needs().flat_map(earlier).collect();
        targets.extend(ledger.contents_needed_by(*entry, &mut HashSet::new()));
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

/// Two entries for one object each delete it, so each waits for the other's dependents too. One that
/// cannot wait leaves the delete to the other.
pub(crate) fn order_twins(nodes: &mut [Node], doomed: &[Doomed], run: &Run) {
    let state = |at: usize| &*doomed[at].held.state;
    let object = |at: usize| (&state(at).type_token, &state(at).id);
    let mut by_object: HashMap<_, Vec<usize>> = HashMap::new();
    for at in (0..doomed.len()).filter(|at| state(*at).custom && run.has_telling_id(state(*at))) {
        by_object.entry(object(at)).or_default().push(at);
    }
    for user in 0..nodes.len() {
        for needed in nodes[user].needs.clone() {
            for &twin in by_object
                .get(&object(needed))
                .into_iter()
                .flatten()
                .filter(|twin| ![needed, user].contains(twin))
            {
                if !reaches(nodes, twin, user) {
                    nodes[user].needs.push(twin);
                    nodes[twin].waiting_for += 1;
                } else if run.same_configuration(state(twin), state(needed))
                    || !state(twin).import_id.is_empty()
                        && state(twin).import_id == state(needed).import_id
                {
                    nodes[twin].yields = true;
                }
            }
        }
    }
}

fn reaches(nodes: &[Node], from: usize, to: usize) -> bool {
    let (mut seen, mut frontier) = (HashSet::new(), vec![from]);
    while let Some(at) = frontier.pop() {
        if seen.insert(at) {
            frontier.extend(&nodes[at].needs);
        }
    }
    seen.contains(&to)
}

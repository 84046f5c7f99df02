#![cfg(test)]

mod crashes;
mod files;
mod simulated_disk;

use std::sync::Arc;

use cairn_model::journal::{Change, Record};
use cairn_model::{OperationKind, PendingOperation, ResourceState, Urn};
use cairn_state::{JournalWriter, LockedStack, StackName, StackState, StoreError};

fn name() -> StackName {
    StackName::parse("dev", Some("app")).unwrap()
}

fn resource(name: &str, id: &str) -> Arc<ResourceState> {
    let urn = Urn::new("dev", "app", None, "test:index:Thing", name);
    Arc::new(ResourceState { custom: true, id: id.into(), ..ResourceState::new(urn) })
}

fn intent(number: usize) -> Record {
    let intent =
        PendingOperation::new(OperationKind::Creating, resource(&format!("r{number}"), ""));
    vec![Change::Begin { operation: number, intent }]
}

fn result(number: usize) -> Record {
    vec![
        Change::End { operation: number },
        Change::Add { entry: number, resource: resource(&format!("r{number}"), "id") },
    ]
}

fn begin(locked: &LockedStack) -> Result<JournalWriter, StoreError> {
    locked.begin(|_| Ok(())).map(|(_, writer)| writer)
}

/// The names of the resources, and of those whose create is pending.
fn names(state: &StackState) -> (Vec<&str>, Vec<&str>) {
    let snapshot = &state.snapshot;
    (
        snapshot.resources.iter().map(|resource| resource.urn.name()).collect(),
        snapshot.pending.iter().map(|pending| pending.resource.urn.name()).collect(),
    )
}

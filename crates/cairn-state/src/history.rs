//! One entry for each operation, with a copy of the checkpoint that it left.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::checkpoint::to_json;
use crate::{LockedStack, Result};

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    /// `update`, `refresh` or `destroy`.
    pub kind: &'static str,
    /// Seconds since the epoch.
    pub start_time: i64,
    pub message: String,
    pub environment: BTreeMap<String, String>,
    /// As the stack file holds it, with secrets encrypted.
    pub config: serde_json::Map<String, serde_json::Value>,
    /// `succeeded` or `failed`.
    pub result: &'static str,
    pub end_time: i64,
    pub resource_changes: BTreeMap<&'static str, usize>,
}

impl LockedStack {
    pub fn add_history(&self, entry: &HistoryEntry) -> Result<()> {
        let stem = format!("{}-{}", self.name.stack(), jiff::Timestamp::now().as_nanosecond());
        let path = |kind| self.paths.history.join(format!("{stem}.{kind}.json"));
        self.disk().put(&path("checkpoint"), &self.store.read_checkpoint(&self.name)?, false)?;
        // Pulumi's listing fails on an entry that a power cut has left empty.
        Ok(self.disk().put(&path("history"), &to_json(entry)?, true)?)
    }
}

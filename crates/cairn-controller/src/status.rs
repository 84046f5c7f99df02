//! An Application's status, in Argo CD's shape.

use cairn_health::State;
use cairn_sync::{Outcome, ResourceResult, ResultCode, Standing, now};
use serde::{Deserialize, Serialize};
use serde_json::Value;

fn is_empty<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub sync: Comparison,
    pub health: Health,
    pub resources: Vec<Resource>,
    pub conditions: Vec<Condition>,
    #[serde(skip_serializing_if = "is_empty")]
    pub operation_state: Option<OperationState>,
    pub history: Vec<Deployment>,
    /// When any of this last changed.
    pub reconciled_at: String,
    pub observed_generation: i64,
    /// Whether a sync has ever begun, which makes the record of that name its own.
    #[serde(skip_serializing_if = "is_empty")]
    pub has_begun: bool,
    /// Whether one got past PreSync and as far as an object that is no hook.
    #[serde(skip_serializing_if = "is_empty")]
    pub has_deployed: bool,
    /// Why the sync of the settled target failed. No dry run or partial sync makes up for that.
    #[serde(skip_serializing_if = "is_empty")]
    pub failure: String,
    /// The last target that was synced, tried or found in place. A difference from it is drift.
    #[serde(skip_serializing_if = "is_empty")]
    pub settled_target: String,
    /// The last target of a whole sync that succeeded.
    #[serde(skip_serializing_if = "is_empty")]
    pub synced_target: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Comparison {
    pub status: SyncState,
    #[serde(flatten)]
    pub at: Revisions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub enum SyncState {
    #[default]
    Unknown,
    Synced,
    OutOfSync,
}

/// Argo CD has one field for a single source and another for several.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Revisions {
    #[serde(skip_serializing_if = "is_empty")]
    revision: String,
    #[serde(skip_serializing_if = "is_empty")]
    revisions: Vec<String>,
}

impl Revisions {
    pub(crate) fn of(all: &[String]) -> Self {
        match all {
            [only] => Self { revision: only.clone(), ..Self::default() },
            _ => Self { revisions: all.to_vec(), ..Self::default() },
        }
    }

    pub fn all(&self) -> &[String] {
        if self.revision.is_empty() {
            &self.revisions
        } else {
            std::slice::from_ref(&self.revision)
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Health {
    pub status: String,
    #[serde(skip_serializing_if = "is_empty")]
    pub message: String,
}

impl Health {
    pub(crate) fn new(state: State, message: String) -> Self {
        Self { status: state.to_string(), message }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resource {
    #[serde(skip_serializing_if = "is_empty")]
    pub group: String,
    pub version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "is_empty")]
    pub namespace: String,
    pub name: String,
    pub status: SyncState,
    #[serde(skip_serializing_if = "is_empty")]
    pub health: Option<Health>,
    #[serde(skip_serializing_if = "is_empty")]
    pub requires_pruning: bool,
    #[serde(skip_serializing_if = "is_empty")]
    pub sync_wave: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub message: String,
    pub last_transition_time: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub enum Phase {
    #[default]
    Running,
    Terminating,
    Succeeded,
    Failed,
    Error,
}

impl From<Outcome> for Phase {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Running => Self::Running,
            Outcome::Succeeded => Self::Succeeded,
            Outcome::Failed => Self::Failed,
            Outcome::Error => Self::Error,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OperationState {
    /// As it was asked for. A deletion has `delete` in place of `sync`.
    pub operation: Value,
    pub phase: Phase,
    pub message: String,
    pub started_at: String,
    #[serde(skip_serializing_if = "is_empty")]
    pub finished_at: String,
    #[serde(skip_serializing_if = "is_empty")]
    pub retry_count: i64,
    pub sync_result: SyncResult,
    pub replica: String,
    /// Empty once it is superseded.
    pub target: String,
}

impl OperationState {
    pub fn is_active(&self) -> bool {
        matches!(self.phase, Phase::Running | Phase::Terminating)
    }

    pub(crate) fn is_automated(&self) -> bool {
        self.operation["initiatedBy"]["automated"] == true
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        self.operation["sync"]["dryRun"] == true
    }

    pub(crate) fn is_deletion(&self) -> bool {
        self.operation["delete"].is_object()
    }

    pub(crate) fn end(&mut self, phase: Phase, message: impl Into<String>) {
        (self.phase, self.message, self.finished_at) = (phase, message.into(), now());
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct SyncResult {
    #[serde(flatten)]
    pub at: Revisions,
    pub resources: Vec<ResourceResult>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Deployment {
    pub id: u64,
    #[serde(flatten)]
    pub at: Revisions,
    pub deploy_started_at: String,
    pub deployed_at: String,
}

impl Status {
    pub(crate) fn active_operation(&self) -> Option<&OperationState> {
        self.operation_state.as_ref().filter(|state| state.is_active())
    }

    pub(crate) fn show_operation(&mut self, state: OperationState) {
        // The destination's Namespace is written ahead of the hooks, and is none of its objects.
        let is_applied = |result: &ResourceResult| {
            result.status == Some(ResultCode::Synced)
                && result.sync_phase != Some(cairn_sync::Phase::PreSync)
        };
        self.has_deployed |=
            !state.is_dry_run() && state.sync_result.resources.iter().any(is_applied);
        self.operation_state = Some(state);
    }

    pub(crate) fn add_condition(&mut self, kind: &str, message: String) {
        self.conditions.push(Condition {
            r#type: kind.into(),
            message,
            last_transition_time: String::new(),
        });
    }

    pub(crate) fn show(&mut self, standings: &[Standing], revisions: &[String]) {
        let state = |differs| if differs { SyncState::OutOfSync } else { SyncState::Synced };
        self.sync = Comparison {
            status: state(standings.iter().any(|it| it.differs)),
            at: Revisions::of(revisions),
        };
        let checked = standings.iter().filter_map(|it| Some((&it.key, it.health.as_ref()?)));
        self.health = match checked.rev().max_by_key(|(_, health)| health.state) {
            Some((key, worst)) if worst.state != State::Healthy => Health::new(
                worst.state,
                format!("{key}: {}", worst.message).trim_end_matches([':', ' ']).into(),
            ),
            _ => Health::new(State::Healthy, String::new()),
        };
        let resource = |standing: &Standing| {
            let Standing { key, version, health, .. } = standing.clone();
            Resource {
                group: key.group,
                version,
                kind: key.kind,
                namespace: key.namespace,
                name: key.name,
                status: state(standing.differs),
                health: health.map(|it| Health::new(it.state, it.message)),
                requires_pruning: standing.is_extra,
                sync_wave: standing.wave,
            }
        };
        self.resources = standings.iter().map(resource).collect();
    }

    pub(crate) fn show_unknown(&mut self, kind: &str, message: String) {
        (self.sync.status, self.health) =
            (SyncState::Unknown, Health::new(State::Unknown, String::new()));
        self.add_condition(kind, message);
    }

    /// Whether what depends on the application may go ahead. What only awaits a prune may stay for ever.
    pub(crate) fn is_ready(&self) -> bool {
        self.sync.status != SyncState::Unknown
            && self.resources.iter().all(|it| it.status == SyncState::Synced || it.requires_pruning)
            && self.health.status == State::Healthy.to_string()
            && self.active_operation().is_none()
            && !self
                .conditions
                .iter()
                .any(|it| it.r#type.ends_with("Error") || it.r#type == crate::dependencies::WAITING)
    }

    /// Fills in the times. Returns whether anything has changed.
    pub(crate) fn stamp(&mut self, before: &Self) -> bool {
        for condition in &mut self.conditions {
            let earlier = before
                .conditions
                .iter()
                .find(|it| (&it.r#type, &it.message) == (&condition.r#type, &condition.message));
            condition.last_transition_time =
                earlier.map_or_else(now, |it| it.last_transition_time.clone());
        }
        let has_changed = self != before;
        if has_changed {
            self.reconciled_at = now();
        }
        has_changed
    }
}

//! The health of a Kubernetes object, from the object alone.

mod fields;
mod json_path;
mod kinds;
mod ready;
mod wait_for;

use std::fmt;

use serde_json::Value;

pub use ready::ready_condition;
pub use wait_for::WaitFor;

/// Keeps a finished hook until its result has been seen.
const HOOK_FINALIZER: &str = "argocd.argoproj.io/hook-finalizer";

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    Healthy,
    Suspended,
    Progressing,
    Missing,
    Degraded,
    Unknown,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

impl State {
    fn because(self, message: impl Into<String>) -> Health {
        Health { state: self, message: message.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    pub state: State,
    /// Empty when there is nothing to add to the state.
    pub message: String,
}

impl Health {
    const HEALTHY: Self = Self { state: State::Healthy, message: String::new() };
}

/// Nothing for a kind that has no check, unless the object is being deleted.
pub fn assess(object: &Value) -> Option<Health> {
    deletion(object).or_else(|| kinds::assess(object))
}

fn deletion(object: &Value) -> Option<Health> {
    let metadata = &object["metadata"];
    let is_held = fields::items(&metadata["finalizers"]).iter().any(|name| name == HOOK_FINALIZER);
    (metadata["deletionTimestamp"].is_string() && !is_held)
        .then(|| State::Progressing.because("it is being deleted"))
}

//! Readiness of any kind, by the conventions that controllers share.

use serde_json::Value;

use crate::fields::{condition, explained, stale_if_told, true_condition};
use crate::{Health, State, deletion};

/// An object that reports none of `Ready`, `Reconciling` and `Stalled` is healthy, as a ConfigMap
/// would otherwise be awaited for ever.
pub fn ready_condition(object: &Value) -> Health {
    let flagged = |kind, state: State, summary| {
        true_condition(object, kind).map(|condition| state.because(explained(summary, condition)))
    };
    let unready = |ready: &Value| {
        stale_if_told(object, &ready["observedGeneration"]).or_else(|| {
            (ready["status"] != "True")
                .then(|| State::Progressing.because(explained("it is not ready", ready)))
        })
    };
    deletion(object)
        .or_else(|| stale_if_told(object, &object["status"]["observedGeneration"]))
        .or_else(|| flagged("Stalled", State::Degraded, "it has stalled"))
        .or_else(|| flagged("Reconciling", State::Progressing, "it is being reconciled"))
        .or_else(|| condition(object, "Ready").and_then(unready))
        .unwrap_or(Health::HEALTHY)
}

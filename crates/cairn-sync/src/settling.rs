//! Waits for what a task started, and reports how it ended.

use cairn_cluster::Waited;
use cairn_health::{Health, State};
use serde_json::Value;

use crate::attempt::{Attempt, Setback, Started};
use crate::{Key, Outcome, Progress, ResultCode, Task};

pub(crate) enum Ending {
    Settled(Value, Option<Health>),
    Vanished,
    /// The deadline passed or the sync was stopped, with what was still awaited.
    Cut(String),
}

impl<'a> Attempt<'a> {
    pub(crate) async fn settle(&self, task: &'a Task, started: Started) {
        if task.is_hook() {
            return self.settle_hook(task, started).await;
        }
        let report = |status, outcome, message| {
            self.report(task, &task.key.name, status, Some(outcome), message)
        };
        if task.is_removal() {
            return self.await_removal(&started).await.unwrap_or_else(|Setback(why)| {
                report(ResultCode::SyncFailed, Outcome::Failed, why)
            });
        }
        if self.app.is_itself(&task.key) {
            return report(ResultCode::Synced, Outcome::Succeeded, String::new());
        }
        match self.await_health(&started, &[State::Healthy, State::Degraded]).await {
            Ending::Settled(object, Some(Health { state: State::Degraded, message })) => {
                report(
                    ResultCode::Synced,
                    Outcome::Failed,
                    self.with_blocker(&object, message).await,
                );
            }
            Ending::Settled(_, health) => report(
                ResultCode::Synced,
                Outcome::Succeeded,
                health.map(|health| health.message).unwrap_or_default(),
            ),
            Ending::Vanished => report(
                ResultCode::SyncFailed,
                Outcome::Error,
                format!("{} is missing: it was deleted during the sync", task.key),
            ),
            Ending::Cut(why) => report(ResultCode::Synced, Outcome::Failed, why),
        }
    }

    /// Waits until the object has one of `states`, or no check.
    pub(crate) async fn await_health(
        &self,
        Started { kind, object }: &Started,
        states: &[State],
    ) -> Ending {
        let (key, mut shown) = (Key::of(object), None);
        let has_settled = |object: &Value| {
            let waiting =
                cairn_health::assess(object).filter(|health| !states.contains(&health.state));
            let message = waiting.map(|Health { state, message }| {
                if message.is_empty() { state.to_string() } else { self.app.masked(&message) }
            });
            if message != shown {
                shown.clone_from(&message);
                (self.app.observer)(Progress::Waiting(key.clone(), message));
            }
            shown.is_none()
        };
        let waited = self
            .app
            .unless_stopped(self.app.client.wait(kind, object, self.deadline(), has_settled))
            .await;
        if shown.is_some() {
            (self.app.observer)(Progress::Waiting(key, None));
        }
        match waited {
            None => Ending::Cut("Terminated".into()),
            Some(Err(error)) => Ending::Cut(error.to_string()),
            Some(Ok(Waited::Gone)) => Ending::Vanished,
            Some(Ok(Waited::TimedOut(last))) => Ending::Cut(
                self.with_blocker(&last, format!("timed out: {}", shown.unwrap_or_default())).await,
            ),
            Some(Ok(Waited::Met(last))) => {
                let health = cairn_health::assess(&last);
                Ending::Settled(last, health)
            }
        }
    }

    pub(crate) async fn with_blocker(&self, object: &Value, message: String) -> String {
        match self.app.client.blocker(object).await {
            Ok(Some(blocker)) => format!("{message}; {}", self.app.masked(&blocker.to_string())),
            _ => message,
        }
    }
}

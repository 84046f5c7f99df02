//! Whether an application is synced without being asked.

use std::time::{Duration, Instant};

use cairn_sync::Standing;
use serde_json::{Value, json};

use super::Pass;
use crate::inspection::Comparison;
use crate::operation::Work;
use crate::{Phase, SyncRequest, dependencies};

/// Argo CD's, for an Application without `retry`.
const USUAL_RETRIES: i64 = 5;

/// Slows down work that keeps coming back, as when another controller undoes each healing.
#[derive(Default)]
pub(super) struct Backoff(Option<(Instant, Duration)>);

impl Backoff {
    /// Takes a turn, or says how long until the next.
    pub(super) fn wait(&mut self) -> Option<Duration> {
        let (first, longest) = (Duration::from_secs(2), Duration::from_secs(300));
        let pause = match self.0 {
            Some((at, pause)) if at.elapsed() < pause => {
                return Some(pause.saturating_sub(at.elapsed()));
            }
            Some((at, pause)) if at.elapsed() < pause * 2 + first * 5 => (pause * 3).min(longest),
            _ => first,
        };
        self.0 = Some((Instant::now(), pause));
        None
    }
}

impl Pass<'_> {
    /// Shows a comparison, and returns the operation to start: the one that was asked for, or one of its own.
    pub(super) fn decide(
        &mut self,
        work: &Work,
        comparison: &Comparison,
        mut asked: Option<Value>,
    ) -> Option<Value> {
        let (spec, rendition) = (&work.admitted.spec, work.rendition.as_ref()?);
        let target = &rendition.target;
        // Only running a Stack's program would tell more.
        let is_synced = self.status.synced_target == *target;
        let settle = |it: &Standing| Standing {
            differs: it.differs && !(it.is_stack && !it.is_extra && is_synced),
            ..it.clone()
        };
        let standings: Vec<_> = comparison.standings.iter().map(settle).collect();
        self.status.show(&standings, &rendition.revisions);
        comparison
            .warnings
            .iter()
            .for_each(|warning| self.status.add_condition("ComparisonWarning", warning.clone()));
        let cycle = self.replica.cycle(&self.app);
        cycle.iter().for_each(|path| {
            self.status
                .add_condition("InvalidSpecError", format!("`dependsOn` forms a cycle: {path}"))
        });

        let is_paused = self.app.is_paused();
        if let Some(left) =
            self.status.operation_state.as_mut().filter(|it| {
                it.is_active() && it.is_automated() && (is_paused || it.target != *target)
            })
        {
            left.supersede();
            (asked, self.status.settled_target, self.status.synced_target) = Default::default();
        }
        let last = self
            .status
            .operation_state
            .as_ref()
            .filter(|last| !last.is_active() && last.phase != Phase::Succeeded);
        // A dry run changes nothing, and a failed part matters only while something differs.
        let differs = standings.iter().any(|it| it.differs && !it.is_spared);
        let failure = last
            .filter(|last| last.target == *target && !last.is_dry_run())
            .filter(|last| differs || last.is_whole_sync())
            .map(|last| last.message.clone());
        let earlier = Some(self.status.failure.clone())
            .filter(|why| !why.is_empty() && self.status.settled_target == *target);
        failure.or(earlier).into_iter().for_each(|why| self.status.add_condition("SyncError", why));
        if is_paused {
            self.status.add_condition("Paused", "nothing is synced unless it is asked for".into());
        }
        let automated = spec.automated.filter(|_| !is_paused && cycle.is_none());
        let Some(automated) = automated.filter(|_| asked.is_none()) else { return asked };

        let mendable: Vec<_> =
            standings.into_iter().filter(|it| it.differs && !it.is_spared).collect();
        let has_finished_last = !self.status.synced_target.is_empty();
        let mut request = SyncRequest { prune: automated.prune, ..SyncRequest::default() };
        if self.status.settled_target != *target {
            if mendable.is_empty() && has_finished_last {
                self.status.settled_target.clone_from(target);
                return None;
            }
            if let Some(why) = self.replica.obstacle(&self.app, &rendition.revisions) {
                self.status.add_condition(dependencies::WAITING, why);
                return None;
            }
        } else {
            // After a failure, healing would deploy what a failed hook or wave has held back.
            if !automated.self_heal || !has_finished_last || mendable.is_empty() {
                return None;
            }
            if let Some(pause) = self.memory.backoff.wait() {
                self.soon(pause);
                return None;
            }
            request.resources = mendable.into_iter().map(|it| it.key.into()).collect();
        }
        let has_retry = self.app.spec["syncPolicy"]["retry"].is_object();
        let limit = if has_retry { spec.retry.limit } else { USUAL_RETRIES };
        Some(
            json!({"sync": request, "initiatedBy": {"automated": true}, "retry": {"limit": limit}}),
        )
    }
}

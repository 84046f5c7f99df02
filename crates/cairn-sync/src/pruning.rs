//! What belongs to an application, and which of it a sync or a delete removes.

use std::collections::{BTreeSet, HashSet};

use cairn_cluster::{Kind, object};
use cairn_model::Diagnostic;
use serde_json::Value;

use crate::desired::Purpose;
use crate::directives::Directives;
use crate::options::Consent;
use crate::stack_spec::StackSpec;
use crate::survey::Live;
use crate::{Action, App, Desired, Key, Phase, Record, Result, Task, tracking};

const UNCONFIRMED: &str = "ignored (requires confirmation)";

impl App {
    pub(crate) async fn tracked(
        &self,
        record: &Record,
        live: &Live,
        declared: &BTreeSet<Key>,
    ) -> Result<Live> {
        let is_own = |(key, (_, live)): &(&Key, &(Kind, Value))| {
            tracking::owner(live) == Some(&self.name)
                || (record.inventory.contains(key) && tracking::is_labelled(live, &self.name))
        };
        let mut tracked: Live =
            live.iter().filter(is_own).map(|(key, found)| (key.clone(), found.clone())).collect();
        if record.operation_state.is_none() {
            // Anyone may use the label, so it counts only beside a sign that it tracks this application.
            let is_in_use = declared
                .iter()
                .filter_map(|key| live.get(key))
                .any(|(_, live)| tracking::is_labelled(live, &self.name));
            let namespaces: HashSet<_> = declared
                .iter()
                .map(|key| &key.namespace)
                .filter(|namespace| is_in_use && !namespace.is_empty())
                .collect();
            let is_own = |(key, (_, live)): &(Key, (Kind, Value))| {
                tracking::owner(live).is_some()
                    || tracking::is_from_argo_cd(live)
                    || namespaces.contains(&key.namespace)
            };
            tracked.extend(self.adopt(live).await?.into_iter().filter(is_own));
        }
        let installations: HashSet<_> =
            declared.iter().filter_map(|key| tracking::installation(&live.get(key)?.1)).collect();
        tracked.retain(|key, (_, live)| {
            record.inventory.contains(key)
                || tracking::installation(live).is_none_or(|id| installations.contains(id))
        });
        Ok(tracked)
    }

    pub(crate) fn removals(
        &self,
        desired: &Desired,
        record: &Record,
        tasks: &[Task],
        declared: &BTreeSet<Key>,
        tracked: &Live,
    ) -> Vec<Task> {
        // One object may be served under two groups.
        let in_use: HashSet<_> =
            tasks.iter().filter_map(|task| task.live.as_ref()).map(object::uid).collect();
        let is_destination = |key: &Key| {
            self.options.create_namespace && key.is_namespace() && key.name == self.namespace
        };
        let is_kept = |key: &Key| {
            declared.contains(key)
                || self.is_itself(key)
                || is_destination(key)
                || (desired.purpose == Purpose::Rollback && key.is_secret())
        };
        let objects = tracked
            .iter()
            .filter(|(key, (_, live))| !is_kept(key) && !in_use.contains(object::uid(live)));
        let objects = objects.map(|(_, (kind, live))| (live.clone(), Some(kind.clone()), None));
        let stacks = desired
            .objects
            .iter()
            .filter(|_| desired.purpose == Purpose::Sync)
            .flat_map(|declared| &declared.stack);
        let left = record.stacks.iter().filter(|old| {
            desired.purpose != Purpose::Rollback && !stacks.clone().any(|new| new.is_same(old))
        });
        let mut removals = Vec::new();
        for (object, kind, stack) in objects.chain(
            left.map(|old| (old.manifest(), None, Some(old.located_in(desired.rendered.as_ref())))),
        ) {
            let (directives, action) = match Directives::of(&object, &self.options) {
                Ok(directives)
                    if desired.purpose != Purpose::Delete
                        && (directives.is_hook() || directives.is_skipped) =>
                {
                    continue;
                }
                Ok(directives) => (
                    directives.clone(),
                    self.verdict(&Key::of(&object), &directives, desired.purpose, stack.as_ref()),
                ),
                Err(_) => (
                    Directives::default(),
                    Action::Spare("ignored (its annotations are not valid)"),
                ),
            };
            let mut task = Task {
                stack,
                live: Some(object.clone()),
                ..Task::new(object, kind, directives, action)
            };
            // PostDelete hooks still need these.
            if desired.purpose == Purpose::Delete
                && (task.key.is_container() || task.directives.is_hook())
            {
                task.phase = Phase::PostDelete;
            }
            removals.push(task);
        }
        removals
    }

    fn verdict(
        &self,
        key: &Key,
        directives: &Directives,
        purpose: Purpose,
        stack: Option<&StackSpec>,
    ) -> Action {
        let is_delete = purpose == Purpose::Delete;
        match if is_delete { directives.options.delete } else { directives.options.prune } {
            _ if self.admit(key).is_err() => {
                Action::Spare("ignored (outside what the controller allows)")
            }
            _ if !is_delete && !self.settings.prune => Action::Spare("ignored (requires pruning)"),
            _ if stack.is_some_and(|stack| !stack.destroy_on_prune) => {
                Action::Spare(crate::stack_run::FORGOTTEN)
            }
            _ if is_delete && key.is_definition() => {
                Action::Spare("ignored (a CRD outlives its application)")
            }
            Consent::Withheld => Action::Spare("ignored (no prune)"),
            Consent::ToConfirm if !self.settings.confirm_deletion => Action::Spare(UNCONFIRMED),
            _ => Action::Prune,
        }
    }

    pub(crate) fn require_confirmation(&self, tasks: &[Task], purpose: Purpose) -> Result<()> {
        let Some(task) = tasks
            .iter()
            .find(|task| task.action == Action::Spare(UNCONFIRMED) && !self.settings.dry_run)
        else {
            return Ok(());
        };
        let option = if purpose == Purpose::Delete { "Delete" } else { "Prune" };
        Err(Diagnostic::error(format!("{} has {option}=confirm", task.key))
            .help("pass --confirm-deletion"))
    }
}

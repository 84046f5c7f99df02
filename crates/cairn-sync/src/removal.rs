//! Every delete goes through here, and none takes another application's object.

use cairn_cluster::{Class, DeleteOptions, Deleted, Propagation, Waited, object};
use serde_json::Value;

use crate::app::lock;
use crate::attempt::{Attempt, Setback, Started};
use crate::directives::Directives;
use crate::record::RECORD_LABEL;
use crate::survey::is_durable;
use crate::{Key, Options, Progress, Task, tracking};

/// What is still to be waited for, or why the object was left alone.
pub(crate) type Removal = Result<Option<Started>, String>;

impl Attempt<'_> {
    pub(crate) async fn prune(&self, task: &Task) -> Result<Removal, Setback> {
        let (kind, _) = self.resolve(task).await?;
        // The plan may be minutes old.
        let Some(live) = self.app.client.get(&kind, &task.key.namespace, &task.key.name).await?
        else {
            lock(&self.effects).deleted.insert(task.key.clone());
            return Ok(Ok(None));
        };
        if tracking::owner(&live) != Some(&self.app.name)
            && !tracking::is_labelled(&live, &self.app.name)
        {
            return Ok(Err("no longer part of the application".into()));
        }
        self.delete(&Started { kind, object: live }, &task.directives.options).await
    }

    /// Deletes the object that stands where a new one is to be, and waits until it is gone.
    pub(crate) async fn make_room(&self, task: &Task, old: Started) -> Result<(), Setback> {
        match self.delete(&old, &task.directives.options).await? {
            Err(reason) => Err(Setback(format!("the old one cannot be deleted: it {reason}"))),
            Ok(Some(pending)) => self.await_removal(&pending).await,
            Ok(None) => Ok(()),
        }
    }

    pub(crate) async fn delete(
        &self,
        doomed: &Started,
        options: &Options,
    ) -> Result<Removal, Setback> {
        let (Started { kind, object: live }, key) = (doomed, Key::of(&doomed.object));
        if let Some(other) = tracking::owner(live).filter(|owner| *owner != self.app.name) {
            return Ok(Err(format!("is part of the application `{other}`")));
        }
        if let Some(reason) = self.precious_content(&key, live).await? {
            return Ok(Err(reason));
        }
        if self.app.settings.dry_run {
            return Ok(Ok(None));
        }
        self.let_go(doomed).await?;
        // A hook's pods must end before its next run starts.
        let propagation =
            if crate::hooks::is_run(live) { Propagation::Foreground } else { options.propagation };
        let how = DeleteOptions { propagation, uid: Some(object::uid(live).into()) };
        let pending = match self.app.client.delete(kind, &key.namespace, &key.name, &how).await {
            Err(error) if error.class() == Some(Class::UidMismatch) => return Ok(Ok(None)),
            deleted => match deleted? {
                Deleted::Gone => None,
                Deleted::Pending(object) => Some(Started { kind: kind.clone(), object }),
            },
        };
        let mut effects = lock(&self.effects);
        effects.written.remove(&key);
        effects.deleted.insert(key);
        Ok(Ok(pending))
    }

    /// Something that would go with a Namespace or a CRD and must not. What cannot be listed is an error.
    async fn precious_content(&self, key: &Key, live: &Value) -> Result<Option<String>, Setback> {
        let client = &self.app.client;
        let (kinds, namespace): (Vec<_>, _) = match object::defined_by(live) {
            _ if key.is_namespace() => (
                client
                    .all_kinds()
                    .await?
                    .into_iter()
                    .filter(|kind| kind.namespaced && is_durable(kind))
                    .collect(),
                Some(&*key.name),
            ),
            (group, kind) if key.is_definition() => {
                (client.kind_in_group(group, kind).await?.into_iter().collect(), None)
            }
            _ => return Ok(None),
        };
        let lists =
            futures::future::try_join_all(kinds.iter().map(|kind| self.app.list(kind, namespace)))
                .await?;
        let pruned = self.plan.tasks.iter().filter(|task| task.action == crate::Action::Prune);
        let pruned: std::collections::HashSet<_> = pruned.map(|task| &task.key).collect();
        // Everything of a CRD's kind goes with it, in every namespace.
        let is_definition = key.is_definition();
        let objection = |content: &Value| {
            let key = Key::of(content);
            let why = match tracking::owner(content).or(tracking::labelled_owner(content)) {
                Some(other) if other != self.app.name => {
                    format!("is part of the application `{other}`")
                }
                _ if self.plan.declared.contains(&key) && !self.plan.is_deletion => {
                    "is still in the source".into()
                }
                _ if pruned.contains(&key)
                    || Directives::of(content, &self.app.options)
                        .is_ok_and(|directives| directives.is_hook()) =>
                {
                    return None;
                }
                _ if self.plan.tracked.contains_key(&key) => "is to be kept".into(),
                _ if is_definition => "is not part of the application".into(),
                _ if !content["metadata"]["labels"][RECORD_LABEL].is_null() => {
                    "is an application's record".into()
                }
                _ => return None,
            };
            Some(format!("holds {key}, which {why}"))
        };
        Ok(lists.iter().flatten().find_map(objection))
    }

    pub(crate) async fn await_removal(
        &self,
        Started { kind, object }: &Started,
    ) -> Result<(), Setback> {
        let key = Key::of(object);
        (self.app.observer)(Progress::Waiting(key.clone(), Some("being deleted".into())));
        let waited = self
            .app
            .unless_stopped(self.app.client.wait_until_gone(kind, object, self.deadline()))
            .await;
        (self.app.observer)(Progress::Waiting(key.clone(), None));
        let why = match waited {
            Some(Ok(Waited::Gone)) => return Ok(()),
            Some(Ok(Waited::TimedOut(last) | Waited::Met(last))) => {
                format!("timed out: {key} is still there; {}", object::why_it_stays(&last))
            }
            Some(Err(error)) => error.to_string(),
            None => "Terminated".into(),
        };
        // It is still there, so the next sync must look for it.
        lock(&self.effects).deleted.remove(&key);
        Err(Setback(why))
    }
}

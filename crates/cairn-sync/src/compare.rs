//! Decides whether one object must be written. Only one that seems to differ costs a request.

use cairn_cluster::{
    Class, Error, LAST_APPLIED, diff, diff_exact, last_applied, object, owned_fields,
};
use cairn_model::{Diagnostic, Segment};
use serde_json::Value;

use crate::options::Consent;
use crate::survey::Live;
use crate::write::{self, FIELD_MANAGER, Method};
use crate::{Action, App, Result, Task, failure, tracking};

fn immutable_fields(error: &Error) -> Vec<String> {
    let causes = error.status().into_iter().flat_map(|status| status.causes());
    let fields: Vec<_> =
        causes.filter(|cause| cause.is_immutable()).map(|cause| cause.field.clone()).collect();
    if fields.is_empty() { vec!["a field".into()] } else { fields }
}

impl App {
    /// With `may_change_schema`, the server's opinion is of a CRD that this sync may replace.
    pub(crate) async fn compare(
        &self,
        mut task: Task,
        may_change_schema: bool,
        all: &Live,
    ) -> Result<Task> {
        if task.action != Action::Run {
            return Ok(task);
        }
        if task.stack.is_some() {
            return self.preview_stack(task, all).await;
        }
        if let Some(other) = task
            .live
            .as_ref()
            .and_then(tracking::owner)
            .filter(|owner| *owner != self.name && task.is_tracked)
        {
            let message = format!("{} is part of the application `{other}`", task.key);
            if task.directives.options.fail_on_shared || task.is_hook() {
                return Ok(Task { action: Action::Unfit(message), ..task });
            }
            self.tell(
                Diagnostic::warning(format!("{message}, and a sync takes it over"))
                    .help("remove it from one of the two"),
            );
        }
        let Some(kind) = task.kind.clone() else {
            let action = if task.is_hook() {
                Action::Run
            } else if task.live.is_some() {
                Action::Update
            } else {
                Action::Create
            };
            return Ok(Task { action, ..task });
        };
        if task.live.as_ref().is_some_and(|live| object::api_version(live) != kind.api_version) {
            task.live = self
                .client
                .get(&kind, &task.key.namespace, &task.key.name)
                .await
                .map_err(failure)?;
        }
        let Some(live) = task.live.clone().filter(|_| !task.is_hook()) else {
            let mut trial = task.object.clone();
            if task.is_hook() {
                // The hook of the last sync may still be there, with other immutable fields.
                trial["metadata"]["name"] = "cairn-dry-run".into();
            }
            let tried = self.write(&kind, &trial, None, &task.directives.options, true).await;
            let refusal = tried
                .err()
                .map(|error| self.refusal(&task, error, may_change_schema))
                .transpose()?
                .flatten();
            let action =
                refusal.unwrap_or(if task.is_hook() { Action::Run } else { Action::Create });
            return Ok(Task { action, ..task });
        };
        task.action = self.compare_with(&mut task, &kind, &live, may_change_schema).await?;
        if matches!(task.action, Action::Recreate(_)) && !may_change_schema {
            let how = write::how(&task.directives.options, true);
            if let Err(error) = self.client.check_recreation(&kind, &task.object, &how).await {
                task.action = Action::Invalid(self.explain(&task, &error));
            }
        }
        let is_note = |segment: &Segment| matches!(segment, Segment::Key(key) if key == LAST_APPLIED || key == write::DIGEST);
        task.changes.retain(|change| !change.path.0.iter().any(is_note));
        Ok(task)
    }

    async fn compare_with(
        &self,
        task: &mut Task,
        kind: &cairn_cluster::Kind,
        live: &Value,
        may_change_schema: bool,
    ) -> Result<Action> {
        let options = &task.directives.options;
        let wanted = self.settings.ignore.adopt(&task.object, live);
        let is_migrating = write::needs_migration(live, options);
        let previous = if is_migrating || Method::of(options) == Method::Merge {
            last_applied(live)
        } else {
            owned_fields(live, FIELD_MANAGER)
        };
        let mut noted = wanted.clone();
        write::add_notes(&mut noted, &task.object, options);
        task.changes = diff(&noted, live, previous.as_ref());
        let is_confirmed = options.delete == Consent::ToConfirm && self.settings.confirm_deletion;
        let may_recreate = !task.key.is_container()
            && !task.key.is_application()
            && (options.delete == Consent::Given || is_confirmed);
        if options.replace
            && options.force
            && may_recreate
            && !(task.changes.is_empty() && options.out_of_sync_only)
        {
            return Ok(Action::Recreate(Vec::new()));
        }
        // An object on its way out must be made again.
        if !live["metadata"]["deletionTimestamp"].is_null() {
            return Ok(Action::Create);
        }
        if task.changes.is_empty() && !task.directives.compare_webhooks {
            return Ok(Action::Unchanged);
        }
        match self.write(kind, &wanted, Some(live), options, true).await {
            Ok(written) => {
                let exact = diff_exact(live, &written.object);
                if exact.is_empty() && (!is_migrating || task.changes.is_empty()) {
                    task.changes.clear();
                    return Ok(Action::Unchanged);
                }
                // A list that leaves the source may keep the items that others added.
                let removes = !is_migrating
                    && task
                        .changes
                        .iter()
                        .any(|change| change.kind == cairn_model::DiffKind::Delete);
                if (task.directives.compare_webhooks || removes) && !exact.is_empty() {
                    task.changes = exact;
                }
                Ok(Action::Update)
            }
            Err(error) if error.class() == Some(Class::Immutable) => {
                Ok(match may_recreate && (self.settings.replace_immutable || options.force) {
                    true => Action::Recreate(immutable_fields(&error)),
                    false => Action::Immutable(immutable_fields(&error)),
                })
            }
            Err(error) => {
                Ok(self.refusal(task, error, may_change_schema)?.unwrap_or(Action::Update))
            }
        }
    }

    fn explain(&self, task: &Task, error: &Error) -> String {
        let place = task
            .location
            .as_ref()
            .map(|at| format!("{}:{}: ", at.file, at.line))
            .unwrap_or_default();
        let cause = self.masked(&error.to_string());
        let way_out = if cause.contains("duplicate entries") {
            "; remove one, or set ServerSideApply=false"
        } else {
            ""
        };
        format!("{place}{cause}{way_out}")
    }

    /// Only what no earlier wave can mend stops a sync before it starts.
    fn refusal(
        &self,
        task: &Task,
        error: Error,
        may_change_schema: bool,
    ) -> Result<Option<Action>> {
        let message = self.explain(task, &error);
        Ok(match error.class() {
            Some(Class::Forbidden)
                if message.contains(" cannot ") && message.contains("in API group") =>
            {
                Some(Action::Unfit(message))
            }
            _ if may_change_schema => None,
            Some(Class::BadRequest | Class::TooLarge) => Some(Action::Invalid(message)),
            Some(Class::Invalid) if self.settings.dry_run && !task.is_hook() => {
                Some(Action::Invalid(message))
            }
            None if matches!(error, Error::Malformed(_)) => Some(Action::Invalid(message)),
            None | Some(Class::Unauthorized) => return Err(failure(error)),
            Some(_) => None,
        })
    }
}

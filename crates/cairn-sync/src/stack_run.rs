//! Previews, deploys and destroys the Stacks of an application.

use std::sync::{Arc, Mutex};

use cairn_engine::{Ending, Event, Interrupt, Op, Reporter, Step};
use cairn_model::{Diagnostic, PropertyMap, Severity, package_of};
use cairn_project::ConfigKey;
use cairn_stack::{Environment, Kind, Operation, Request, Secrets, Stack, Workspace};
use serde_json::json;
use tempfile::TempDir;
use tokio::time::{Instant, sleep_until};

use crate::app::lock;
use crate::attempt::{Attempt, Setback};
use crate::record::RECORD_LABEL;
use crate::stack_spec::{Output, StackSpec, project_in};
use crate::survey::Live;
use crate::{
    Action, App, Key, Outcome, Progress, Record, ResourceResult, Result, ResultCode, Task,
};

pub(crate) const FORGOTTEN: &str = "ignored (no prune): the stack is kept, and no longer tracked";

const PARALLEL_CALLS: usize = 16;

struct Opened {
    stack: Stack,
    is_new: bool,
    store: String,
    /// Holds the copy of the stack's file.
    _scratch: TempDir,
}

#[derive(Default)]
struct Ran {
    /// Each with whether it succeeded.
    steps: Vec<(Arc<Step>, bool)>,
    errors: Vec<Diagnostic>,
    has_changes: bool,
}

fn io_failure(error: std::io::Error) -> Diagnostic {
    Diagnostic::error(error.to_string()).help("check the temporary folder and its free space")
}

impl App {
    fn recorded(&self, spec: &StackSpec) -> Option<StackSpec> {
        self.record()?.stacks.into_iter().find(|known| known.is_same(spec))
    }

    /// A stack that does not exist is created: if nothing may change, in a store that is thrown away.
    fn open_stack(&self, spec: &StackSpec, may_create: bool) -> Result<Opened> {
        if project_in(&spec.folder)?.is_none_or(|project| project.name != spec.project) {
            let error = Diagnostic::error(format!(
                "the project `{}` is not in {}",
                spec.project,
                spec.folder.display()
            ));
            return Err(error.help("keep it in the source until its Stack is pruned; `cairn app delete` finds it with --source"));
        }
        let scratch =
            tempfile::tempdir_in(&self.environment.temporary_folder).map_err(io_failure)?;
        let open = |url: Option<String>| {
            let backend_url = url.or(self.environment.backend_url.clone());
            Workspace::open(Environment {
                current_folder: spec.folder.clone(),
                backend_url,
                ..self.environment.clone()
            })
        };
        let mut workspace = open(spec.backend.clone())?;
        let url = workspace.backend.shown_url();
        if spec.is_temporary
            && url.strip_prefix("file://").is_some_and(|path| !path.starts_with(['/', '~']))
        {
            return Err(Diagnostic::error(format!(
                "the store {url} is inside a checkout, which is deleted after the sync"
            ))
            .help("give the Stack a `backend` with an absolute path"));
        }
        let name = workspace.parse_name(&spec.stack)?;
        let is_new = !workspace.backend.store.contains(&name).map_err(cairn_stack::Error::from)?;
        if is_new && self.recorded(spec).is_some() {
            let error = Diagnostic::error(format!(
                "the stack {name} was deployed before, but is not in {url}; deploying it would create everything again"
            ));
            return Err(error.help(
                "correct the Stack's `backend`; to start afresh, run `cairn stack init` there",
            ));
        }
        let store = workspace.backend.place.clone();
        if let Some(known) =
            self.recorded(spec).filter(|known| spec.backend.is_none() && known.store != store)
        {
            let error = Diagnostic::error(format!(
                "the stack {name} was deployed in {}, and the one in {store} may be another",
                known.store
            ));
            return Err(error.help("log in to the first, or give the Stack a `backend`"));
        }
        if is_new {
            if !may_create {
                workspace = open(Some(format!("file://{}", scratch.path().display())))?;
            }
            workspace.create(&name, false, None)?;
        }
        let own = workspace.project()?.stack_file_path(name.stack());
        let copy = scratch.path().join(own.file_name().unwrap_or_default());
        if own.exists() {
            fs_err::copy(&own, &copy).map_err(io_failure)?;
        }
        let stack = workspace.stack(&name, Some(&copy))?;
        let mut file = stack.file()?;
        for (key, value) in &spec.config {
            file.edit(&ConfigKey::parse(key, false, &spec.project)?, Some(value))?;
        }
        file.save()?;
        Ok(Opened { stack, is_new, store, _scratch: scratch })
    }

    /// At the deadline, as at Ctrl-C, running steps are let finish.
    async fn operate(
        &self,
        spec: &StackSpec,
        stack: &Stack,
        kind: Kind,
        applies: bool,
        deadline: Option<Instant>,
    ) -> Result<Ran> {
        let request = Request {
            kind,
            applies,
            parallel: PARALLEL_CALLS,
            message: format!("sync of {}", self.name),
            ..Request::default()
        };
        let mut operation = Operation::prepare(stack.clone(), request)?;
        let ran = Arc::new(Mutex::new(Ran::default()));
        let (seen, observer, key) = (ran.clone(), self.observer.clone(), spec.key.clone());
        let reporter = Reporter::new(false, move |event| match event {
            Event::Started(step) if step.op.is_change() => observer(Progress::Waiting(
                key.clone(),
                Some(format!("{} {}", step.op.name(), step.urn.name())),
            )),
            Event::Finished(step) if step.op.is_logical() => lock(&seen).steps.push((step, true)),
            Event::Failed(step) => lock(&seen).steps.push((step, false)),
            Event::Diagnostic(error) if error.severity == Severity::Error => {
                lock(&seen).errors.push(error)
            }
            Event::Diagnostic(note) => observer(Progress::Note(note)),
            _ => {}
        });
        let interrupt = Interrupt::default();
        let work = async {
            if applies {
                operation.apply(&reporter, &interrupt).await
            } else {
                operation.preview(&reporter, &interrupt).await
            }
        };
        let stop = async {
            match deadline {
                Some(deadline) => drop(self.unless_stopped(sleep_until(deadline)).await),
                None => drop(self.unless_stopped(std::future::pending::<()>()).await),
            }
            interrupt.escalate();
            self.interrupt.abandoned().await;
            interrupt.escalate();
            std::future::pending().await
        };
        let summary = tokio::select! { summary = Box::pin(work) => summary, never = stop => never };
        (self.observer)(Progress::Waiting(spec.key.clone(), None));
        let (summary, mut ran) = (summary?, std::mem::take(&mut *lock(&ran)));
        ran.steps.retain(|(step, _)| !step.urn.is_stack() && !step.urn.is_default_provider());
        ran.has_changes = summary.has_changes();
        if summary.ending != Ending::Succeeded && ran.errors.is_empty() {
            let last = ran
                .steps
                .last()
                .map(|(step, _)| format!(" after {}", step.urn.name()))
                .unwrap_or_default();
            ran.errors.push(Diagnostic::error(format!(
                "{}{last}",
                if self.is_stopped() { "Terminated" } else { "timed out" }
            )));
        }
        Ok(ran)
    }

    pub(crate) async fn preview_stack(&self, mut task: Task, live: &Live) -> Result<Task> {
        let Some(spec) =
            task.stack.as_ref().filter(|_| self.settings.preview_stacks && !task.is_hook())
        else {
            return Ok(task);
        };
        let opened = self.open_stack(spec, false)?;
        let ran = self.operate(spec, &opened.stack, Kind::Update, false, None).await?;
        let outputs = opened.stack.outputs(Secrets::Decrypted).map_err(Diagnostic::from)?;
        let is_published = |output: &Output| {
            live.get(&output.key).zip(output.data(&outputs).ok()).is_some_and(
                |((_, live), data)| data.iter().all(|(key, value)| live["data"][key] == *value),
            )
        };
        let is_recorded = self.recorded(spec).is_none_or(|known| {
            known.destroy_on_prune == spec.destroy_on_prune && known.annotations == spec.annotations
        });
        task.action = match ran.errors.first() {
            // It may need what an earlier wave makes.
            Some(error) if !self.settings.dry_run => {
                self.tell(Diagnostic::warning(format!(
                    "{} could not be previewed: {error}",
                    task.key
                )));
                Action::Run
            }
            Some(error) => Action::Invalid(error.to_string()),
            None if opened.is_new => Action::Create,
            None if ran.has_changes || !is_recorded || !spec.outputs.iter().all(is_published) => {
                Action::Update
            }
            None => Action::Unchanged,
        };
        task.steps = ran.steps.into_iter().map(|(step, _)| step).collect();
        Ok(task)
    }
}

impl Attempt<'_> {
    pub(crate) async fn run_stack(&self, task: &Task) -> std::result::Result<(), Setback> {
        let Some(spec) = &task.stack else { return Ok(()) };
        let (app, dry_run) = (self.app, self.app.settings.dry_run);
        let done = |status, message: &str| {
            let suffix =
                if dry_run && status != ResultCode::PruneSkipped { " (dry run)" } else { "" };
            self.report(
                task,
                &task.key.name,
                status,
                Some(Outcome::Succeeded),
                format!("{message}{suffix}"),
            );
        };
        let forget = async || {
            if dry_run {
                Ok(())
            } else {
                app.amend(|record| record.stacks.retain(|known| !known.is_same(spec))).await
            }
        };
        match task.action {
            Action::Spare(reason) => {
                done(ResultCode::PruneSkipped, reason);
                if reason == FORGOTTEN {
                    forget().await?;
                }
            }
            Action::Prune => {
                let records =
                    Record::search(&app.client, RECORD_LABEL.into(), &app.namespace).await?;
                match records.iter().find(|other| {
                    other.name != app.name && other.stacks.iter().any(|theirs| theirs.is_same(spec))
                }) {
                    Some(other) => done(
                        ResultCode::PruneSkipped,
                        &format!("ignored (is part of the application `{}`)", other.name),
                    ),
                    None => {
                        self.deploy(task, spec, &app.open_stack(spec, false)?.stack, Kind::Destroy)
                            .await?;
                        done(ResultCode::Pruned, "pruned");
                    }
                }
                forget().await?;
            }
            _ if dry_run => {
                task.steps.iter().for_each(|step| self.report_step(task, step, None));
                done(
                    ResultCode::Synced,
                    &format!(
                        "{} {}",
                        task.key,
                        if task.action == Action::Unchanged { "unchanged" } else { "configured" }
                    ),
                );
            }
            _ => {
                let opened = app.open_stack(spec, true)?;
                let remember = |record: &mut Record| {
                    record.stacks.retain(|known| !known.is_same(spec));
                    record.stacks.push(StackSpec { store: opened.store.clone(), ..spec.clone() });
                };
                app.amend(remember).await?;
                let has_changes = self.deploy(task, spec, &opened.stack, Kind::Update).await?;
                let verb = if opened.is_new {
                    "created"
                } else if has_changes {
                    "configured"
                } else {
                    "unchanged"
                };
                let outputs = opened.stack.outputs(Secrets::Decrypted).map_err(Diagnostic::from)?;
                done(ResultCode::Synced, &format!("{} {verb}", task.key));
                for output in &spec.outputs {
                    self.publish(task, output, &outputs).await?;
                }
            }
        }
        Ok(())
    }

    /// Returns whether anything changed.
    async fn deploy(
        &self,
        task: &Task,
        spec: &StackSpec,
        stack: &Stack,
        kind: Kind,
    ) -> std::result::Result<bool, Setback> {
        let deadline = *lock(&self.deadline);
        let ran = self.app.operate(spec, stack, kind, !self.app.settings.dry_run, deadline).await?;
        for (step, has_succeeded) in &ran.steps {
            let error = ran
                .errors
                .iter()
                .find(|error| error.urn.as_ref() == Some(&step.urn))
                .map(ToString::to_string);
            self.report_step(
                task,
                step,
                (!has_succeeded).then(|| error.unwrap_or("it failed".into())),
            );
        }
        if ran.errors.is_empty() {
            return Ok(ran.has_changes);
        }
        Err(Setback(ran.errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")))
    }

    fn report_step(&self, task: &Task, step: &Step, error: Option<String>) {
        let token = step.urn.type_token();
        let (status, message) = match step.op {
            _ if error.is_some() => (ResultCode::SyncFailed, ""),
            Op::Delete | Op::Discard => (ResultCode::Pruned, "pruned"),
            Op::Create | Op::Import => (ResultCode::Synced, "created"),
            Op::Update => (ResultCode::Synced, "configured"),
            Op::Replace => (ResultCode::Synced, "replaced"),
            _ => (ResultCode::Synced, "unchanged"),
        };
        let result = ResourceResult {
            group: package_of(token).into(),
            kind: token.into(),
            namespace: task.key.namespace.clone(),
            name: format!("{}/{}", task.key.name, step.urn.name()),
            status: (!task.is_hook()).then_some(status),
            hook_type: task.is_hook().then_some(task.phase),
            hook_phase: Some(if error.is_some() { Outcome::Failed } else { Outcome::Succeeded }),
            message: error.unwrap_or_else(|| {
                format!("{message}{}", if self.app.settings.dry_run { " (dry run)" } else { "" })
            }),
            sync_phase: Some(task.phase),
            ..ResourceResult::default()
        };
        // Two resources of one type and name differ in their parents.
        let key = Key {
            group: String::new(),
            kind: step.urn.qualified_type().into(),
            namespace: result.namespace.clone(),
            name: result.name.clone(),
        };
        lock(&self.results).insert((key, task.phase), result.clone());
        (self.app.observer)(Progress::Result(result));
    }

    async fn publish(
        &self,
        stack: &Task,
        output: &Output,
        outputs: &PropertyMap,
    ) -> std::result::Result<(), Setback> {
        let (key, data) = (&output.key, output.data(outputs)?);
        let mut object = json!({"apiVersion": "v1", "kind": key.kind, "metadata": {"name": key.name, "namespace": key.namespace}, "data": data});
        lock(&self.app.mask).add_secret_data(&object);
        self.app.place(&mut object, true);
        let kind = self.app.client.kind_of(&object).await?;
        let live = self.app.client.get(&kind, &key.namespace, &key.name).await?;
        let mut directives = crate::directives::Directives::default();
        directives.options.fail_on_shared = stack.directives.options.fail_on_shared;
        let task = Task {
            phase: stack.phase,
            live,
            ..Task::new(object, Some(kind), directives, Action::Run)
        };
        let task = self.app.compare(task, false, &Live::new()).await?;
        let verb = match &task.action {
            Action::Unfit(why) | Action::Invalid(why) => return Err(Setback(why.clone())),
            Action::Unchanged => "unchanged",
            Action::Create => "created",
            _ => "configured",
        };
        self.apply(&task).await?;
        self.report(
            &task,
            &key.name,
            ResultCode::Synced,
            Some(Outcome::Succeeded),
            format!("{key} {verb}"),
        );
        Ok(())
    }
}

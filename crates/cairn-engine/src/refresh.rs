//! Asks the providers what each object is like now, and records it.

use std::sync::Arc;

use cairn_model::journal::{Change, Record, Replay};
use cairn_model::{Changes, Diagnostic, Diff, OperationKind, ResourceState, Snapshot};
use cairn_provider::{Object, Provider, ProviderError, ReadRequest};
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::execute::now;
use crate::failure::Attempt;
use crate::ledger::Held;
use crate::register::diff_request;
use crate::run::Run;
use crate::{Op, Reason, Step, plan, secrecy};

/// What a refresh does with creates whose outcome is not known.
#[derive(Clone, Debug, Default)]
pub enum PendingCreates {
    #[default]
    Keep,
    /// The user has made sure that the objects do not exist.
    Clear,
}

impl Run {
    /// Returns the refreshed state, which the journal now takes as its base.
    pub(crate) async fn refresh(
        self: Arc<Self>,
        base: Snapshot,
        pending: PendingCreates,
    ) -> Snapshot {
        let refresh = |(entry, state): (usize, &Arc<ResourceState>)| {
            let (run, old) = (&self, Held { entry, state: state.clone() });
            async move { run.refresh_entry(&old).await.map_err(|halt| run.report(&old.state.urn, halt)) }
        };
        let running: FuturesUnordered<_> = base.resources.iter().enumerate().map(refresh).collect();
        let results: Vec<_> = running.collect().await;
        let mut applied: Record = results.into_iter().flatten().flatten().collect();
        if self.is_clean() {
            let settled = self.settle(&base, &pending);
            if !settled.is_empty() && self.commit(settled.clone()).await.is_ok() {
                self.summary().other_changes = true;
                applied.extend(settled);
            }
        }
        let mut replay = Replay::new(base);
        if let Err(error) = replay.apply(&applied) {
            self.abort(Diagnostic::error(error.to_string()));
        }
        self.journal.note(vec![Change::Rebase]);
        replay.snapshot()
    }

    /// After a whole refresh, only the outcome of a create can still be unknown.
    fn settle(&self, base: &Snapshot, pending_creates: &PendingCreates) -> Record {
        let mut record = Record::new();
        for (operation, pending) in base.pending.iter().enumerate() {
            match (pending.kind, pending_creates) {
                (OperationKind::Creating, PendingCreates::Keep) => continue,
                (OperationKind::Creating, PendingCreates::Clear) => {
                    let message =
                        format!("clearing the pending create of {}", pending.resource.urn);
                    self.tell(Diagnostic::new(cairn_model::Severity::Info, message));
                }
                _ => {}
            }
            record.push(Change::End { operation });
        }
        record
    }

    async fn refresh_entry(&self, old: &Held) -> Attempt<Record> {
        let state = &old.state;
        let step = Step {
            op: Op::Refresh,
            reason: Reason::Refreshed,
            urn: state.urn.clone(),
            old: Some(state.clone()),
            new: Some(state.clone()),
            diff: Diff::default(),
        };
        let provider =
            if state.pending_replacement { None } else { self.provider_of(state).await? };
        let Some(provider) = provider else {
            return self.mention(Step { op: Op::Same, ..step }).await.map(|()| Record::new());
        };
        let _permit = self.permit().await?;
        let work = async {
            let live = self.observe(provider.as_ref(), state).await;
            let live = live.map_err(|error| self.provider_failure(&state.urn, &error))?;
            let record = match &live {
                None => vec![Change::Vanish(old.reference())],
                Some((new, _)) if *new == **state => Record::new(),
                Some((new, _)) => vec![old.set(ResourceState { modified: now(), ..new.clone() })],
            };
            if !record.is_empty() {
                self.commit(record.clone()).await?;
            }
            Ok((record, live))
        };
        let finish = |step: &mut Step, (_, live): &(Record, Option<(ResourceState, Diff)>)| {
            step.op = match live {
                None => Op::Delete,
                Some((_, diff)) if diff.changes == Changes::Some => Op::Update,
                Some(_) => Op::Same,
            };
            step.new = live.as_ref().map(|(new, _)| Arc::new(new.clone()));
            step.diff = live.as_ref().map(|(_, diff)| diff.clone()).unwrap_or_default();
        };
        Ok(self.step(step, work, finish).await?.0)
    }

    /// The object's state now, and how far that is from the inputs that it was last given.
    async fn observe(
        &self,
        provider: &dyn Provider,
        old: &ResourceState,
    ) -> Result<Option<(ResourceState, Diff)>, ProviderError> {
        let request = ReadRequest {
            urn: old.urn.clone(),
            id: old.id.clone(),
            inputs: old.inputs.clone(),
            outputs: old.outputs.clone(),
            timeout: old.custom_timeouts.read,
        };
        let (Object { id, outputs, inputs }, reasons) = match provider.read(request).await {
            Ok(None) => return Ok(None),
            Ok(Some(object)) => (object, Vec::new()),
            Err(ProviderError::Partial { object, reasons }) => (*object, reasons),
            Err(error) => return Err(error),
        };
        let mut new = ResourceState {
            id: if id.is_empty() { old.id.clone() } else { id },
            inputs: inputs.unwrap_or_else(|| old.inputs.clone()),
            outputs,
            ..old.clone()
        };
        secrecy::carry(&old.inputs, &mut new.inputs);
        secrecy::carry(&old.outputs, &mut new.outputs);
        secrecy::mark_outputs(&mut new);
        self.reporter.conceal(new.values());
        new.init_errors = reasons.iter().map(|reason| self.reporter.redact(reason)).collect();
        if !reasons.is_empty() {
            let message = format!("it is not healthy: {}", new.init_errors.join("; "));
            self.tell(Diagnostic::warning(message).about(&old.urn));
        }
        let mut diff = if old.external {
            Diff::of_inputs(&old.outputs, &new.outputs)
        } else {
            plan::complete(provider.diff(diff_request(&new, old)).await?, &new.inputs, &old.inputs)
        };
        secrecy::hide_keys(&mut diff, &[&old.inputs, &old.outputs, &new.inputs, &new.outputs]);
        // The question was put backwards, so only the names of the changed properties carry over.
        let paths = diff.detailed.keys().map(|path| cairn_model::PropertyPath::lenient(path));
        diff.changed.extend(paths.filter_map(|path| path.root().map(str::to_owned)));
        Ok(Some((new, Diff { changes: diff.changes, changed: diff.changed, ..Diff::default() })))
    }
}

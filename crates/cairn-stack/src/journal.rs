//! The engine's journal: seals each record's secrets and hands it to the store.

use std::sync::Arc;

use cairn_engine::{Journal, JournalError};
use cairn_model::journal::{Change, Record};
use cairn_model::sealing::{self, SealError};
use cairn_model::{Diagnostic, MAX_DEPTH, Value};
use cairn_secrets::PassphraseKey;
use cairn_state::{JournalWriter, StackName, StackState, Unsaved};
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};

pub(crate) struct SealingJournal {
    pub writer: JournalWriter,
    pub key: Arc<PassphraseKey>,
}

impl SealingJournal {
    fn seal(&self, mut record: Record) -> Result<Record, SealError> {
        let needs_care = |value: &Value| value.contains_secrets() || value.depth() > MAX_DEPTH;
        for resource in record.iter_mut().filter_map(Change::resource_mut) {
            if resource.values().any(needs_care) {
                Arc::make_mut(resource)
                    .values_mut()
                    .try_for_each(|value| sealing::seal(value, self.key.as_ref()))?;
            }
        }
        Ok(record)
    }

    pub(crate) async fn close(&self, name: &StackName) -> Result<(), Diagnostic> {
        let Err(unsaved) = self.writer.close().await else { return Ok(()) };
        let Unsaved { error, only_in_memory } = *unsaved;
        let outlook = match only_in_memory {
            None => "every finished step is in the journal, which the next run picks up".into(),
            Some(state) => rescue(name, &state),
        };
        Err(Diagnostic::error(format!("the checkpoint was not written; {outlook}: {error}")))
    }
}

/// Tries another place for results that the store would not take.
fn rescue(name: &StackName, state: &StackState) -> String {
    let file = format!(
        "cairn-{}-{}-{}.json",
        name.project(),
        name.stack(),
        jiff::Timestamp::now().as_nanosecond()
    );
    let saved = state.to_export().ok().and_then(|export| {
        let paths = [std::env::temp_dir().join(&file), file.into()];
        paths
            .into_iter()
            .find(|path| cairn_document::write_atomically(path, &export, 0o600).is_ok())
    });
    match saved {
        Some(path) => format!(
            "bring back the last results with `cairn stack import --file {}`",
            path.display()
        ),
        None => "the next run lists the steps whose results were not saved".into(),
    }
}

impl Journal for SealingJournal {
    fn commit(&self, record: Record) -> BoxFuture<'static, Result<(), JournalError>> {
        match self.seal(record) {
            Ok(record) => self
                .writer
                .commit(record)
                .map_err(|error| JournalError(format!("the state cannot be saved: {error}")))
                .boxed(),
            Err(error) => std::future::ready(Err(JournalError(error.to_string()))).boxed(),
        }
    }

    fn note(&self, record: Record) {
        self.seal(record).into_iter().for_each(|record| self.writer.note(record));
    }
}

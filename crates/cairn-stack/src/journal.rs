//! The engine's journal: seals each record's secrets and hands it to the store.

use std::sync::Arc;

use cairn_engine::{Journal, JournalError};
use cairn_model::journal::{Change, Record};
use cairn_model::sealing::{self, SealError};
use cairn_model::{Diagnostic, MAX_DEPTH, Value};
use cairn_secrets::Key;
use cairn_state::{JournalWriter, Kept, Unsaved};
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};

pub(crate) struct SealingJournal {
    pub writer: JournalWriter,
    pub key: Arc<Key>,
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

    pub(crate) async fn close(&self) -> Result<(), Diagnostic> {
        let Err(unsaved) = self.writer.close().await else { return Ok(()) };
        let Unsaved { error, kept } = *unsaved;
        let outlook = match kept {
            Kept::InJournal => {
                "every finished step is in the journal, which the next run picks up".into()
            }
            Kept::InFile(path) => format!(
                "the last results are in a file, which `cairn state recover --merge --file {}` brings back",
                path.display()
            ),
            Kept::Nowhere => "the next run lists the steps whose results were not saved".into(),
        };
        Err(Diagnostic::error(format!("the checkpoint was not written; {outlook}: {error}")))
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

//! What the holder of a stack's lock may do.

use std::sync::Arc;

use cairn_model::{Diagnostic, verify};

use crate::checkpoint::hash;
use crate::disk::folder_of;
use crate::journal_file::Line;
use crate::layout::Paths;
use crate::lock::Lock;
use crate::{Disk, DiskFile, JournalWriter, Result, StackName, StackState, Store, StoreError};

/// The lock is held until every clone is dropped.
#[derive(Clone)]
pub struct LockedStack {
    pub(crate) store: Store,
    pub(crate) name: StackName,
    pub(crate) paths: Paths,
    _lock: Arc<Lock>,
}

/// A journal that is open for appending.
pub(crate) struct OpenJournal {
    pub file: Box<dyn DiskFile>,
    pub length: u64,
    /// The hash of the checkpoint that it extends.
    pub checkpoint: String,
}

impl OpenJournal {
    /// Writes over whatever a failed append left.
    pub(crate) fn append(&mut self, line: &Line) -> std::io::Result<()> {
        let bytes = line.encode()?;
        self.file.write_from(self.length, &bytes)?;
        self.file.sync()?;
        self.length += bytes.len() as u64;
        Ok(())
    }
}

impl LockedStack {
    pub(crate) fn new(store: Store, name: StackName, lock: Lock) -> Self {
        Self { paths: store.paths(&name), store, name, _lock: Arc::new(lock) }
    }

    pub(crate) fn disk(&self) -> &Arc<dyn Disk> {
        &self.store.disk
    }

    /// The valid state, after folding in the journal of an interrupted run.
    pub fn load(&self) -> Result<StackState> {
        self.load_with_hash().map(|(state, _)| state)
    }

    fn load_with_hash(&self) -> Result<(StackState, String)> {
        let found = self.store.find(&self.name)?;
        let mut state = found.current()?;
        state.verify()?;
        if let Some(journal) = found.extension()? {
            let file = self.disk().open(&self.paths.journal)?;
            let mut journal =
                OpenJournal { file, length: journal.length, checkpoint: found.hash.clone() };
            let hash = self.fold(&mut journal, &mut state)?;
            return Ok((state, hash));
        }
        if found.journal.is_some() {
            self.remove_journal()?;
        }
        Ok((state, found.hash))
    }

    /// The state, and a journal that extends it once `prepare` has had its say. Nothing is written
    /// before the first commit.
    pub fn begin<E: From<StoreError>>(
        &self,
        prepare: impl FnOnce(&mut StackState) -> std::result::Result<(), E>,
    ) -> std::result::Result<(StackState, JournalWriter), E> {
        let (mut state, hash) = self.load_with_hash()?;
        prepare(&mut state)?;
        Ok((state.clone(), JournalWriter::start(self.clone(), state, hash)?))
    }

    /// Starts the journal, then marks the checkpoint so that Pulumi will not run without it.
    pub(crate) fn mark(&self, base: &StackState, expected_hash: &str) -> Result<OpenJournal> {
        let mut base = base.clone();
        base.touch();
        let marked = base.to_checkpoint(&self.name, true)?;
        let checkpoint = hash(&marked);
        let before = self.store.read_checkpoint(&self.name)?;
        if hash(&before) != expected_hash {
            let error =
                Diagnostic::error("the checkpoint was changed from outside during this run");
            return Err(error.help("nothing was deployed; run the command again").into());
        }
        self.disk().put(&self.paths.backup, &before, false)?;
        let mut journal = OpenJournal {
            file: self.disk().open_below(&self.paths.journal)?,
            length: 0,
            checkpoint,
        };
        journal.append(&Line::header(journal.checkpoint.clone(), base.secrets_provider))?;
        self.disk().sync_folder(folder_of(&self.paths.journal))?;
        self.disk().replace(&self.paths.checkpoint, &marked)?;
        Ok(journal)
    }

    /// Makes `state` the checkpoint in the journal's place, and returns its hash.
    pub(crate) fn fold(&self, journal: &mut OpenJournal, state: &mut StackState) -> Result<String> {
        state.verify()?;
        if hash(&self.store.read_checkpoint(&self.name)?) != journal.checkpoint {
            let cause = "the checkpoint was changed from outside during this run";
            return Err(StoreError::NeedsRecovery(cause.into()));
        }
        state.touch();
        let bytes = state.to_checkpoint(&self.name, false)?;
        let folded = hash(&bytes);
        journal.append(&Line::Fold(folded.clone()))?;
        self.disk().replace(&self.paths.checkpoint, &bytes)?;
        self.remove_journal()?;
        Ok(folded)
    }

    fn remove_journal(&self) -> Result<()> {
        self.disk().remove(&self.paths.reserve)?;
        self.disk().remove(&self.paths.journal)?;
        Ok(self.disk().sync_folder(folder_of(&self.paths.journal))?)
    }

    /// Replaces the state, even a damaged one. The old checkpoint and its journal are kept aside.
    pub fn replace(&self, mut state: StackState) -> Result<()> {
        state.verify()?;
        state.touch();
        let bytes = state.to_checkpoint(&self.name, false)?;
        self.back_up()?;
        self.disk().replace(&self.paths.checkpoint, &bytes)?;
        self.set_journal_aside()
    }

    /// Removes the stack and its history. The last checkpoint stays as the backup.
    pub fn remove(self) -> Result<()> {
        self.back_up()?;
        self.disk().remove(&self.paths.checkpoint)?;
        self.disk().sync_folder(folder_of(&self.paths.checkpoint))?;
        self.set_journal_aside()?;
        for file in self.disk().list(&self.paths.history)? {
            self.disk().remove(&self.paths.history.join(file))?;
        }
        Ok(())
    }

    fn back_up(&self) -> Result<()> {
        // A damaged checkpoint must not take the place of the last good backup.
        let path = match self.load() {
            Ok(_) => self.paths.backup.clone(),
            Err(_) => aside(&self.paths.checkpoint),
        };
        Ok(self.disk().replace(&path, &self.store.read_checkpoint(&self.name)?)?)
    }

    fn set_journal_aside(&self) -> Result<()> {
        if self.disk().exists(&self.paths.journal)? {
            self.disk().rename(&self.paths.journal, &aside(&self.paths.journal))?;
        }
        self.remove_journal()
    }
}

fn aside(path: &std::path::Path) -> std::path::PathBuf {
    path.with_added_extension(format!("{}.replaced", jiff::Timestamp::now().as_nanosecond()))
}

impl StackState {
    pub fn verify(&self) -> Result<()> {
        verify(&self.snapshot).map_err(|error| {
            Diagnostic::error(format!("the stack's state is not valid: {error}"))
                .help("run `cairn stack export --file F`, mend that entry, then `cairn stack import --file F`")
                .into()
        })
    }
}

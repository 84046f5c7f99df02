//! Replacing, renaming and removing a whole stack.

use crate::journal::Journal;
use crate::store::Stored;
use crate::{Compression, HistoryEntry, LockedStack, Result, StackName, StackState, StoreError};

impl LockedStack {
    /// Replaces the state, even a damaged one. The history has it before and after.
    pub fn replace(&self, state: StackState, entry: HistoryEntry) -> Result<()> {
        state.verify()?;
        let (before, journals) = self.give_way(true)?;
        self.write(&before, state)?;
        self.remove_journals(&journals)?;
        self.add_history(entry).map(drop)
    }

    /// Keeps a copy of all that there is, and returns the journals that could not be folded.
    fn give_way(&self, in_history: bool) -> Result<(Stored, Vec<Journal>)> {
        match self.settle() {
            Ok((_, stored)) => {
                self.back_up(&stored)?;
                if in_history {
                    self.keep_in_history(&stored)?;
                }
                Ok((stored, Vec::new()))
            }
            // A damaged checkpoint must not take the place of the last good backup.
            Err(StoreError::NeedsRecovery(_) | StoreError::Invalid(_)) => {
                let stored = self.store.checkpoint(&self.name)?;
                let mut journals = Journal::read_all(self.bucket(), &self.paths)?;
                self.seal(&mut journals)?;
                let aside = |key: &str| {
                    format!("{key}.{}.replaced", jiff::Timestamp::now().as_nanosecond())
                };
                self.bucket().overwrite(&aside(&stored.key), &stored.bytes)?;
                for journal in &journals {
                    let key = aside(&format!("{}/journal", self.paths.journals));
                    self.bucket().overwrite(&key, &journal.segments.joined(self.bucket())?)?;
                }
                if in_history && StackState::from_checkpoint(&stored.key, &stored.bytes).is_ok() {
                    self.keep_in_history(&stored)?;
                }
                Ok((stored, journals))
            }
            Err(error) => Err(error),
        }
    }

    /// Removes the stack, its tags and its history. The last checkpoint stays as the backup.
    pub fn remove(self) -> Result<()> {
        let (_, journals) = self.give_way(false)?;
        let mut rest = self.bucket().keys(&self.paths.history)?;
        rest.extend([self.paths.tags.clone(), self.paths.reserve.clone()]);
        self.lock.confirm()?;
        self.bucket().delete(&Compression::ALL.map(|form| self.paths.checkpoint(form)))?;
        self.remove_journals(&journals)?;
        Ok(self.bucket().delete(&rest)?)
    }

    /// Moves the history and the tags to a new stack that has `state`. This one goes last, and
    /// running it again completes a move that was cut short after the state had arrived.
    pub fn rename(self, name: &StackName, state: StackState) -> Result<()> {
        state.verify()?;
        self.keep_in_history(&self.settle()?.1)?;
        let tags = self.store.tags(&self.name)?;
        let objects = |state: &StackState| {
            state
                .snapshot
                .resources
                .iter()
                .map(|entry| (entry.urn.clone(), entry.id.clone(), entry.created.clone()))
                .collect::<Vec<_>>()
        };
        let is_copied = self.store.read(name).is_ok_and(|there| {
            !there.snapshot.resources.is_empty() && objects(&there) == objects(&state)
        });
        if !is_copied {
            self.store.create(name)?;
            let new = self.store.lock(name)?;
            new.copy_history(&self)?;
            new.write_tags(&tags)?;
            new.write(&new.settle()?.1, state)?;
            new.add_history(HistoryEntry::now("rename", &format!("renamed from {}", self.name)))?;
        }
        self.clone().remove()?;
        self.remove_backups()
    }

    /// Removes the copies of earlier states that are not in the history, Pulumi's among them.
    pub fn remove_backups(&self) -> Result<()> {
        let (folder, _) = self.paths.stem.rsplit_once('/').unwrap_or_default();
        let is_copy = |key: &String| {
            let is_ending = |rest: &str| {
                rest == "bak" || rest.trim_end_matches(".replaced").parse::<u128>().is_ok()
            };
            Compression::ALL.iter().any(|form| {
                key.strip_prefix(&format!("{}.", self.paths.checkpoint(*form)))
                    .is_some_and(is_ending)
            })
        };
        let mut copies = self.bucket().keys(&self.paths.backups)?;
        copies.extend(self.bucket().keys(folder)?.into_iter().filter(is_copy));
        copies.extend(
            self.bucket()
                .keys(&self.paths.journals)?
                .into_iter()
                .filter(|key| key.ends_with(".replaced")),
        );
        self.lock.confirm()?;
        Ok(self.bucket().delete(&copies)?)
    }
}

//! A folder of stacks, and reading one without holding its lock.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cairn_model::Diagnostic;
use cairn_model::journal::Replay;

use crate::checkpoint::hash;
use crate::disk::RealDisk;
use crate::journal_file::JournalFile;
use crate::layout::Paths;
use crate::{Disk, LockedStack, Result, StackName, StackState, StoreError, lock};

const COMPRESSED: [&str; 2] = ["gz", "zst"];

#[derive(Clone)]
pub struct Store {
    pub(crate) disk: Arc<dyn Disk>,
    /// The `.pulumi` folder.
    root: PathBuf,
}

/// A checkpoint and the journal beside it, as found.
pub(crate) struct Found {
    pub hash: String,
    pub state: StackState,
    pub marked: bool,
    pub journal: Option<JournalFile>,
}

impl Store {
    /// The store whose `.pulumi` folder is `root`. Nothing is created until a stack is.
    pub fn local(root: &Path) -> Result<Self> {
        Self::on(Arc::new(RealDisk), root)
    }

    pub fn on(disk: Arc<dyn Disk>, root: &Path) -> Result<Self> {
        let is_flat = match disk.read(&root.join("meta.yaml"))? {
            Some(meta) => match encoding_rs::UTF_8
                .decode(&meta)
                .0
                .lines()
                .find_map(|line| line.strip_prefix("version:"))
                .map(str::trim)
            {
                Some("1") => false,
                Some("0") => true,
                _ => {
                    let message =
                        format!("{}/meta.yaml names no layout that Cairn knows", root.display());
                    return Err(Diagnostic::error(message)
                        .help("it should hold `version: 1`")
                        .into());
                }
            },
            None => disk.list(&root.join("stacks"))?.iter().any(|file| stack_of(file).is_some()),
        };
        if is_flat {
            let refusal =
                Diagnostic::unsupported("a store in the legacy layout, without projects,");
            return Err(refusal.help("run `pulumi state upgrade` first").into());
        }
        Ok(Self { disk, root: root.to_owned() })
    }

    pub(crate) fn paths(&self, name: &StackName) -> Paths {
        Paths::new(&self.root, name)
    }

    /// The stacks of one project, or of all, in order.
    pub fn stacks(&self, project: Option<&str>) -> Result<Vec<StackName>> {
        let folder = self.root.join("stacks");
        let projects = match project {
            Some(project) => vec![project.to_owned()],
            None => self.disk.list(&folder)?,
        };
        let mut names = Vec::new();
        for project in projects {
            let files = self.disk.list(&folder.join(&project))?;
            names.extend(files.iter().filter_map(|file| StackName::new(&project, stack_of(file)?)));
        }
        names.sort();
        names.dedup();
        Ok(names)
    }

    pub fn contains(&self, name: &StackName) -> Result<bool> {
        Ok(self.stacks(Some(name.project()))?.contains(name))
    }

    pub fn create(&self, name: &StackName) -> Result<()> {
        let meta = self.root.join("meta.yaml");
        if !self.disk.exists(&meta)? {
            self.disk.replace(&meta, b"version: 1\n")?;
        }
        let paths = self.paths(name);
        let _lock = lock::acquire(&self.disk, &paths)?;
        if self.contains(name)? {
            return Err(StoreError::Exists(name.stack().into()));
        }
        Ok(self
            .disk
            .replace(&paths.checkpoint, &StackState::default().to_checkpoint(name, false)?)?)
    }

    /// The state with every finished step of a running or interrupted operation. It is not verified.
    pub fn read(&self, name: &StackName) -> Result<StackState> {
        let mut found = self.find(name)?;
        loop {
            let error = match found.current() {
                Ok(state) => return Ok(state),
                Err(error) => error,
            };
            // A running operation may have marked or folded between the two reads.
            let again = self.find(name)?;
            if again.hash == found.hash {
                return again.current().or(Err(error));
            }
            found = again;
        }
    }

    pub fn lock(&self, name: &StackName) -> Result<LockedStack> {
        if !self.contains(name)? {
            return Err(StoreError::NotFound(name.stack().into()));
        }
        let lock = lock::acquire(&self.disk, &self.paths(name))?;
        Ok(LockedStack::new(self.clone(), name.clone(), lock))
    }

    pub fn is_locked(&self, name: &StackName) -> Result<bool> {
        Ok(!lock::files(self.disk.as_ref(), &self.paths(name))?.is_empty())
    }

    /// Removes the locks that Pulumi, or Cairn on another machine, left behind.
    pub fn break_locks(&self, name: &StackName) -> Result<()> {
        lock::break_all(&self.disk, &self.paths(name))
    }

    pub(crate) fn read_checkpoint(&self, name: &StackName) -> Result<Vec<u8>> {
        let path = self.paths(name).checkpoint;
        for extension in COMPRESSED {
            if self.disk.exists(&path.with_added_extension(extension))? {
                let refusal = Diagnostic::unsupported(format!(
                    "the compressed checkpoint {}.{extension}",
                    path.display()
                ));
                return Err(refusal.help("decompress it in place").into());
            }
        }
        self.disk.read(&path)?.ok_or_else(|| StoreError::NotFound(name.stack().into()))
    }

    pub(crate) fn find(&self, name: &StackName) -> Result<Found> {
        let paths = self.paths(name);
        let bytes = self.read_checkpoint(name)?;
        let journal = self.disk.read(&paths.journal)?;
        let journal = journal.map(|bytes| JournalFile::parse(&bytes)).transpose()?;
        let (state, marked) = StackState::from_checkpoint(&paths.checkpoint, &bytes)?;
        Ok(Found { hash: hash(&bytes), state, marked, journal })
    }
}

fn stack_of(file: &str) -> Option<&str> {
    let compressed = file.rsplit_once('.').filter(|(_, extension)| COMPRESSED.contains(extension));
    compressed.map_or(file, |(plain, _)| plain).strip_suffix(".json")
}

impl Found {
    /// The journal, if the checkpoint is the one that it extends.
    pub(crate) fn extension(&self) -> Result<Option<&JournalFile>> {
        let conflict = |cause: &str| Err(StoreError::NeedsRecovery(cause.into()));
        let Some(journal) = &self.journal else {
            return if self.marked {
                conflict("the checkpoint's journal is missing")
            } else {
                Ok(None)
            };
        };
        if journal.folds.contains(&self.hash) {
            return Ok(None);
        }
        if let Some(line) = journal.damaged_lines.first() {
            return conflict(&format!("line {line} of the stack's journal is damaged"));
        }
        match &journal.header {
            Some(header) if header.checkpoint == self.hash => Ok(Some(journal)),
            // The run ended before it had marked the checkpoint.
            _ if journal.changes.is_empty() && !self.marked => Ok(None),
            _ => conflict("the checkpoint was changed from outside while a journal extended it"),
        }
    }

    pub(crate) fn current(&self) -> Result<StackState> {
        let mut state = self.state.clone();
        if let Some(journal) = self.extension()? {
            let mut replay = Replay::new(state.snapshot);
            replay
                .apply(&journal.changes)
                .map_err(|error| StoreError::NeedsRecovery(error.to_string()))?;
            state.snapshot = replay.snapshot();
        }
        Ok(state)
    }
}

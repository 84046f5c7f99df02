//! A disk that keeps, through a power cut, only what was synced.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use cairn_state::{Disk, DiskFile};

/// What becomes of writes that were not synced.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Loss {
    All,
    /// Names arrive, and the first half of each file's new bytes.
    Torn,
    /// Names and lengths arrive, and zeros in place of each file's first new bytes.
    Holes,
}

#[derive(Clone, Default)]
struct File {
    bytes: Vec<u8>,
    synced: Vec<u8>,
}

/// A file's number, or nothing for a folder.
type Names = BTreeMap<PathBuf, Option<usize>>;

#[derive(Default)]
pub(crate) struct Medium {
    files: Vec<File>,
    names: Names,
    synced_names: Names,
    /// The power goes after this many more changes.
    pub changes_left: Option<usize>,
    pub capacity: Option<usize>,
}

impl Medium {
    pub(crate) fn used(&self) -> usize {
        self.names.values().flatten().map(|file| self.files[*file].bytes.len()).sum()
    }
}

#[derive(Clone, Default)]
pub(crate) struct SimulatedDisk(Arc<Mutex<Medium>>);

impl SimulatedDisk {
    pub(crate) fn medium(&self) -> MutexGuard<'_, Medium> {
        self.0.lock().unwrap()
    }

    fn change(&self) -> io::Result<MutexGuard<'_, Medium>> {
        let mut medium = self.medium();
        if let Some(left) = &mut medium.changes_left {
            *left = left.checked_sub(1).ok_or_else(|| io::Error::other("no power"))?;
        }
        Ok(medium)
    }

    pub(crate) fn after_power_cut(&self, loss: Loss) -> Self {
        let medium = self.medium();
        let mut names = if matches!(loss, Loss::All) {
            medium.synced_names.clone()
        } else {
            medium.names.clone()
        };
        let folders = names.clone();
        names.retain(|path, _| {
            path.ancestors().all(|above| above == Path::new("/") || folders.contains_key(above))
        });
        let surviving = |File { bytes, synced }: &File| {
            let new = bytes.strip_prefix(synced.as_slice()).unwrap_or_default();
            let (early, late) = new.split_at(new.len() / 2);
            let bytes = match loss {
                Loss::All => synced.clone(),
                Loss::Torn => [synced, early].concat(),
                Loss::Holes => [synced, &vec![0; early.len()][..], late].concat(),
            };
            File { synced: bytes.clone(), bytes }
        };
        let files = medium.files.iter().map(surviving).collect();
        Self(Arc::new(Mutex::new(Medium {
            files,
            synced_names: names.clone(),
            names,
            ..Medium::default()
        })))
    }
}

impl Disk for SimulatedDisk {
    fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        let medium = self.medium();
        Ok(medium.names.get(path).copied().flatten().map(|file| medium.files[file].bytes.clone()))
    }

    fn exists(&self, path: &Path) -> io::Result<bool> {
        Ok(path == Path::new("/") || self.medium().names.contains_key(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let medium = self.medium();
        let inside = medium.names.keys().filter(|path| path.parent() == Some(folder));
        Ok(inside.map(|path| path.file_name().unwrap().to_string_lossy().into()).collect())
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        self.change()?.names.insert(folder.into(), None);
        Ok(())
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        let medium = &mut *self.change()?;
        medium.synced_names.retain(|path, _| path.parent() != Some(folder));
        medium.synced_names.extend(
            medium.names.clone().into_iter().filter(|(path, _)| path.parent() == Some(folder)),
        );
        Ok(())
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let mut medium = self.change()?;
        let new = medium.files.len();
        medium.files.push(File::default());
        let file =
            medium.names.entry(path.into()).or_insert(Some(new)).ok_or(ErrorKind::IsADirectory)?;
        Ok(Box::new(OpenFile(self.clone(), file)))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut medium = self.change()?;
        let file = medium.names.remove(from).ok_or(ErrorKind::NotFound)?;
        medium.names.insert(to.into(), file);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.change()?.names.remove(path);
        Ok(())
    }
}

struct OpenFile(SimulatedDisk, usize);

impl DiskFile for OpenFile {
    fn write_from(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut medium = self.0.change()?;
        medium.files[self.1].bytes.truncate(offset as usize);
        let room =
            medium.capacity.map_or(usize::MAX, |capacity| capacity.saturating_sub(medium.used()));
        medium.files[self.1].bytes.extend(&bytes[..room.min(bytes.len())]);
        if room < bytes.len() { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    fn sync(&mut self) -> io::Result<()> {
        let file = &mut self.0.change()?.files[self.1];
        file.synced = file.bytes.clone();
        Ok(())
    }

    fn try_lock(&mut self) -> io::Result<bool> {
        Ok(true)
    }
}

//! The file operations that durability rests on, behind a trait so that tests can cut the power.

use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::Path;

/// Nothing is durable until its file, or for a name its folder, has been synced.
pub trait Disk: Send + Sync {
    /// Nothing if there is no such file.
    fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>>;
    fn exists(&self, path: &Path) -> io::Result<bool>;
    /// The names in a folder; none if it is missing.
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;
    fn create_folder(&self, folder: &Path) -> io::Result<()>;
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;
    /// Opens a file for writing, and creates it if need be.
    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Succeeds if there is no such file.
    fn remove(&self, path: &Path) -> io::Result<()>;
}

pub trait DiskFile: Send + Sync {
    /// Makes the file its first `offset` bytes followed by `bytes`.
    fn write_from(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn sync(&mut self) -> io::Result<()>;
    /// Takes a lock that lasts until the file is closed or the process dies.
    fn try_lock(&mut self) -> io::Result<bool>;
}

impl dyn Disk {
    /// Opens a file, after durably creating the folders above it.
    pub(crate) fn open_below(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        self.ensure_folder(folder_of(path))?;
        self.open(path)
    }

    pub(crate) fn ensure_folder(&self, folder: &Path) -> io::Result<()> {
        if self.exists(folder)? {
            return Ok(());
        }
        self.ensure_folder(folder_of(folder))?;
        self.create_folder(folder)?;
        self.sync_folder(folder_of(folder))
    }

    /// Replaces a file whole or not at all. The caller holds the stack's lock.
    pub(crate) fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.put(path, bytes, true)?;
        self.sync_folder(folder_of(path))
    }

    /// Like `replace`, for a copy that a power cut may take.
    pub(crate) fn put(&self, path: &Path, bytes: &[u8], sync: bool) -> io::Result<()> {
        let draft = path.with_added_extension("draft");
        let write = || {
            let mut file = self.open_below(&draft)?;
            file.write_from(0, bytes)?;
            if sync {
                file.sync()?;
            }
            // Pulumi's record of the old file's checksum.
            self.remove(&path.with_added_extension("attrs"))?;
            self.rename(&draft, path)
        };
        write().inspect_err(|_| drop(self.remove(&draft)))
    }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub(crate) struct RealDisk;

fn unless<T: Default>(kind: ErrorKind, result: io::Result<T>) -> io::Result<T> {
    result.or_else(|error| if error.kind() == kind { Ok(T::default()) } else { Err(error) })
}

impl Disk for RealDisk {
    fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        unless(ErrorKind::NotFound, fs_err::read(path).map(Some))
    }

    fn exists(&self, path: &Path) -> io::Result<bool> {
        unless(ErrorKind::NotFound, fs_err::metadata(path).map(|_| true))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let name = |entry: io::Result<fs_err::DirEntry>| {
            Ok(entry?.file_name().to_string_lossy().into_owned())
        };
        let names = fs_err::read_dir(folder).and_then(|entries| entries.map(name).collect());
        unless(ErrorKind::NotADirectory, unless(ErrorKind::NotFound, names))
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        unless(ErrorKind::AlreadyExists, fs_err::create_dir(folder))
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        fs_err::File::open(folder)?.sync_all()
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(
            fs_err::OpenOptions::new().write(true).create(true).truncate(false).open(path)?,
        ))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs_err::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        unless(ErrorKind::NotFound, fs_err::remove_file(path))
    }
}

impl DiskFile for fs_err::File {
    fn write_from(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if self.seek(SeekFrom::End(0))? != offset {
            self.set_len(offset)?;
            self.seek(SeekFrom::Start(offset))?;
        }
        self.write_all(bytes)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.sync_data()
    }

    fn try_lock(&mut self) -> io::Result<bool> {
        match self.file().try_lock() {
            Ok(()) => Ok(true),
            Err(std::fs::TryLockError::WouldBlock) => Ok(false),
            Err(std::fs::TryLockError::Error(error)) => Err(error),
        }
    }
}

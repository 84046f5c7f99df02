//! A stack's lock: a file that Pulumi understands, and a kernel lock that tells Cairn whether the
//! holder still lives.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::checkpoint::to_json;
use crate::layout::Paths;
use crate::{Disk, DiskFile, Result, StoreError};

const WAIT: &str = "wait for that run to end";
const WAIT_OR_CANCEL: &str = "wait for that run to end; if it is dead, run `cairn cancel`";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Holder {
    pid: u32,
    username: String,
    hostname: String,
    timestamp: String,
    /// Whether the holder keeps the guard file locked for as long as it lives.
    cairn: bool,
}

pub(crate) struct Lock {
    disk: Arc<dyn Disk>,
    file: PathBuf,
    _guard: Box<dyn DiskFile>,
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A file that stays is taken over by the next run.
        self.disk.remove(&self.file).ok();
    }
}

pub fn user_name() -> String {
    let id = nix::unistd::getuid();
    nix::unistd::User::from_uid(id).ok().flatten().map_or_else(|| id.to_string(), |user| user.name)
}

pub(crate) fn acquire(disk: &Arc<dyn Disk>, paths: &Paths) -> Result<Lock> {
    let guard = guard(disk, paths)?;
    let own = Holder {
        pid: std::process::id(),
        username: user_name(),
        hostname: nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned(),
        timestamp: jiff::Timestamp::now().to_string(),
        cairn: true,
    };
    // Written beside the guard and moved, because any other file in the folder would count as a lock.
    let draft = paths.guard.with_added_extension("json");
    let file = paths.locks.join(format!("{}.json", uuid::Uuid::new_v4()));
    disk.put(&draft, &to_json(&own)?, true)?;
    disk.ensure_folder(&paths.locks)?;
    disk.rename(&draft, &file)?;
    let lock = Lock { disk: disk.clone(), file, _guard: guard };

    let mut rivals = Vec::new();
    for (file, holder) in holders(disk.as_ref(), paths)? {
        match holder {
            _ if file == lock.file => {}
            Holder { cairn: true, hostname, .. } if hostname == own.hostname => {
                disk.remove(&file)?
            }
            holder => rivals.push((file, holder)),
        }
    }
    if rivals.is_empty() { Ok(lock) } else { Err(locked(&rivals, WAIT_OR_CANCEL)) }
}

pub(crate) fn break_all(disk: &Arc<dyn Disk>, paths: &Paths) -> Result<()> {
    let _guard = guard(disk, paths)?;
    Ok(files(disk.as_ref(), paths)?.iter().try_for_each(|file| disk.remove(file))?)
}

fn guard(disk: &Arc<dyn Disk>, paths: &Paths) -> Result<Box<dyn DiskFile>> {
    let mut guard = disk.open_below(&paths.guard)?;
    if guard.try_lock()? { Ok(guard) } else { Err(locked(&holders(disk.as_ref(), paths)?, WAIT)) }
}

pub(crate) fn files(disk: &dyn Disk, paths: &Paths) -> Result<Vec<PathBuf>> {
    let names = disk.list(&paths.locks)?.into_iter().filter(|name| !name.ends_with(".attrs"));
    Ok(names.map(|name| paths.locks.join(name)).collect())
}

fn holders(disk: &dyn Disk, paths: &Paths) -> Result<Vec<(PathBuf, Holder)>> {
    let mut holders = Vec::new();
    for file in files(disk, paths)? {
        if let Some(bytes) = disk.read(&file)? {
            holders.push((file, serde_json::from_slice(&bytes).unwrap_or_default()));
        }
    }
    Ok(holders)
}

fn locked(holders: &[(PathBuf, Holder)], help: &'static str) -> StoreError {
    let describe = |(file, holder): &(PathBuf, Holder)| {
        let Holder { pid, username, hostname, timestamp, .. } = holder;
        format!("{username}@{hostname} (pid {pid}) since {timestamp}, in {}", file.display())
    };
    let holders = match holders {
        [] => "another run of Cairn".into(),
        _ => holders.iter().map(describe).collect::<Vec<_>>().join(", and by "),
    };
    StoreError::Locked { holders, help }
}

//! Stacks at rest and during an operation. Secrets arrive and leave sealed, so no key is needed.

mod checkpoint;
mod disk;
mod error;
mod history;
mod journal_file;
mod layout;
mod lock;
mod locked;
mod merge;
mod store;
mod writer;

pub use checkpoint::{SecretsProvider, StackState};
pub use disk::{Disk, DiskFile};
pub use error::{Result, StoreError};
pub use history::HistoryEntry;
pub use layout::{ORGANIZATION, StackName};
pub use lock::user_name;
pub use locked::LockedStack;
pub use merge::{Difference, Recovery};
pub use store::Store;
pub use writer::{JournalWriter, Unsaved};

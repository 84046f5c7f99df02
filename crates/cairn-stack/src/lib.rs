//! Wires projects, state, providers and programs into operations on a stack.

mod backend;
mod declaring;
mod environment;
mod error;
mod host;
mod importing;
mod journal;
mod keys;
mod kubernetes;
mod moving;
mod operation;
mod plugins;
mod program;
mod rekeying;
mod renaming;
mod servers;
mod sources;
mod stack;
mod surgery;
mod terraform;
mod versions;
mod workspace;

pub use backend::Backend;
pub use cairn_cloud::{has_credentials, shown_url};
pub use cairn_local::SCHEMA as LOCAL_SCHEMA;
pub use environment::Environment;
pub use error::{Error, Result};
pub use keys::{Passphrases, Purpose};
pub use moving::Move;
pub use operation::{Kind, Operation, Request};
pub use plugins::Plugins;
pub use sources::Source;
pub use stack::{Secrets, Stack};
pub use surgery::Flag;
pub use workspace::Workspace;

//! Wires projects, state, providers and programs into operations on a stack.

mod backend;
mod environment;
mod error;
mod host;
mod journal;
mod keys;
mod kubernetes;
mod operation;
mod plugins;
mod program;
mod servers;
mod stack;
mod surgery;
mod terraform;
mod workspace;

pub use backend::Backend;
pub use cairn_terraform::BRIDGE;
pub use environment::Environment;
pub use error::{Error, Result};
pub use keys::{Passphrases, Purpose};
pub use operation::{Kind, Operation, Request};
pub use plugins::Plugins;
pub use stack::{Secrets, Stack};
pub use workspace::Workspace;

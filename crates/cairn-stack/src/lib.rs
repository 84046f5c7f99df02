//! Wires projects, state, providers and programs into operations on a stack.

mod backend;
mod environment;
mod error;
mod host;
mod journal;
mod keys;
mod operation;
mod plugins;
mod program;
mod stack;
mod surgery;
mod workspace;

pub use backend::Backend;
pub use environment::Environment;
pub use error::{Error, Result};
pub use keys::{Passphrases, Purpose};
pub use operation::{Kind, Operation, Request};
pub use plugins::Plugins;
pub use stack::{Secrets, Stack};
pub use workspace::Workspace;

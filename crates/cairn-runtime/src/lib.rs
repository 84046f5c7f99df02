//! Starts programs without Pulumi's language hosts.

mod launch;
mod node;
mod python;
mod rust;

pub use launch::{Endpoints, Launcher, Machine};
pub use rust::Rust;

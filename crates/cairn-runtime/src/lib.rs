//! Starts TypeScript, JavaScript and Python programs without Pulumi's language hosts.

mod launch;
mod node;
mod python;

pub use launch::{Endpoints, Launcher, Machine};

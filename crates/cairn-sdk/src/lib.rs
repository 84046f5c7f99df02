//! Write Cairn programs in Rust.
//!
//! A program is a function that declares resources in a [`Context`]. Declaring never blocks: what
//! only the cloud can tell arrives as an [`Output`], which other resources take as an input.
//!
//! ```no_run
//! use cairn_sdk::{Context, Result};
//!
//! fn main() {
//!     cairn_sdk::run(|ctx: &Context| -> Result {
//!         let network = ctx.stack_reference("organization/network/prod");
//!         let port: u16 = ctx.config().require("port")?;
//!         let host = network.require::<String>("host");
//!         ctx.export("url", host.map(move |host| format!("https://{host}:{port}")));
//!         Ok(())
//!     })
//! }
//! ```
//!
//! `cairn package add` generates a crate with the resources of a provider.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod asset;
mod config;
mod context;
mod engine;
#[doc(hidden)]
pub mod generated;
mod input;
mod options;
mod output;
mod queue;
mod resource;
mod run;
mod stack_reference;
pub mod testing;
mod wire;

pub use asset::{Archive, Asset};
pub use config::Config;
pub use context::Context;
pub use input::{Any, Input, IntoInput};
pub use options::Options;
pub use output::{Join, Output, join};
pub use resource::Resource;
pub use run::run;
pub use serde_json::{Value, json};
pub use stack_reference::StackReference;

/// Any error, so that `?` works on all of them.
pub type Error = Box<dyn std::error::Error>;

/// What a program returns. After an error nothing is deleted.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

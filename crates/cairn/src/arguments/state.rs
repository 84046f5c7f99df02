//! The commands under `state`.

use std::path::PathBuf;

use cairn_model::Urn;
use clap::{Args, Subcommand};

use super::Yes;

#[derive(Subcommand)]
pub(crate) enum StateCommand {
    /// Forget resources without deleting them
    #[command(aliases = ["delete", "rm"])]
    Remove {
        #[command(flatten)]
        chosen: Chosen,
        /// Forget them even if they are protected
        #[arg(long)]
        force: bool,
        /// Also forget what depends on them
        #[arg(long)]
        target_dependents: bool,
    },
    /// Give a resource another name
    Rename {
        urn: Urn,
        name: String,
        #[command(flatten)]
        yes: Yes,
    },
    /// Move resources and their children to another stack
    Move {
        #[arg(required = true)]
        urns: Vec<Urn>,
        /// The stack that has them [default: the current one]
        #[arg(long, value_name = "STACK")]
        source: Option<String>,
        /// The stack that gets them
        #[arg(long, value_name = "STACK")]
        dest: String,
        /// Move their parents too
        #[arg(long)]
        include_parents: bool,
        #[command(flatten)]
        yes: Yes,
    },
    /// Keep resources from being deleted, until the program says otherwise
    Protect(Chosen),
    /// Let resources be deleted
    Unprotect(Chosen),
    /// Have the next update replace resources
    Taint {
        #[arg(required = true)]
        urns: Vec<Urn>,
        #[command(flatten)]
        yes: Yes,
    },
    /// Take that back
    Untaint(Chosen),
    /// Put entries in order, and drop references to missing ones
    Repair {
        #[command(flatten)]
        yes: Yes,
    },
    /// Settle a journal that does not fit its checkpoint, or results that the store did not take
    Recover {
        /// Add what was recorded to the checkpoint
        #[arg(long)]
        merge: bool,
        /// Keep the checkpoint as it is
        #[arg(long)]
        discard: bool,
        /// The recovery file that a failed run named [default: those on this machine]
        #[arg(long)]
        file: Option<PathBuf>,
    },
}

#[derive(Args)]
pub(crate) struct Chosen {
    pub urns: Vec<Urn>,
    /// Every resource
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub yes: Yes,
}

//! The commands under `stack`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::{Format, Yes};

#[derive(Subcommand)]
pub(crate) enum StackCommand {
    /// Create a stack and select it
    #[command(alias = "new")]
    Init {
        name: Option<String>,
        /// Leave the current stack selected
        #[arg(long)]
        no_select: bool,
        /// How secrets are encrypted; `passphrase`, or the URL of a key service
        #[arg(long, value_name = "PROVIDER")]
        secrets_provider: Option<String>,
    },
    /// Choose the stack that commands use
    Select {
        name: Option<String>,
        /// Create it if it does not exist
        #[arg(long, short)]
        create: bool,
    },
    /// Select no stack
    Unselect,
    /// List the project's stacks
    #[command(alias = "list")]
    Ls {
        /// List the stacks of every project
        #[arg(long, short)]
        all: bool,
        /// List the stacks of this project
        #[arg(long, short)]
        project: Option<String>,
        /// Print JSON
        #[arg(long, short)]
        json: bool,
    },
    /// Remove an empty stack and its file
    #[command(alias = "remove")]
    Rm {
        name: Option<String>,
        #[command(flatten)]
        yes: Yes,
        /// Remove it even if it has resources, which are then abandoned
        #[arg(long, short)]
        force: bool,
        /// Keep Pulumi.STACK.yaml
        #[arg(long)]
        preserve_config: bool,
    },
    /// Show the stack's outputs, or one of them
    Output {
        name: Option<String>,
        #[command(flatten)]
        format: Format,
        /// Print assignments for a POSIX shell
        #[arg(long)]
        shell: bool,
    },
    /// Print the stack's state
    Export {
        /// Write to this file instead
        #[arg(long)]
        file: Option<PathBuf>,
        /// Print secrets in the clear
        #[arg(long)]
        show_secrets: bool,
        /// A version from the history, in place of the current state
        #[arg(long, value_name = "N")]
        version: Option<u64>,
    },
    /// Replace the stack's state by an exported one
    Import {
        /// Read this file instead of standard input
        #[arg(long)]
        file: Option<PathBuf>,
        /// Allow resources that name another stack
        #[arg(long, short)]
        force: bool,
    },
    /// List the stack's versions, the newest first
    #[command(alias = "hist")]
    History {
        #[command(subcommand)]
        command: Option<HistoryCommand>,
        #[command(flatten)]
        page: HistoryPage,
    },
    /// Show how two versions differ
    Diff {
        old: u64,
        /// By default, the current state
        new: Option<u64>,
        #[command(flatten)]
        format: Format,
    },
    /// Make a version the current state, without touching any resource
    Restore {
        version: u64,
        #[command(flatten)]
        yes: Yes,
    },
    /// Give the stack another name, or another project with organization/PROJECT/NAME
    Rename { name: String },
    /// Manage the stack's tags
    #[command(subcommand)]
    Tag(TagCommand),
    /// Write the resources and their references in Graphviz's format
    Graph {
        /// By default, standard output
        file: Option<PathBuf>,
        #[command(flatten)]
        style: GraphStyle,
    },
    /// Encrypt the configuration, the state and the history with a new key
    ChangeSecretsProvider {
        /// `passphrase`, or a URL of awskms, gcpkms, azurekeyvault or hashivault
        provider: String,
    },
}

#[derive(Args)]
pub(crate) struct HistoryPage {
    #[command(flatten)]
    pub format: Format,
    /// Versions to a page; 0 for all
    #[arg(long, default_value = "10", value_name = "N")]
    pub page_size: usize,
    /// The page to show
    #[arg(long, default_value = "1", value_name = "N")]
    pub page: usize,
    /// Dates are always in full.
    #[arg(long, hide = true)]
    full_dates: bool,
}

#[derive(Subcommand)]
pub(crate) enum HistoryCommand {
    /// Remove old versions, and every backup of the checkpoint
    Purge {
        /// How many of the newest versions stay
        #[arg(long, value_parser = clap::value_parser!(u32).range(1..), value_name = "N")]
        keep: u32,
        #[command(flatten)]
        yes: Yes,
    },
}

#[derive(Subcommand)]
pub(crate) enum TagCommand {
    /// Print one tag's value
    Get { name: String },
    /// Set one tag
    Set { name: String, value: String },
    /// Remove one tag
    #[command(alias = "remove")]
    Rm { name: String },
    /// List the tags
    #[command(alias = "list")]
    Ls {
        /// Print JSON
        #[arg(long, short)]
        json: bool,
    },
}

#[derive(Args)]
pub(crate) struct GraphStyle {
    /// Leave out dependencies
    #[arg(long)]
    pub ignore_dependency_edges: bool,
    /// Leave out parents
    #[arg(long)]
    pub ignore_parent_edges: bool,
    /// The colour of dependencies
    #[arg(long, default_value = "#246C60", value_name = "COLOUR")]
    pub dependency_edge_color: String,
    /// The colour of the edges to parents
    #[arg(long, default_value = "#AA6639", value_name = "COLOUR")]
    pub parent_edge_color: String,
    /// Label resources with their names and not their URNs
    #[arg(long)]
    pub short_node_name: bool,
}

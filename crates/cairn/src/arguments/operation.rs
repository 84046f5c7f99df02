//! The flags of `preview`, `up`, `refresh`, `destroy` and `import`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::BoolishValueParser;

use super::{Format, Yes};

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct Confirmation {
    #[command(flatten)]
    pub yes: Yes,
    /// Do not preview first
    #[arg(long, short = 'f')]
    pub skip_preview: bool,
    /// Only preview
    #[arg(long)]
    pub preview_only: bool,
}

#[derive(Args, Default)]
pub(crate) struct Pending {
    /// Forget creates whose outcome is not known, once you are sure that their objects do not exist
    #[arg(long)]
    pub clear_pending_creates: bool,
    /// Leave such creates pending, which is the default
    #[arg(long)]
    pub skip_pending_creates: bool,
    /// Record the object that such a create did make
    #[arg(long, num_args = 1..=2, value_names = ["URN", "ID"])]
    pub import_pending_creates: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Run {
    /// The most provider calls to make at once [default: 4 for each CPU]
    #[arg(
        long,
        short,
        env = "PULUMI_PARALLEL",
        hide_env = true,
        allow_negative_numbers = true,
        value_name = "N"
    )]
    pub parallel: Option<i64>,
    /// Refresh the state first
    #[arg(long, short, num_args = 0..=1, require_equals = true, default_missing_value = "true",
        value_parser = BoolishValueParser::new(), hide_possible_values = true, value_name = "BOOL")]
    pub refresh: Option<bool>,
    /// Exit with code 7 if any resource would change
    #[arg(long)]
    pub expect_no_changes: bool,
    /// Save this in the stack's configuration first
    #[arg(long, short, value_name = "KEY=VALUE")]
    pub config: Vec<String>,
    /// Read the keys of --config as paths
    #[arg(long)]
    pub config_path: bool,
    /// A note for the stack's history
    #[arg(long, short, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    pub message: String,
    /// Stop before the first change if more resources than this would be deleted or replaced
    #[arg(long, value_name = "N")]
    pub max_deletes: Option<usize>,
    /// Write a summary for a pull request to FILE.md, or a page to FILE.html
    #[arg(long, value_parser = report_file, value_name = "FILE")]
    pub report: Vec<PathBuf>,
    /// Write engine events to a file, or send them to tcp://HOST:PORT
    #[arg(long, value_name = "FILE")]
    pub event_log: Option<String>,
    /// The address of an inline Automation API program.
    #[arg(long, hide = true)]
    pub client: Option<String>,
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    pub attach_debugger: Option<String>,
    /// Only `preview` has this flag.
    #[arg(skip)]
    pub import_file: Option<PathBuf>,
    #[arg(long, alias = "policy-pack-config", hide = true)]
    pub policy_pack: Vec<String>,
    #[arg(long, hide = true)]
    pub exec_kind: Option<String>,
    #[arg(long, hide = true)]
    pub exec_agent: Option<String>,
    #[command(flatten)]
    pub show: Show,
}

fn report_file(text: &str) -> Result<PathBuf, &'static str> {
    let is_known = [".md", ".html", ".htm"].iter().any(|end| text.ends_with(end));
    is_known.then(|| text.into()).ok_or("its name must end in .md or .html")
}

#[derive(Args, Clone, Copy, Default)]
#[command(next_help_heading = "Display")]
pub(crate) struct Show {
    /// Show each property that changes
    #[arg(long)]
    pub diff: bool,
    #[command(flatten)]
    pub format: Format,
    /// Show the debug messages of programs and providers
    #[arg(long, short)]
    pub debug: bool,
    /// Show resources that do not change
    #[arg(long)]
    pub show_sames: bool,
    /// Show both halves of each replacement
    #[arg(long)]
    pub show_replacement_steps: bool,
    /// Do not shorten long values
    #[arg(long)]
    pub show_full_output: bool,
    /// Do not show the stack's outputs
    #[arg(long)]
    pub suppress_outputs: bool,
    /// Show steps only when they end
    #[arg(long)]
    pub suppress_progress: bool,
    /// Show the stack's configuration
    #[arg(long)]
    pub show_config: bool,
    /// Resources that are read are always shown.
    #[arg(long, hide = true)]
    pub show_reads: bool,
    /// There are no permalinks.
    #[arg(long, hide = true)]
    pub suppress_permalink: bool,
}

#[derive(Args, Default)]
pub(crate) struct Selection {
    /// Change only this resource; `*` and `**` are wildcards
    #[arg(long, short, value_name = "URN")]
    pub target: Vec<String>,
    /// Also what depends on the targets
    #[arg(long)]
    pub target_dependents: bool,
    /// Leave this resource as it is
    #[arg(long, short = 'x', value_name = "URN")]
    pub exclude: Vec<String>,
    /// Also what depends on the excluded
    #[arg(long)]
    pub exclude_dependents: bool,
    /// After a failure, go on with what does not depend on it
    #[arg(long, env = "PULUMI_CONTINUE_ON_ERROR", hide_env = true)]
    pub continue_on_error: bool,
    /// Run the program before a refresh or a destroy, for its hooks and its providers' configuration
    #[arg(long, env = "PULUMI_RUN_PROGRAM", hide_env = true)]
    pub run_program: bool,
}

#[derive(Args, Default)]
pub(crate) struct Replacement {
    /// Replace this resource even if it is unchanged
    #[arg(long, value_name = "URN")]
    pub replace: Vec<String>,
    /// Both --target and --replace
    #[arg(long, value_name = "URN")]
    pub target_replace: Vec<String>,
}

#[derive(Args)]
pub(crate) struct ImportSource {
    #[arg(value_names = ["TYPE", "NAME", "ID"], num_args = 3)]
    pub resource: Vec<String>,
    /// A JSON file that lists the resources
    #[arg(long, short)]
    pub file: Option<PathBuf>,
    /// Write the declarations to this file
    #[arg(long, short, value_name = "FILE")]
    pub out: Option<PathBuf>,
    #[arg(long, hide = true)]
    pub from: Option<String>,
    /// The resource's parent
    #[arg(long, value_name = "URN")]
    pub parent: Option<String>,
    /// The resource's provider
    #[arg(long, value_name = "URN")]
    pub provider: Option<String>,
    /// The only inputs to keep
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub properties: Vec<String>,
    /// Protect what is imported [default: true]
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub protect: Option<bool>,
    /// Show the declarations to add to the program [default: true]
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub generate_code: Option<bool>,
}

//! `plugin`, `install` and `drift`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::{Format, Yes};

#[derive(Subcommand)]
pub(crate) enum PluginCommand {
    /// Download a plugin into the cache; alone, all that the project needs
    Install {
        /// Such as `resource`
        #[arg(requires = "name")]
        kind: Option<String>,
        name: Option<String>,
        /// By default, the latest
        version: Option<String>,
        /// Where to download it: https://HOST/PATH, github://HOST/OWNER or gitlab://HOST/PROJECT
        #[arg(long, default_value = "", hide_default_value = true, value_name = "URL")]
        server: String,
        /// Unpack this archive instead
        #[arg(long, short, requires = "version")]
        file: Option<PathBuf>,
        /// The archive's SHA-256, in hex
        #[arg(long, value_parser = checksum, value_name = "HEX")]
        checksum: Option<[u8; 32]>,
        /// Install it even if it is there
        #[arg(long)]
        reinstall: bool,
        /// The version is always matched exactly.
        #[arg(long, hide = true)]
        exact: bool,
    },
    /// List the plugins in the cache
    #[command(alias = "list")]
    Ls {
        /// Print JSON
        #[arg(long, short)]
        json: bool,
    },
    /// Remove plugins from the cache
    #[command(alias = "remove")]
    Rm {
        #[arg(required_unless_present = "all")]
        kind: Option<String>,
        name: Option<String>,
        /// A version, or a range such as "<6.0.0"
        version: Option<String>,
        /// Remove every plugin
        #[arg(long, short)]
        all: bool,
        #[command(flatten)]
        yes: Yes,
    },
}

fn checksum(text: &str) -> Result<[u8; 32], &'static str> {
    hex::decode(text).ok().and_then(|bytes| bytes.try_into().ok()).ok_or("write 64 hex digits")
}

#[derive(Args, Default)]
pub(crate) struct Installation {
    /// Leave out providers
    #[arg(long)]
    pub no_plugins: bool,
    /// Leave out libraries
    #[arg(long)]
    pub no_dependencies: bool,
    /// Download plugins again
    #[arg(long)]
    pub reinstall: bool,
    #[arg(long, hide = true)]
    pub use_language_version_tools: bool,
}

#[derive(Args)]
pub(crate) struct Drift {
    /// Check every stack in the store
    #[arg(long, short)]
    pub all: bool,
    #[command(flatten)]
    pub format: Format,
    /// The most provider calls to make at once [default: 4 for each CPU]
    #[arg(long, short, value_name = "N")]
    pub parallel: Option<i64>,
}

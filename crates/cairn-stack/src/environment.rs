//! What the caller has read from the user's environment. Nothing below it reads variables.

use std::path::PathBuf;
use std::sync::Arc;

use cairn_project::Home;
use cairn_runtime::Machine;

use crate::Passphrases;

#[derive(Clone)]
pub struct Environment {
    pub current_folder: PathBuf,
    /// What `~` stands for.
    pub user_folder: PathBuf,
    pub home: Home,
    pub backend_url: Option<String>,
    pub has_access_token: bool,
    /// Whether plugins on `PATH` are passed over.
    pub ignore_ambient_plugins: bool,
    pub machine: Machine,
    pub passphrases: Arc<dyn Passphrases>,
}

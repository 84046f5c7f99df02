//! The environment variables that Cairn reads, and the passphrase.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cairn_model::Diagnostic;
use cairn_project::Home;
use cairn_runtime::Machine;
use cairn_secrets::SecretString;
use cairn_stack::{Environment, Passphrases, Purpose};

use crate::failure::{Exit, Failure, Result};

const PASSPHRASE: &str = "PULUMI_CONFIG_PASSPHRASE";
const PASSPHRASE_FILE: &str = "PULUMI_CONFIG_PASSPHRASE_FILE";

/// Nothing if it is empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
}

pub(crate) fn read(interactive: bool) -> Result<Environment> {
    let current_folder = std::env::current_dir()?;
    let user_folder = std::env::home_dir();
    let home = variable("PULUMI_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(user_folder.as_ref()?.join(".pulumi")));
    let home = home.ok_or_else(|| {
        Failure::new(Exit::General, "there is no home folder", "set HOME or PULUMI_HOME")
    })?;
    Ok(Environment {
        home: Home(current_folder.join(home).components().collect()),
        user_folder: user_folder.unwrap_or_default(),
        terraform_mirrors: (["CAIRN_TF_MIRROR", "TF_PLUGIN_CACHE_DIR"]
            .into_iter()
            .filter_map(variable))
        .flat_map(|list| std::env::split_paths(&list).collect::<Vec<_>>())
        .filter(|folder| !folder.as_os_str().is_empty())
        .map(|folder| current_folder.join(folder))
        .collect(),
        terraform_registry: variable("CAIRN_TF_REGISTRY"),
        temporary_folder: current_folder.join(std::env::temp_dir()),
        current_folder,
        backend_url: variable("PULUMI_BACKEND_URL"),
        has_access_token: variable("PULUMI_ACCESS_TOKEN").is_some(),
        ignore_ambient_plugins: is_on("PULUMI_IGNORE_AMBIENT_PLUGINS"),
        not_on_path: None,
        running_providers: running_providers()?,
        variables: std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect(),
        plugin_variables: Default::default(),
        machine: Machine {
            search_path: std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
                .collect(),
            python_command: variable("PULUMI_PYTHON_CMD"),
            uv_environment: variable("UV_PROJECT_ENVIRONMENT").map(PathBuf::from),
        },
        passphrases: Arc::new(UserPassphrase { interactive, typed: OnceLock::new() }),
    })
}

fn running_providers() -> Result<Vec<(String, u16)>> {
    let pair = |text: &str| {
        text.split_once(':')
            .and_then(|(name, port)| Some((name.trim().to_owned(), port.trim().parse().ok()?)))
    };
    let pairs = variable("PULUMI_DEBUG_PROVIDERS")
        .map_or(Some(Vec::new()), |list| list.split(',').map(pair).collect());
    pairs.ok_or_else(|| {
        Failure::new(
            Exit::Usage,
            "PULUMI_DEBUG_PROVIDERS is not valid",
            "write it as NAME:PORT,NAME:PORT",
        )
    })
}

pub(crate) fn has_passphrase() -> bool {
    std::env::var_os(PASSPHRASE).is_some() || variable(PASSPHRASE_FILE).is_some()
}

struct UserPassphrase {
    interactive: bool,
    typed: OnceLock<SecretString>,
}

impl Passphrases for UserPassphrase {
    fn passphrase(&self, purpose: Purpose) -> std::result::Result<SecretString, Diagnostic> {
        // An empty passphrase is a valid one, unless a file is named too.
        match (std::env::var(PASSPHRASE), variable(PASSPHRASE_FILE)) {
            (Ok(passphrase), file) if !passphrase.is_empty() || file.is_none() => {
                return Ok(passphrase.into());
            }
            (_, Some(file)) => {
                return Ok(cairn_document::read_text(Path::new(&file))?.trim().into());
            }
            _ => {}
        }
        let missing = || {
            Diagnostic::error("the stack's secrets need a passphrase")
                .help(format!("set {PASSPHRASE} or {PASSPHRASE_FILE}"))
        };
        if let Some(typed) = self.typed.get() {
            return Ok(typed.clone());
        }
        if !self.interactive {
            return Err(missing());
        }
        let prompt = dialoguer::Password::new().allow_empty_password(true).report(false);
        let prompt = match purpose {
            Purpose::Unlock => prompt.with_prompt("Passphrase for the stack's secrets"),
            Purpose::Protect => prompt
                .with_prompt("New passphrase for the stack's secrets")
                .with_confirmation("Once more", "They differ."),
        };
        let typed = prompt.interact().map_err(|_| missing())?;
        Ok(self.typed.get_or_init(|| typed.into()).clone())
    }
}

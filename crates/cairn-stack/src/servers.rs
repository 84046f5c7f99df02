//! Who serves a package. What happens to be installed never changes who manages a resource.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, PoisonError};

use cairn_engine::{Plugin, noted_servers};
use cairn_model::{Diagnostic, Severity, Snapshot};
use cairn_project::{Server, Settings};
use cairn_terraform::BRIDGE;

use crate::Plugins;

const BUILTIN: &str = "builtin";
const TERRAFORM: &str = "terraform:";

#[derive(Default)]
pub(crate) struct Servers {
    /// From `Cairn.yaml`, and then as they are written to it.
    listed: Mutex<BTreeMap<String, Server>>,
    /// The state's note for each package that has resources.
    noted: HashMap<String, String>,
    /// Whether a choice that came from what is installed is written down.
    records: bool,
}

impl Servers {
    pub(crate) fn new(settings: Settings, base: &Snapshot, records: bool) -> Self {
        Self { listed: Mutex::new(settings.providers), noted: noted_servers(base), records }
    }

    /// For this process only.
    pub(crate) fn prefer(&self, package: &str, server: Server) {
        self.listed.lock().unwrap_or_else(PoisonError::into_inner).insert(package.into(), server);
    }
}

/// What the state notes on a provider's entry. It is empty for a plugin, as in Pulumi's states.
pub(crate) fn note(server: &Server) -> String {
    match server {
        Server::Plugin => String::new(),
        Server::Builtin => BUILTIN.into(),
        Server::Terraform { source, .. } => format!("{TERRAFORM}{source}"),
    }
}

fn terraform(source: &str) -> Server {
    Server::Terraform {
        source: source.into(),
        version: String::new(),
        overrides: Default::default(),
    }
}

impl Plugins {
    /// `package` is the plugin's own name, unless the plugin is a generic one.
    pub(crate) fn server(&self, package: &str, plugin: &Plugin) -> Server {
        let listed = self
            .servers
            .listed
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(package)
            .cloned();
        let source = cairn_naming::terraform_source(&plugin.name);
        match (listed, self.servers.noted.get(package)) {
            // Its entry would say nothing, so the state has no note for it either.
            _ if plugin.name == cairn_local::PACKAGE => Server::Plugin,
            (Some(Server::Builtin), _) if let Some(source) = source => terraform(source),
            (Some(listed), _) => listed,
            (_, Some(note)) if note == BUILTIN => Server::Builtin,
            (_, Some(note)) => note.strip_prefix(TERRAFORM).map_or(Server::Plugin, terraform),
            _ if plugin.name == cairn_kubernetes::PACKAGE && !self.is_installed(plugin) => {
                Server::Builtin
            }
            _ if (plugin.name != BRIDGE && source.is_none()) || self.is_installed(plugin) => {
                Server::Plugin
            }
            _ if plugin.name == BRIDGE => Server::Builtin,
            _ => {
                source.filter(|source| self.binaries.has(source)).map_or(Server::Plugin, terraform)
            }
        }
    }

    /// Pulumi drops the state's notes, so the choice is kept in `Cairn.yaml` too.
    pub(crate) fn record_server(&self, package: &str, server: Server) -> Result<(), Diagnostic> {
        let mut listed = self.servers.listed.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(project) =
            self.project.as_ref().filter(|_| self.servers.records && !listed.contains_key(package))
        else {
            return Ok(());
        };
        Settings::record(project, package, &server)?;
        let who = match &server {
            Server::Terraform { source, version, .. } => {
                format!("the Terraform provider {source} {version}")
            }
            _ => "Cairn itself".into(),
        };
        self.logger.log(Diagnostic::new(
            Severity::Info,
            format!(
                "`{package}` is served by {who}; Cairn.yaml now says so, and should be committed"
            ),
        ));
        listed.insert(package.into(), server);
        Ok(())
    }
}

/// Adds the other way on to the error for a plugin that is not installed.
pub(crate) fn offer_alternative(missing: Diagnostic, package: &str, plugin: &str) -> Diagnostic {
    let entry = match cairn_naming::terraform_source(plugin) {
        Some(source) => format!("{{terraform: {source}}}"),
        None if plugin == BRIDGE => BUILTIN.into(),
        None if plugin == cairn_kubernetes::PACKAGE => {
            let install = missing.help.clone().unwrap_or_default();
            return missing.help(format!("{install}; or let Cairn serve it, with this in Cairn.yaml:\n  providers:\n    {package}: {BUILTIN}"));
        }
        None => return missing,
    };
    let install = missing.help.clone().unwrap_or_default();
    missing.help(format!("{install}; or let Cairn run the Terraform provider, with this in Cairn.yaml:\n  providers:\n    {package}: {entry}"))
}

//! This machine, as the engine and a YAML program see it during one run.

use std::collections::HashMap;
use std::sync::Arc;

use cairn_engine::Host;
use cairn_local::LocalProvider;
use cairn_model::{Diagnostic, PropertyMap};
use cairn_plugins::{Catalog, Process};
use cairn_project::Project;
use cairn_provider::{Logger, Provider, async_trait};
use cairn_rpc::{RemoteProvider, Server};
use cairn_runtime::Launcher;
use cairn_yaml::SchemaSource;
use tokio::process::Command;
use tokio::sync::{Mutex, OnceCell};

use crate::{Secrets, Workspace};

type Result<T> = std::result::Result<T, Diagnostic>;

pub(crate) struct LocalHost {
    pub project: Arc<Project>,
    pub logger: Arc<dyn Logger>,
    pub engine: Server,
    workspace: Workspace,
    catalog: Catalog,
    launcher: OnceCell<Launcher>,
    plugins: Mutex<Vec<Process>>,
    /// Providers that were started for their schemas and are not configured yet.
    spare: Mutex<HashMap<(String, String), Arc<dyn Provider>>>,
}

pub(crate) fn cannot_listen(error: std::io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot listen on 127.0.0.1: {error}"))
        .help("programs and plugins need the loopback interface")
}

impl LocalHost {
    pub(crate) fn new(
        workspace: &Workspace,
        project: &Arc<Project>,
        logger: Arc<dyn Logger>,
    ) -> Result<Arc<Self>> {
        let environment = &workspace.environment;
        let catalog = Catalog {
            local: project
                .local_plugins
                .iter()
                .map(|plugin| (plugin.name.clone(), plugin.folder.clone()))
                .collect(),
            search_path: if environment.ignore_ambient_plugins {
                Vec::new()
            } else {
                environment.machine.search_path.clone()
            },
            cache: environment.home.plugins(),
        };
        Ok(Arc::new(Self {
            project: project.clone(),
            engine: Server::engine(logger.clone()).map_err(cannot_listen)?,
            logger,
            workspace: workspace.clone(),
            catalog,
            launcher: OnceCell::new(),
            plugins: Mutex::default(),
            spare: Mutex::default(),
        }))
    }

    pub(crate) async fn launcher(&self) -> Result<&Launcher> {
        self.launcher
            .get_or_try_init(|| Launcher::new(&self.project, &self.workspace.environment.machine))
            .await
    }

    async fn plugin_command(&self, package: &str, version: &str) -> Result<Command> {
        if package.strip_prefix("pulumi-") == Some(&self.project.runtime.name)
            && let Some(command) = self.launcher().await?.dynamic_provider(package)
        {
            return Ok(command);
        }
        self.catalog.find(package, version).map(Command::new)
    }

    async fn start(&self, package: &str, version: &str) -> Result<Arc<dyn Provider>> {
        let folder = self.project.program_folder();
        if package == cairn_local::PACKAGE {
            return Ok(Arc::new(LocalProvider::new(folder)));
        }
        let mut command = self.plugin_command(package, version).await?;
        command.arg(self.engine.address().to_string()).current_dir(folder);
        let path = command.as_std().get_program().display().to_string();
        let failed = |cause: String| {
            Diagnostic::error(format!("the provider plugin `{package}` did not start: {cause}"))
                .help(format!("check that {path} runs on this machine"))
        };
        let (process, port) = Process::start_plugin(&mut command, &self.logger)
            .await
            .map_err(|error| failed(error.to_string()))?;
        self.plugins.lock().await.push(process);
        Ok(Arc::new(
            RemoteProvider::connect(package, port)
                .await
                .map_err(|error| failed(error.to_string()))?,
        ))
    }

    /// Ends every plugin, and passes on the last of its output.
    pub(crate) async fn stop(&self) {
        let plugins = std::mem::take(&mut *self.plugins.lock().await);
        futures::future::join_all(plugins.into_iter().map(Process::stop)).await;
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Diagnostic::error(error.to_string()))?
}

#[async_trait]
impl Host for LocalHost {
    async fn start_provider(&self, package: &str, version: &str) -> Result<Arc<dyn Provider>> {
        let spare = self.spare.lock().await.remove(&(package.to_owned(), version.to_owned()));
        match spare {
            Some(provider) => Ok(provider),
            None => self.start(package, version).await,
        }
    }

    async fn hash_assets(&self, mut properties: PropertyMap) -> Result<PropertyMap> {
        let folder = self.project.program_folder();
        blocking(move || cairn_assets::hash_assets(&mut properties, &folder).map(|()| properties))
            .await
    }

    async fn stack_outputs(&self, name: &str) -> Result<PropertyMap> {
        let (workspace, logger, name) =
            (self.workspace.clone(), self.logger.clone(), name.to_owned());
        blocking(move || {
            let stack = workspace.stack(&workspace.parse_name(&name)?, None)?;
            let mut outputs = stack.outputs(Secrets::Sealed)?;
            // Another stack may have another passphrase, and the program may not need its secrets.
            stack.outputs(Secrets::Decrypted).or_else(|error| {
                let cause = Diagnostic::from(error).message;
                logger.log(Diagnostic::warning(format!(
                    "the secret outputs of {name} are left out: {cause}"
                )));
                outputs.retain(|_, value| !value.contains_secrets());
                Ok(outputs)
            })
        })
        .await
    }
}

#[async_trait]
impl SchemaSource for LocalHost {
    async fn schema(&self, package: &str, version: &str) -> Result<String> {
        let provider = self.start(package, version).await?;
        let schema = provider.schema().await.map_err(|error| {
            Diagnostic::error(format!("the schema of `{package}` could not be read: {error}"))
                .help("YAML programs need a provider that answers GetSchema")
        })?;
        self.spare.lock().await.insert((package.to_owned(), version.to_owned()), provider);
        Ok(schema)
    }
}

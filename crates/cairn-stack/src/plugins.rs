//! Starts the provider behind a package, and ends all that it started.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use cairn_document::Document;
use cairn_engine::Plugin;
use cairn_local::LocalProvider;
use cairn_model::Diagnostic;
use cairn_plugins::{Catalog, Installed, MANIFEST, Process};
use cairn_project::{Project, Runtime};
use cairn_provider::{Handshake, Logger, Parameters, Provider, ProviderError, async_trait};
use cairn_rpc::{RemoteProvider, Server};
use cairn_runtime::Launcher;
use cairn_yaml::{Components, SchemaSource};
use tokio::process::Command;
use tokio::sync::{Mutex, OnceCell};

use crate::Environment;

type Result<T> = std::result::Result<T, Diagnostic>;

/// How long a plugin has to answer Cancel before it is killed.
const FAREWELL: Duration = Duration::from_secs(1);

struct Running {
    process: Process,
    provider: Arc<dyn Provider>,
    /// Holds the script that the process runs.
    _launcher: Option<Launcher>,
}

pub struct Plugins {
    pub(crate) engine: Server,
    pub(crate) logger: Arc<dyn Logger>,
    this: Weak<Self>,
    environment: Environment,
    project: Option<Arc<Project>>,
    catalog: Catalog,
    launcher: OnceCell<Launcher>,
    running: Mutex<Vec<Running>>,
    schemas: Mutex<HashMap<(String, String), String>>,
    /// Providers that were started for their schemas and are not configured yet.
    spare: Mutex<HashMap<Plugin, Arc<dyn Provider>>>,
}

pub(crate) fn cannot_listen(error: std::io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot listen on 127.0.0.1: {error}"))
        .help("programs and plugins need the loopback interface")
}

impl Plugins {
    pub fn new(
        environment: &Environment,
        project: Option<Arc<Project>>,
        logger: Arc<dyn Logger>,
    ) -> Result<Arc<Self>> {
        let local = project.iter().flat_map(|project| &project.local_plugins);
        let catalog = Catalog {
            local: local.map(|plugin| (plugin.name.clone(), plugin.folder.clone())).collect(),
            search_path: if environment.ignore_ambient_plugins {
                Vec::new()
            } else {
                environment.machine.search_path.clone()
            },
            not_on_path: environment.not_on_path.clone(),
            cache: environment.home.plugins(),
        };
        let engine = Server::engine(logger.clone()).map_err(cannot_listen)?;
        Ok(Arc::new_cyclic(|this| Self {
            engine,
            logger,
            this: this.clone(),
            environment: environment.clone(),
            project,
            catalog,
            launcher: OnceCell::new(),
            running: Mutex::default(),
            schemas: Mutex::default(),
            spare: Mutex::default(),
        }))
    }

    pub(crate) async fn launcher(&self, project: &Project) -> Result<&Launcher> {
        self.launcher.get_or_try_init(|| Launcher::new(project, &self.environment.machine)).await
    }

    fn folder(&self) -> PathBuf {
        self.project.as_ref().map_or_else(
            || self.environment.current_folder.clone(),
            |project| project.program_folder(),
        )
    }

    /// A new provider that is ready to be configured.
    pub async fn start(&self, plugin: &Plugin) -> Result<Arc<dyn Provider>> {
        if let Some(spare) = self.spare.lock().await.remove(plugin) {
            return Ok(spare);
        }
        let provider = self.launch(plugin).await?;
        if let Some(given) = &plugin.parameterization {
            let package = provider
                .parameterize(Parameters::Value(given.clone()))
                .await
                .map_err(|error| cannot_parameterize(&plugin.name, &error))?;
            if package.name != given.package.name {
                let cause = ProviderError::Failed(format!(
                    "it became `{}` and not `{}`",
                    package.name, given.package.name
                ));
                return Err(cannot_parameterize(&plugin.name, &cause));
            }
        }
        Ok(provider)
    }

    async fn launch(&self, plugin: &Plugin) -> Result<Arc<dyn Provider>> {
        let name = plugin.name.as_str();
        if let Some((_, port)) =
            self.environment.running_providers.iter().find(|(running, _)| running == name)
        {
            return self.attach(name, *port).await;
        }
        if name == cairn_local::PACKAGE {
            return Ok(Arc::new(LocalProvider::new(self.folder())));
        }
        if let Some(project) = self
            .project
            .as_ref()
            .filter(|project| name.strip_prefix("pulumi-") == Some(&project.runtime.name))
            && let Some(command) = self.launcher(project).await?.dynamic_provider(name)
        {
            return self.run(plugin, command, &self.folder(), None).await;
        }
        let mut declared = self.project.iter().flat_map(|project| &project.packages);
        let declared = declared.find(|package| package.plugin == name && plugin.version.is_empty());
        match self
            .catalog
            .find(name, declared.map_or(&plugin.version, |package| &package.version))?
        {
            Installed::Executable(path) => {
                self.run(plugin, Command::new(&path), path.parent().unwrap_or(&path), None).await
            }
            Installed::Source(folder) => {
                let manifest = Document::read(&folder.join(MANIFEST))?;
                let runtime = Runtime::parse(manifest.root())?;
                if runtime.name == "yaml" {
                    return Ok(Arc::new(Components::new(
                        manifest,
                        Arc::new(Schemas(self.this.clone())),
                    )?));
                }
                let launcher =
                    Launcher::for_plugin(&runtime, &folder, &self.environment.machine).await?;
                self.run(plugin, launcher.plugin(), &folder, Some(launcher)).await
            }
        }
    }

    async fn run(
        &self,
        plugin: &Plugin,
        mut command: Command,
        home: &Path,
        launcher: Option<Launcher>,
    ) -> Result<Arc<dyn Provider>> {
        let (name, engine_address) = (&plugin.name, self.engine.address().to_string());
        let failed = |cause: String| {
            Diagnostic::error(format!("the provider plugin `{name}` did not start: {cause}"))
                .help(format!("check that it runs on this machine; it is in {}", home.display()))
        };
        let mapped = plugin
            .env_var_mappings
            .iter()
            .filter_map(|(own, theirs)| Some((theirs, self.environment.variables.get(own)?)));
        command
            .arg(&engine_address)
            .current_dir(self.folder())
            .envs(mapped)
            .envs(&self.environment.plugin_variables);
        let (process, port) = Process::start_plugin(&mut command, &self.logger)
            .await
            .map_err(|error| failed(error.to_string()))?;
        let provider: Arc<dyn Provider> = Arc::new(
            RemoteProvider::connect(name, port).await.map_err(|error| failed(error.to_string()))?,
        );
        self.running.lock().await.push(Running {
            process,
            provider: provider.clone(),
            _launcher: launcher,
        });
        provider
            .handshake(Handshake { engine_address, folder: Some(home.into()) })
            .await
            .map_err(|error| failed(error.to_string()))?;
        self.warn_of_older_version(plugin, provider.as_ref()).await;
        Ok(provider)
    }

    /// A plugin on `PATH` or in the project is used whatever its version.
    async fn warn_of_older_version(&self, plugin: &Plugin, provider: &dyn Provider) {
        let parse = |text: &str| semver::Version::parse(text.trim_start_matches('v')).ok();
        let Some(wanted) = parse(&plugin.version) else { return };
        if let Some(found) = provider
            .version()
            .await
            .ok()
            .and_then(|version| parse(&version))
            .filter(|found| *found < wanted)
        {
            let warning = Diagnostic::warning(format!(
                "the plugin `{}` is version {found}, and the program asks for {wanted}",
                plugin.name
            ));
            self.logger.log(warning.help("upgrade it, or take it off PATH"));
        }
    }

    async fn attach(&self, name: &str, port: u16) -> Result<Arc<dyn Provider>> {
        let engine_address = self.engine.address().to_string();
        let attach = async {
            let provider = RemoteProvider::connect(name, port).await?;
            provider
                .handshake(Handshake { engine_address: engine_address.clone(), folder: None })
                .await?;
            provider.attach(engine_address).await.map(|()| provider)
        };
        Ok(Arc::new(attach.await.map_err(|error| {
            Diagnostic::error(format!("cannot attach to the provider `{name}`: {error}"))
                .help("start it, or correct PULUMI_DEBUG_PROVIDERS")
        })?))
    }

    async fn load_schema(&self, package: &str, version: &str) -> Result<String> {
        let declared = self
            .project
            .iter()
            .flat_map(|project| &project.packages)
            .find(|declared| declared.name == package && !declared.parameters.is_empty());
        let (name, version) =
            declared.map_or((package, version), |declared| (&declared.plugin, &declared.version));
        let plugin = Plugin { name: name.into(), version: version.into(), ..Plugin::default() };
        let provider = self.launch(&plugin).await?;
        let subpackage = match declared {
            Some(declared) => Some(
                provider
                    .parameterize(Parameters::Arguments(declared.parameters.clone()))
                    .await
                    .map_err(|error| cannot_parameterize(name, &error))?,
            ),
            None => self.spare.lock().await.insert(plugin, provider.clone()).and(None),
        };
        provider.schema(subpackage).await.map_err(|error| {
            Diagnostic::error(format!("the schema of `{package}` could not be read: {error}"))
                .help("YAML programs need a provider that answers GetSchema")
        })
    }

    /// Ends every plugin, and passes on the last of its output.
    pub async fn stop(&self) {
        let stop = async |Running { process, provider, _launcher }| {
            tokio::time::timeout(FAREWELL, provider.cancel()).await.ok();
            process.stop().await;
        };
        let running = std::mem::take(&mut *self.running.lock().await);
        futures::future::join_all(running.into_iter().map(stop)).await;
    }
}

fn cannot_parameterize(plugin: &str, error: &ProviderError) -> Diagnostic {
    Diagnostic::error(format!("the plugin `{plugin}` refused its parameters: {error}"))
        .help("check the package's parameters and the plugin's version")
}

#[async_trait]
impl SchemaSource for Plugins {
    async fn schema(&self, package: &str, version: &str) -> Result<String> {
        let mut schemas = self.schemas.lock().await;
        let key = (package.to_owned(), version.to_owned());
        if !schemas.contains_key(&key) {
            schemas.insert(key.clone(), self.load_schema(package, version).await?);
        }
        Ok(schemas[&key].clone())
    }
}

/// For YAML components, which the plugins must not keep alive in turn.
struct Schemas(Weak<Plugins>);

#[async_trait]
impl SchemaSource for Schemas {
    async fn schema(&self, package: &str, version: &str) -> Result<String> {
        self.0
            .upgrade()
            .ok_or_else(|| Diagnostic::error("the run has ended"))?
            .schema(package, version)
            .await
    }
}

//! The project's program, whatever its language.

use std::sync::Arc;

use cairn_model::{Diagnostic, Value};
use cairn_plugins::Process;
use cairn_project::Project;
use cairn_protocol::{Monitor, ProgramError, ProgramInfo};
use cairn_rpc::{LanguageHost, ProgramPlace, Server};
use cairn_runtime::{Endpoints, Go, Launcher, Rust};

use crate::Plugins;
use crate::host::LocalHost;
use crate::plugins::cannot_listen;

pub(crate) enum Program<'a> {
    Yaml(Box<cairn_yaml::Program>),
    Rust(Rust),
    Go(Go),
    Sdk(&'a Launcher),
    Plugin(Box<LanguagePlugin>),
    /// An Automation API program that runs in its caller's process.
    Inline(LanguageHost),
}

/// It ends when dropped.
pub(crate) struct LanguagePlugin {
    pub host: LanguageHost,
    _process: Process,
}

fn place_of(project: &Project) -> ProgramPlace {
    let file =
        project.main.as_ref().filter(|main| !main.is_dir()).and_then(|main| main.file_name());
    let options = project
        .runtime
        .options
        .as_ref()
        .and_then(|node| serde_json::from_value(node.to_json()).ok());
    ProgramPlace {
        root: project.folder().into(),
        folder: project.program_folder(),
        entry: file.map_or(".".into(), |name| name.to_string_lossy().into()),
        options: options.as_ref().and_then(Value::as_object).cloned().unwrap_or_default(),
    }
}

impl LanguagePlugin {
    pub(crate) async fn start(plugins: &Plugins, project: &Project) -> Result<Self, Diagnostic> {
        let (name, engine) = (&project.runtime.name, plugins.engine.address());
        let program = plugins.catalog.find_language(name).ok_or_else(|| {
            let error = project.runtime.location.error(format!(
                "the runtime `{name}` needs pulumi-language-{name}, which is not installed"
            ));
            error.help(format!(
                "put it on PATH; Cairn itself runs yaml, {}",
                cairn_runtime::RUNTIMES.join(", ")
            ))
        })?;
        let mut command = tokio::process::Command::new(&program);
        command.arg(engine.to_string()).current_dir(project.program_folder());
        let (_process, port) =
            Process::start_plugin(&mut command, &plugins.logger).await.map_err(|error| {
                Diagnostic::error(format!("{} did not start: {error}", program.display()))
                    .help("check that it runs on this machine")
            })?;
        let host = LanguageHost::connect(&format!("127.0.0.1:{port}"), &place_of(project)).await?;
        host.handshake(engine).await.map(|()| Self { host, _process })
    }
}

impl<'a> Program<'a> {
    /// Finds out all that can be wrong with the program before it runs.
    pub(crate) async fn load(
        host: &'a LocalHost,
        info: &ProgramInfo,
        client: Option<&str>,
    ) -> Result<Self, Diagnostic> {
        let (project, machine) = (&host.project, &host.plugins.environment.machine);
        match (client, project.runtime.name.as_str()) {
            (Some(address), _) => {
                LanguageHost::connect(address, &place_of(project)).await.map(Self::Inline)
            }
            (_, "yaml") => Self::load_yaml(host, info).await,
            (_, "rust") => {
                Rust::new(&project.runtime, &project.program_folder(), machine).map(Self::Rust)
            }
            (_, "go") => {
                Go::new(&project.runtime, &project.program_folder(), machine).map(Self::Go)
            }
            (_, "nodejs" | "python") => host.plugins.launcher(project).await.map(Self::Sdk),
            _ => {
                LanguagePlugin::start(&host.plugins, project).await.map(Box::new).map(Self::Plugin)
            }
        }
    }

    async fn load_yaml(host: &LocalHost, info: &ProgramInfo) -> Result<Self, Diagnostic> {
        let project = &host.project;
        if let Some((option, _)) =
            project.runtime.options.iter().flat_map(|options| options.entries("")).flatten().next()
        {
            return Err(Diagnostic::unsupported(format!("the runtime option `{}`", option.key()))
                .at(&option.location));
        }
        host.plugins.config.get_or_init(|| info.config.clone());
        let program = cairn_yaml::Program::load(
            &project.document,
            project.main.as_deref(),
            info,
            host.plugins.as_ref(),
        )
        .await?;
        Ok(Self::Yaml(Box::new(program)))
    }

    pub(crate) async fn run(
        &self,
        host: &LocalHost,
        info: &ProgramInfo,
        monitor: Arc<dyn Monitor>,
    ) -> Result<(), ProgramError> {
        let (logger, engine) = (&host.plugins.logger, host.plugins.engine.address());
        let serve = || Server::monitor(monitor.clone(), info.clone()).map_err(cannot_listen);
        let endpoints = |server: &Server| Endpoints { monitor: server.address(), engine };
        match self {
            Self::Yaml(program) => program.run(info, monitor.as_ref()).await,
            Self::Rust(program) => program.run(info, monitor.as_ref(), logger).await,
            Self::Sdk(launcher) => launcher.run(info, endpoints(&serve()?), logger).await,
            Self::Plugin(plugin) => {
                let server = serve()?;
                plugin.host.run(info, server.address(), Vec::new()).await?;
                require_whole_run(&server)
            }
            Self::Inline(client) => {
                client.run(info, serve()?.address(), vec![engine.to_string()]).await
            }
            Self::Go(program) => {
                let server = serve()?;
                program.run(info, endpoints(&server), logger).await?;
                require_whole_run(&server)
            }
        }
    }
}

/// An early exit with 0 looks like the end, and all that was yet to be declared would be deleted.
fn require_whole_run(monitor: &Server) -> Result<(), ProgramError> {
    if monitor.has_stack_outputs() { Ok(()) } else { Err(cairn_runtime::ended_early().into()) }
}

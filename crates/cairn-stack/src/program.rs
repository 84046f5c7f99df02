//! The project's program, whatever its language.

use std::sync::Arc;

use cairn_model::Diagnostic;
use cairn_provider::{Monitor, ProgramError, ProgramInfo};
use cairn_rpc::Server;
use cairn_runtime::{Endpoints, Launcher, Rust};

use crate::host::LocalHost;
use crate::plugins::cannot_listen;

pub(crate) enum Program<'a> {
    Yaml(Box<cairn_yaml::Program>),
    Rust(Rust),
    Sdk(&'a Launcher),
}

impl<'a> Program<'a> {
    /// Finds out all that can be wrong with the program before it runs.
    pub(crate) async fn load(host: &'a LocalHost, info: &ProgramInfo) -> Result<Self, Diagnostic> {
        let project = &host.project;
        if project.runtime.name == "rust" {
            let machine = &host.plugins.environment.machine;
            return Rust::new(&project.runtime, &project.program_folder(), machine).map(Self::Rust);
        }
        if project.runtime.name != "yaml" {
            return host.plugins.launcher(project).await.map(Self::Sdk);
        }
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
        match self {
            Self::Yaml(program) => program.run(info, monitor.as_ref()).await,
            Self::Rust(program) => program.run(info, monitor.as_ref(), &host.plugins.logger).await,
            Self::Sdk(launcher) => {
                let server = Server::monitor(monitor, info.clone()).map_err(cannot_listen)?;
                launcher
                    .run(
                        info,
                        Endpoints {
                            monitor: server.address(),
                            engine: host.plugins.engine.address(),
                        },
                        &host.plugins.logger,
                    )
                    .await
            }
        }
    }
}

//! `package add`.

use std::sync::Arc;

use cairn_model::Diagnostic;
use cairn_stack::Plugins;

use super::Context;
use crate::failure::Result;
use crate::{display, terminal};

pub(crate) async fn add(context: &Context, source: &str, parameters: &[String]) -> Result {
    if source != cairn_stack::BRIDGE {
        let refusal = Diagnostic::unsupported(format!("adding a package from `{source}`"));
        return Err(refusal.help("list it under `packages` in Pulumi.yaml").into());
    }
    let project = cairn_project::Project::find(&context.environment.current_folder)?
        .map(Arc::new)
        .ok_or_else(|| {
            Diagnostic::error("there is no Pulumi.yaml here or above")
                .help("run this in a project's folder")
        })?;
    let plugins = Plugins::new(
        &context.environment,
        Some(project.clone()),
        display::aside(context.global.verbose > 0),
        None,
    )?;
    let added = plugins.add_terraform_package(&project, parameters).await;
    plugins.stop().await;
    let (name, version) = added?;
    terminal::data(format!("Added the package {name} {version}"))?;
    if project.runtime.name != "yaml" {
        terminal::tell(
            "No SDK was generated. One that Pulumi generated for this package works as it is.",
        );
    }
    Ok(())
}

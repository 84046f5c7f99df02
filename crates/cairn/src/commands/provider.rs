//! `provider serve`.

use std::sync::Arc;

use cairn_engine::Plugin;
use cairn_project::Project;
use cairn_stack::Plugins;

use super::Context;
use crate::display;
use crate::environment::variable;
use crate::failure::{Exit, Failure, Result};

/// Set for the plugin that is being served, which may be a script that calls Cairn again.
const SERVING: &str = "CAIRN_SERVING";

pub(crate) async fn serve(context: &Context, name: String) -> Result {
    let mut environment = context.environment.clone();
    let depth = variable(SERVING)
        .and_then(|served| served.strip_prefix(&name)?.strip_prefix(' ')?.parse().ok())
        .unwrap_or(0u8);
    if depth > 1 {
        return Err(Failure::new(
            Exit::General,
            format!("the plugin `{name}` only calls Cairn"),
            "install the real one in the plugin cache",
        ));
    }
    environment.not_on_path = (depth > 0).then(|| name.clone());
    environment.plugin_variables.insert(SERVING.into(), format!("{name} {}", depth + 1));
    // Standard output carries the port.
    let reporter = display::aside(context.global.verbose > 0);
    let project = Project::find(&environment.current_folder)?.map(Arc::new);
    let plugins = Plugins::new(&environment, project, reporter, None)?;
    let provider = plugins.start(&Plugin { name, ..Plugin::default() }).await?;
    Ok(cairn_rpc::serve_plugin(provider).await?)
}

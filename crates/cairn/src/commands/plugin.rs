//! `plugin` and `install`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cairn_model::Diagnostic;
use cairn_project::Project;
use cairn_stack::WantedPlugin;
use semver::{Version, VersionReq};
use serde_json::json;

use super::Context;
use super::package::with_plugins;
use crate::arguments::{Installation, PluginCommand};
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

pub(crate) async fn run(context: &Context, command: PluginCommand) -> Result {
    let cache = context.environment.home.plugins();
    match command {
        PluginCommand::Install {
            kind: Some(kind),
            name: Some(name),
            version,
            server,
            file,
            checksum,
            reinstall,
            ..
        } => {
            let checksums = checksum
                .map(|sum| (cairn_stack::plugin_platform(), sum.into()))
                .into_iter()
                .collect();
            let wanted = WantedPlugin {
                kind,
                name,
                version: version.unwrap_or_default(),
                download_url: server,
                checksums,
            };
            let folder = with_plugins(&context.environment, context, None, async |it| {
                it.install_plugin(wanted, file, reinstall).await
            })
            .await?;
            Ok(terminal::data(folder.map_or("It is installed already".into(), |it| {
                format!("Installed {}", it.display())
            }))?)
        }
        PluginCommand::Install { reinstall, .. } => {
            install(
                context,
                Installation { no_dependencies: true, reinstall, ..Installation::default() },
            )
            .await
        }
        PluginCommand::Ls { json: true } => {
            Ok(terminal::json(&cached(&cache).iter().map(Cached::to_json).collect())?)
        }
        PluginCommand::Ls { json: false } => {
            let row = |it: Cached| {
                [
                    it.name.clone(),
                    it.kind.clone(),
                    it.version.to_string(),
                    format!("{:.1} MB", it.size() as f64 / 1e6),
                ]
            };
            let heads = ["NAME", "KIND", "VERSION", "SIZE"].map(String::from);
            Ok(terminal::table([heads].into_iter().chain(cached(&cache).into_iter().map(row)))?)
        }
        PluginCommand::Rm { kind, name, version, yes, .. } => {
            let range = version.as_deref().map(range).transpose()?;
            let mut chosen = cached(&cache);
            chosen.retain(|it| {
                [(&kind, &it.kind), (&name, &it.name)]
                    .iter()
                    .all(|(wanted, is)| wanted.as_ref().is_none_or(|it| it == *is))
                    && range.as_ref().is_none_or(|range| range.matches(&it.version))
            });
            if chosen.is_empty() {
                return Ok(terminal::data("No plugin matches")?);
            }
            context.confirm(
                yes,
                &format!("This removes {} of the plugins in the cache.", chosen.len()),
                "yes",
            )?;
            for plugin in chosen {
                // A removal that is cut short must not pass for a whole plugin.
                let marker = plugin.folder.with_added_extension("partial");
                fs_err::write(&marker, "")?;
                fs_err::remove_dir_all(&plugin.folder)
                    .and_then(|()| fs_err::remove_file(marker))?;
                terminal::data(format!(
                    "Removed {} {} {}",
                    plugin.kind, plugin.name, plugin.version
                ))?;
            }
            Ok(())
        }
    }
}

/// As in Pulumi, a bare version means exactly that one, and spaces join bounds.
fn range(text: &str) -> Result<VersionReq> {
    let term = |term: &str| match term.trim_start_matches('v') {
        bare if bare.starts_with(|c: char| c.is_ascii_digit()) => format!("={bare}"),
        other => other.into(),
    };
    text.split_whitespace().map(term).collect::<Vec<_>>().join(",").parse().map_err(|_| {
        Failure::new(
            Exit::Usage,
            format!("`{text}` is not a version or a range"),
            "write it as 1.2.3 or '>=1.0.0 <2.0.0'",
        )
    })
}

pub(crate) async fn install(context: &Context, options: Installation) -> Result {
    if options.use_language_version_tools {
        return Err(Diagnostic::unsupported("--use-language-version-tools")
            .help("choose the language's version first")
            .into());
    }
    let project = Project::find(&context.environment.current_folder)?
        .map(Arc::new)
        .ok_or_else(super::package::no_project)?;
    if !options.no_dependencies {
        super::package::generate_missing(context, &project).await?;
    }
    with_plugins(&context.environment, context, Some(project.clone()), async |plugins| {
        if !options.no_dependencies {
            plugins.install_dependencies(&project).await?;
        }
        if options.no_plugins {
            Ok(())
        } else {
            plugins.install_providers(&project, options.reinstall).await
        }
    })
    .await?;
    Ok(terminal::data("Everything is installed")?)
}

struct Cached {
    kind: String,
    name: String,
    version: Version,
    folder: PathBuf,
}

/// Whole installations, by name and version.
fn cached(cache: &Path) -> Vec<Cached> {
    let read = |folder: PathBuf| {
        let (kind, rest) = folder.file_name()?.to_str()?.split_once('-')?;
        let split = |(at, _): (usize, _)| Some((&rest[..at], rest[at + 2..].parse().ok()?));
        let (name, version) = rest.match_indices("-v").find_map(split)?;
        let is_whole = folder.is_dir()
            && !kind.starts_with('.')
            && !folder.with_added_extension("partial").exists();
        is_whole.then(|| Cached {
            kind: kind.into(),
            name: name.into(),
            version,
            folder: folder.clone(),
        })
    };
    let mut all: Vec<_> =
        cache.read_dir().into_iter().flatten().flatten().filter_map(|it| read(it.path())).collect();
    all.sort_by(|a, b| (&a.name, &a.kind, &a.version).cmp(&(&b.name, &b.kind, &b.version)));
    all
}

impl Cached {
    fn size(&self) -> u64 {
        let files = walkdir::WalkDir::new(&self.folder)
            .into_iter()
            .flatten()
            .filter_map(|it| it.metadata().ok());
        files.filter(std::fs::Metadata::is_file).map(|it| it.len()).sum()
    }

    fn to_json(&self) -> serde_json::Value {
        let time = |read: fn(&std::fs::Metadata) -> std::io::Result<std::time::SystemTime>| {
            let time = self
                .folder
                .metadata()
                .and_then(|it| read(&it))
                .ok()
                .and_then(|it| jiff::Timestamp::try_from(it).ok());
            format!("{:.3}", time.unwrap_or_default())
        };
        json!({
            "name": self.name,
            "kind": self.kind,
            "version": self.version.to_string(),
            "size": self.size(),
            "installTime": time(std::fs::Metadata::modified),
            "lastUsedTime": time(std::fs::Metadata::accessed),
        })
    }
}

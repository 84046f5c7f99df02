//! Under a guard, keeps Helm and Kustomize from following a reference out of the checkout.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use cairn_manifests::Manifest;
use cairn_model::Diagnostic;
use serde_json::Value;

use crate::{Result, Site, tree};

fn read(root: &Path, file: &Path) -> Result<Vec<Manifest>> {
    let name = file.strip_prefix(root).unwrap_or(file).to_string_lossy();
    cairn_manifests::documents(&name, &cairn_document::read_text(file)?)
}

/// Both tools match keys whatever their case.
fn members<'a>(
    map: &'a serde_json::Value,
    key: &'a str,
) -> impl Iterator<Item = &'a serde_json::Value> {
    let all = map.as_object().into_iter().flatten();
    all.filter(move |(name, _)| name.to_uppercase() == key.to_uppercase()).map(|(_, value)| value)
}

fn outside(reference: &str) -> Diagnostic {
    // A URL may hold a token.
    let shown =
        if reference.contains(['@', '?']) { "a URL".into() } else { format!("`{reference}`") };
    Diagnostic::error(format!("{shown} is not a path within the repository"))
        .help("commit what it names, or add its repository as a submodule")
}

/// Returns whether the folder is a chart with dependencies.
pub(super) fn check_chart(site: &Site, root: &Path, folder: &Path) -> Result<bool> {
    let files = ["Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock"]
        .map(|name| folder.join(name));
    if site.guard.is_none() || !files[0].is_file() {
        return Ok(false);
    }
    let mut needs = Vec::new();
    for file in files.iter().filter(|file| file.is_file()) {
        for document in read(root, file)? {
            let lists =
                members(&document.object, "dependencies").filter_map(|list| list.as_array());
            needs.extend(lists.flatten().map(|need| (need.clone(), document.location.clone())));
        }
    }
    for (need, location) in &needs {
        for url in members(need, "repository").filter_map(|url| url.as_str()) {
            match url.strip_prefix("file://") {
                Some(path) if tree::inside(root, folder, path).is_none() => Err(outside(url)),
                None if !url.is_empty() => site.admit_url(url),
                _ => Ok(()),
            }
            .map_err(|error| error.at(location))?;
        }
    }
    Ok(!needs.is_empty())
}

/// Kustomize fetches a URL wherever it takes a file, and goes past a proxy for one on loopback.
fn refuse_urls(settings: &Value, names_files: bool) -> Result<()> {
    const KEYS: [&str; 8] = [
        "CONFIGURATIONS",
        "CRDS",
        "ENV",
        "ENVS",
        "FILES",
        "PATCHESSTRATEGICMERGE",
        "PATH",
        "PATHS",
    ];
    match settings {
        Value::String(text) if names_files && text.contains("://") && !is_inline(text) => {
            Err(outside(text))
        }
        Value::Array(items) => items.iter().try_for_each(|item| refuse_urls(item, names_files)),
        Value::Object(members) => members
            .iter()
            .try_for_each(|(key, value)| refuse_urls(value, KEYS.contains(&&*key.to_uppercase()))),
        _ => Ok(()),
    }
}

/// A generator, a transformer or a patch may be written in place.
fn is_inline(text: &str) -> bool {
    let documents = cairn_manifests::documents("", text).unwrap_or_default();
    documents.first().is_some_and(|first| first.object["kind"].is_string())
        && !text.split(char::is_whitespace).next().unwrap_or_default().contains("://")
}

/// Kustomize itself keeps files within their kustomization's folder, but follows folders anywhere.
pub(super) fn check_kustomization(
    root: &Path,
    folder: &Path,
    added: &cairn_manifests::Kustomize,
) -> Result<()> {
    added.patches.iter().try_for_each(|patch| refuse_urls(patch, false))?;
    let follow = |from: &Path, reference: &str| {
        let is_remote = reference.contains([':', '?']) || reference.starts_with("github.com/");
        tree::inside(root, from, reference).filter(|_| !is_remote).ok_or_else(|| outside(reference))
    };
    let added = added.components.iter().map(|component| follow(folder, component));
    let mut waiting = added.chain([Ok(folder.to_owned())]).collect::<Result<Vec<PathBuf>>>()?;
    let mut seen = HashSet::new();
    while let Some(folder) = waiting.pop() {
        let file = cairn_manifests::kustomization_in(&folder);
        let Some(file) = file.filter(|_| seen.insert(folder.clone())) else { continue };
        for document in read(root, &file)? {
            refuse_urls(&document.object, false).map_err(|error| error.at(&document.location))?;
            let keys =
                ["resources", "bases", "components", "generators", "transformers", "validators"];
            let lists = keys.into_iter().flat_map(|key| members(&document.object, key));
            let references =
                lists.filter_map(|list| list.as_array()).flatten().filter_map(|it| it.as_str());
            let is_no_path = |text: &str| {
                is_inline(text)
                    && !text.contains("..")
                    && !text.starts_with('/')
                    && !folder.join(text).exists()
            };
            for reference in references.filter(|text| !is_no_path(text)) {
                waiting.push(
                    follow(&folder, reference).map_err(|error| error.at(&document.location))?,
                );
            }
        }
    }
    Ok(())
}

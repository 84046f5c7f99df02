//! Under a guard, keeps Helm and Kustomize from following a reference out of the checkout.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use cairn_manifests::Manifest;
use cairn_model::Diagnostic;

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

/// Kustomize itself keeps files within their kustomization's folder, but follows folders anywhere.
pub(super) fn check_kustomization(root: &Path, folder: &Path, components: &[String]) -> Result<()> {
    let follow = |from: &Path, reference: &str| {
        let is_remote = reference.contains([':', '?']) || reference.starts_with("github.com/");
        tree::inside(root, from, reference).filter(|_| !is_remote).ok_or_else(|| outside(reference))
    };
    let added = components.iter().map(|component| follow(folder, component));
    let mut waiting = added.chain([Ok(folder.to_owned())]).collect::<Result<Vec<PathBuf>>>()?;
    let mut seen = HashSet::new();
    while let Some(folder) = waiting.pop() {
        let file = cairn_manifests::kustomization_in(&folder);
        let Some(file) = file.filter(|_| seen.insert(folder.clone())) else { continue };
        for document in read(root, &file)? {
            let keys =
                ["resources", "bases", "components", "generators", "transformers", "validators"];
            let lists = keys.into_iter().flat_map(|key| members(&document.object, key));
            let references =
                lists.filter_map(|list| list.as_array()).flatten().filter_map(|it| it.as_str());
            // A generator or a transformer may be written in place.
            let is_inline = |text: &str| {
                text.contains("kind:")
                    && !text.contains("..")
                    && !text.starts_with('/')
                    && !folder.join(text).exists()
            };
            for reference in references.filter(|text| !is_inline(text)) {
                waiting.push(
                    follow(&folder, reference).map_err(|error| error.at(&document.location))?,
                );
            }
        }
    }
    Ok(())
}

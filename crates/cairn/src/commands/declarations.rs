//! The code to paste after an import. Without it the next `up` would delete what was imported.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write as _;

use cairn_codegen::{Language, Package};
use cairn_engine::Import;
use cairn_model::{Diagnostic, ResourceState, Value, package_of, sealing};
use cairn_stack::{Secrets, Stack};

use super::{Context, package};
use crate::arguments::ImportSource;
use crate::failure::Result;
use crate::terminal;

pub(crate) async fn show(
    context: &Context,
    stack: &Stack,
    imports: &[Import],
    source: &ImportSource,
    is_json: bool,
) -> Result {
    if source.generate_code == Some(false) || (is_json && source.out.is_none()) {
        return Ok(());
    }
    let wanted: HashSet<_> = imports
        .iter()
        .filter(|import| import.id.is_some())
        .map(|import| (import.type_token.as_str(), import.name.as_str()))
        .collect();
    let state = stack.state(Secrets::Sealed)?.snapshot;
    let imported = state.resources.iter().map(AsRef::as_ref);
    let imported: Vec<&ResourceState> = imported
        .filter(|it: &&ResourceState| wanted.contains(&(&it.type_token, it.urn.name())))
        .collect();
    let project = stack.project()?;
    let typed = match Language::of_runtime(&project.runtime.name) {
        Some(language) => {
            let read = package::with_plugins(
                &context.environment,
                context,
                Some(project.clone()),
                async |plugins| schemas(plugins, &imported).await,
            );
            // The import is done, so any declarations are better than an error.
            read.await
                .ok()
                .and_then(|packages| cairn_codegen::declarations(language, &packages, &imported))
        }
        None => None,
    };
    let note = match (&typed, Language::of_runtime(&project.runtime.name)) {
        (Some(_), _) => "",
        (None, Some(_)) => " The provider gave no schema for them, so they are in Pulumi YAML.",
        (None, None) => " They are in Pulumi YAML.",
    };
    let code = typed.unwrap_or_else(|| {
        format!("resources:\n{}", imported.into_iter().map(in_yaml).collect::<String>())
    });
    match &source.out {
        Some(path) => Ok(cairn_document::write_atomically(path, code.as_bytes(), 0o644)?),
        None => Ok(terminal::data(format!(
            "\nDeclare these in the program before the next `up`.{note}\n\n{code}"
        ))?),
    }
}

async fn schemas(
    plugins: &cairn_stack::Plugins,
    resources: &[&ResourceState],
) -> std::result::Result<Vec<Package>, Diagnostic> {
    let mut tokens: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for resource in resources {
        tokens
            .entry(package_of(&resource.type_token))
            .or_default()
            .push(resource.type_token.clone());
    }
    let mut packages = Vec::new();
    for (name, mut tokens) in tokens {
        tokens.sort();
        tokens.dedup();
        packages.push(Package::parse(&plugins.package_schema(name, "", Some(&tokens)).await?)?);
    }
    Ok(packages)
}

fn in_yaml(resource: &ResourceState) -> String {
    let quoted = |text: &str| serde_json::json!(text);
    let name = resource.urn.name();
    let mut code = format!(
        "  {}:\n    type: {}\n    properties:\n",
        quoted(name),
        quoted(&resource.type_token)
    );
    for (key, value) in resource.inputs.iter().filter(|(key, _)| !key.starts_with("__")) {
        // A secret becomes a reference to configuration, which fails until it is set.
        let value = match sealing::contains_sealed(value) {
            true => Value::from(format!("${{{name}-{key}}}")).to_exposed_json(),
            false => value.to_exposed_json().replace('$', "$$"),
        };
        writeln!(code, "      {}: {value}", quoted(&key.replace('$', "$$"))).ok();
    }
    let parent = resource.parent.as_ref().filter(|parent| !parent.is_stack());
    let provider = resource
        .provider
        .as_ref()
        .map(|provider| &provider.urn)
        .filter(|urn| !urn.is_default_provider());
    writeln!(code, "    options:\n      protect: {}", resource.protect).ok();
    for (option, urn) in [("parent", parent), ("provider", provider)] {
        urn.iter().for_each(|urn| {
            code.push_str(&format!("      {option}: {}\n", quoted(&format!("${{{}}}", urn.name()))))
        });
    }
    code
}

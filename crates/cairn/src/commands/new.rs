//! `new`. The templates use the built-in package, so that they need no plugin and no cloud.

use cairn_codegen::{Language, Package};
use cairn_model::Diagnostic;

use super::{Context, package};
use crate::arguments::{NewProject, Template};
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

/// Pairs of a path in the project and the template for it.
macro_rules! files {
    ($($path:literal = $template:literal),+) => {
        &[$(($path, include_str!(concat!("../../templates/", $template)))),+]
    };
}

pub(crate) async fn run(
    context: &Context,
    NewProject { template, name, dir, .. }: NewProject,
) -> Result {
    if context.global.stack.is_some() {
        let refusal = Diagnostic::unsupported("`new --stack`");
        return Err(refusal.help("run `cairn stack init` in the new project").into());
    }
    let folder =
        std::path::absolute(dir.as_deref().unwrap_or(&context.environment.current_folder))?;
    let of_folder = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    let name =
        name.unwrap_or_else(|| of_folder.replace(|c| !is_allowed(c), "-").trim_matches('-').into());
    if !name.starts_with(|c: char| c.is_ascii_alphabetic())
        || !name.chars().all(is_allowed)
        || name.len() > 100
    {
        return Err(Failure::new(
            Exit::Usage,
            format!("{name:?} cannot be the name of a new project"),
            "give --name, with a letter and then up to 99 letters, digits, hyphens and underscores",
        ));
    }
    let (language, files): (_, &[(&str, &str)]) = match template {
        Template::Yaml => (None, files!("Pulumi.yaml" = "yaml/project.yaml")),
        Template::Rust => (
            Some(Language::Rust),
            files!("Cargo.toml" = "rust/manifest.toml", "src/main.rs" = "rust/main.rs"),
        ),
        Template::Python => (
            Some(Language::Python),
            files!(
                "__main__.py" = "python/program.py",
                "requirements.txt" = "python/requirements.txt"
            ),
        ),
        Template::Typescript => (
            Some(Language::Nodejs),
            files!(
                "index.ts" = "typescript/program.ts",
                "package.json" = "typescript/manifest.json",
                "tsconfig.json" = "typescript/compiler.json"
            ),
        ),
    };
    let (runtime, ignored) = match language {
        Some(Language::Python) => (
            "\n  name: python\n  options:\n    virtualenv: venv",
            "venv/\n__pycache__/\n*.egg-info/\n",
        ),
        Some(Language::Nodejs) => (" nodejs", "node_modules/\n"),
        _ => (" rust", "target/\n"),
    };
    let project =
        language.map(|_| ("Pulumi.yaml", format!("name: \"{name}\"\nruntime:{runtime}\n")));
    let files = files.iter().map(|(path, text)| (*path, text.replace("PROJECT_NAME", &name)));
    let files: Vec<_> = project.into_iter().chain(files).collect();
    let paths =
        files.iter().map(|(path, _)| *path).chain(["Pulumi.yml", "Pulumi.json", "sdks/cairn"]);
    if let Some(taken) =
        paths.map(|path| folder.join(path)).find(|path| path.symlink_metadata().is_ok())
    {
        let error = Diagnostic::error(format!("{} exists already", taken.display()));
        return Err(error.help("give a new folder with --dir").into());
    }
    for (path, text) in files {
        cairn_document::write_atomically(&folder.join(path), text.as_bytes(), 0o644)?;
    }
    if !folder.join(".gitignore").exists() {
        fs_err::write(
            folder.join(".gitignore"),
            format!("out/\n{}", language.map_or("", |_| ignored)),
        )?;
    }
    if let Some(language) = language {
        package::link::add(
            &folder,
            &folder,
            language,
            &Package::parse(cairn_stack::LOCAL_SCHEMA)?,
        )?;
    }
    let enter = dir.iter().map(|dir| format!("cd {}", dir.display()));
    let install = matches!(language, Some(Language::Nodejs | Language::Python))
        .then(|| "cairn install".into());
    let steps: Vec<_> = enter.chain(install).chain(["cairn up".into()]).collect();
    Ok(terminal::data(format!("Created the project {name}. Next:\n  {}", steps.join("\n  ")))?)
}

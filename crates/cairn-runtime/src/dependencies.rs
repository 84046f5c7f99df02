//! Installs a program's libraries with its own package manager, and finds the plugins that they name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cairn_model::{Diagnostic, Severity};
use cairn_plugins::describe_exit;
use cairn_project::Runtime;
use cairn_protocol::{Logger, PluginChoice};
use serde_json::Value as Json;
use tokio::process::Command;

use crate::Machine;
use crate::launch::{option, wait_for};
use crate::python::{self, Python};

type Result<T> = std::result::Result<T, Diagnostic>;

pub struct Dependencies<'a> {
    pub runtime: &'a Runtime,
    /// The folder of the project's or the plugin's file.
    pub root: &'a Path,
    pub folder: &'a Path,
    pub machine: &'a Machine,
    pub logger: &'a Arc<dyn Logger>,
}

impl Dependencies<'_> {
    pub async fn install(&self) -> Result<()> {
        match self.runtime.name.as_str() {
            "nodejs" => {
                let locks = [
                    ("pnpm-lock.yaml", "pnpm"),
                    ("yarn.lock", "yarn"),
                    ("package-lock.json", "npm"),
                ];
                let locked =
                    |folder: &Path| locks.iter().find(|(file, _)| folder.join(file).is_file());
                let named = option(self.runtime, "packagemanager")?.filter(|name| *name != "auto");
                let manager = named
                    .or(self.folder.ancestors().find_map(locked).map(|lock| lock.1))
                    .unwrap_or("npm");
                if !["npm", "pnpm", "yarn", "bun"].contains(&manager) {
                    return Err(self
                        .runtime
                        .location
                        .error(format!("`{manager}` is not a package manager"))
                        .help("write npm, pnpm, yarn or bun"));
                }
                self.run(self.tool(manager)?.arg("install")).await
            }
            "python" => self.install_python().await,
            "go" => self.run(self.tool("go")?.args(["mod", "tidy"])).await,
            "rust" => self.run(self.tool("cargo")?.arg("build")).await,
            _ => Ok(()),
        }
    }

    async fn install_python(&self) -> Result<()> {
        let is_plugin = self.root.join(cairn_plugins::MANIFEST).is_file();
        let named = option(self.runtime, "virtualenv")?.map(|name| self.root.join(name));
        match python::toolchain(self.runtime, self.folder, named.is_some())? {
            "poetry" => self.run(self.tool("poetry")?.args(["install", "--no-ansi"])).await,
            "uv" => {
                let environment = named.iter().map(|path| ("UV_PROJECT_ENVIRONMENT", path));
                self.run(self.tool("uv")?.arg("sync").envs(environment)).await
            }
            _ => {
                let mut python = python::system_python(self.machine)?;
                if let Some(environment) = named.or(is_plugin.then(|| self.root.join("venv"))) {
                    if !environment.join("bin/python").exists() {
                        self.run(Command::new(&python).args(["-m", "venv"]).arg(&environment))
                            .await?;
                    }
                    python = environment.join("bin/python");
                }
                let inside =
                    self.folder.ancestors().take_while(|folder| folder.starts_with(self.root));
                let listed = inside
                    .map(|folder| folder.join("requirements.txt"))
                    .find(|file| file.is_file());
                let mut pip = Command::new(python);
                pip.args(["-m", "pip", "install", "--disable-pip-version-check"]);
                match listed {
                    // Paths in the list start from its folder.
                    Some(file) => {
                        pip.args(["-r", "requirements.txt"]).current_dir(file.with_file_name(""))
                    }
                    None if self.folder.join("pyproject.toml").is_file() => pip.arg("."),
                    None => {
                        return Err(Diagnostic::error("the program has no requirements.txt")
                            .help("write one that lists `pulumi`"));
                    }
                };
                self.run(&mut pip).await
            }
        }
    }

    fn tool(&self, name: &str) -> Result<Command> {
        self.machine.require(name).map(Command::new)
    }

    async fn run(&self, command: &mut Command) -> Result<()> {
        if command.as_std().get_current_dir().is_none() {
            command.current_dir(self.folder);
        }
        let program =
            Path::new(command.as_std().get_program()).file_name().unwrap_or_default().to_owned();
        let words = [program.as_os_str()].into_iter().chain(command.as_std().get_args());
        let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        self.logger.log(Diagnostic::new(Severity::Info, format!("Running {line}")));
        match wait_for(command, Vec::new(), self.logger).await? {
            status if status.success() => Ok(()),
            status => Err(Diagnostic::error(format!("`{line}` {}", describe_exit(status)))
                .help("see its output for the cause")),
        }
    }

    /// Each by its name, as the installed SDKs declare it.
    pub async fn plugins(&self) -> Result<Vec<(String, PluginChoice)>> {
        let mut found = Vec::new();
        match self.runtime.name.as_str() {
            "nodejs" => {
                let modules = self.folder.ancestors().map(|folder| folder.join("node_modules"));
                let packages =
                    modules.filter(|it| it.is_dir()).take(1).flat_map(|it| children(&it));
                let is_scope = |path: &Path| {
                    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"))
                };
                for package in
                    packages.flat_map(|it| if is_scope(&it) { children(&it) } else { vec![it] })
                {
                    let manifest = read(&package.join("package.json"));
                    let name = manifest["name"].as_str().unwrap_or_default().rsplit('/').next();
                    found.extend(declared(
                        &manifest["pulumi"],
                        name.unwrap_or_default(),
                        manifest["version"].as_str(),
                    ));
                }
            }
            "python" => {
                let python =
                    Python::new(self.runtime, self.root, self.folder, self.machine).await?;
                for folder in lines(&mut python.search_path(), self.folder).await {
                    for package in children(Path::new(&folder)) {
                        let name = package
                            .file_name()
                            .unwrap_or_default()
                            .to_string_lossy()
                            .replace("pulumi_", "");
                        found.extend(declared(
                            &read(&package.join("pulumi-plugin.json")),
                            &name,
                            None,
                        ));
                    }
                }
            }
            "go" => {
                let format = "{{if .Module}}{{.Module.Version}} {{.Dir}}{{end}}";
                for line in
                    lines(self.tool("go")?.args(["list", "-deps", "-f", format, "."]), self.folder)
                        .await
                {
                    let Some((version, folder)) = line.split_once(' ') else { continue };
                    found.extend(declared(
                        &read(&Path::new(folder).join("pulumi-plugin.json")),
                        "",
                        Some(version),
                    ));
                }
            }
            _ => {}
        }
        Ok(found)
    }
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}

/// Null for a library that has no such file. A plugin that is missed here is fetched when needed.
fn read(path: &Path) -> Json {
    std::fs::read(path)
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default()
}

async fn lines(command: &mut Command, folder: &Path) -> Vec<String> {
    let output = command.current_dir(folder).kill_on_drop(true).output().await;
    String::from_utf8_lossy(&output.map(|it| it.stdout).unwrap_or_default())
        .lines()
        .map(Into::into)
        .collect()
}

fn declared(note: &Json, name: &str, version: Option<&str>) -> Option<(String, PluginChoice)> {
    let choice = PluginChoice {
        version: note["version"].as_str().or(version)?.trim_start_matches('v').into(),
        download_url: note["server"].as_str().unwrap_or_default().into(),
        ..PluginChoice::default()
    };
    let name = note["name"].as_str().unwrap_or(name);
    (note["resource"] == true && !name.is_empty()).then(|| (name.into(), choice))
}

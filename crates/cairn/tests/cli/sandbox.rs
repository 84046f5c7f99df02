//! A project, a home and a cloud in a temporary folder, with a cleared environment.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use cairn_test_cluster::{Server, free_port, is_listening};
pub(crate) use cairn_test_cluster::{tool, wait_until};
use nix::sys::signal::Signal;
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const PASSPHRASE: &str = "correct horse";

pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub(crate) fn fixture(path: &str) -> PathBuf {
    repository("crates/cairn/tests/fixtures").join(path)
}

pub(crate) struct Sandbox {
    folder: TempDir,
    variables: Vec<(String, Option<String>)>,
}

impl Sandbox {
    pub(crate) fn empty() -> Self {
        let sandbox = Self { folder: tempfile::tempdir().unwrap(), variables: Vec::new() };
        ["project", "home", "cloud", "bin", "tmp"]
            .iter()
            .for_each(|name| fs::create_dir(sandbox.outside(name)).unwrap());
        // Node is taken out of its folder, because Pulumi is installed there too.
        symlink(tool("conda/bin/node"), sandbox.outside("bin/node")).unwrap();
        symlink(tool("node/node_modules"), sandbox.outside("node_modules")).unwrap();
        sandbox
    }

    /// The project `app` with the stack `dev`, which gets its key when it first needs one.
    pub(crate) fn project(rest: &str) -> Self {
        let sandbox = Self::empty();
        sandbox.write("Pulumi.yaml", format!("name: app\n{rest}"));
        Output::of(sandbox.command("stack init dev").env_remove("PULUMI_CONFIG_PASSPHRASE")).ok();
        sandbox
    }

    pub(crate) fn yaml(program: &str) -> Self {
        Self::project(&format!("runtime: yaml\n{program}"))
    }

    pub(crate) fn set_yaml(&self, program: &str) {
        self.write("Pulumi.yaml", format!("name: app\nruntime: yaml\n{program}"));
    }

    pub(crate) fn python(program: &str) -> Self {
        let sandbox = Self::project("runtime: python\n");
        sandbox.set_python(program);
        sandbox
    }

    pub(crate) fn set_python(&self, program: &str) {
        let imports =
            "import pulumi\nfrom pulumi import ResourceOptions as Options\nfrom things import *\n";
        self.write("__main__.py", format!("{imports}{program}\n"));
    }

    pub(crate) fn javascript(program: &str) -> Self {
        let sandbox = Self::project("runtime:\n  name: nodejs\n  options: {typescript: false}\n");
        sandbox.write("package.json", "{}");
        sandbox.set_javascript(program);
        sandbox
    }

    pub(crate) fn set_javascript(&self, program: &str) {
        let thing = "(name, inputs, opts) => new pulumi.CustomResource('test:index/thing:Thing', name, {address: undefined, ...inputs}, opts)";
        self.write(
            "index.js",
            format!(
                "const pulumi = require('@pulumi/pulumi');\nconst thing = {thing};\n{program}\n"
            ),
        );
    }

    pub(crate) fn outside(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.outside("project").join(path)
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    /// Written by a child, because a file that this process has open cannot be run by another thread's.
    pub(crate) fn write_script(&self, path: &str, script: &str) {
        self.write(path, "");
        let mut write = Command::new("sh");
        write
            .args(["-c", "rm \"$0\"; printf '#!/bin/sh\\n%s\\n' \"$1\" >\"$0\""])
            .arg(self.path(path))
            .arg(script);
        assert!(write.status().unwrap().success());
        fs::set_permissions(self.path(path), PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub(crate) fn set_variable(&mut self, name: &str, value: Option<&str>) {
        self.variables.push((name.into(), value.map(str::to_owned)));
    }

    pub(crate) fn set_variables(&mut self, variables: &[(&str, &str)]) {
        variables.iter().for_each(|(name, value)| self.set_variable(name, Some(value)));
    }

    /// Sends requests for any other host to a server of the test's own.
    pub(crate) fn divert_other_hosts(&mut self, url: &str) {
        self.set_variables(&[("HTTP_PROXY", url), ("HTTPS_PROXY", url), ("NO_PROXY", "127.0.0.1")]);
    }

    /// Starts a server on the port that `command` is given.
    pub(crate) fn serve(&self, name: &str, command: impl FnOnce(&str) -> Command) -> (Server, u16) {
        let (port, log) = (free_port(), self.outside(&format!("cloud/{name}.log")));
        let server = Server::spawn(
            command(&port.to_string()).current_dir(self.outside("cloud")),
            log,
            Signal::SIGKILL,
        );
        (server.ready(|| is_listening(port)), port)
    }

    pub(crate) fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let search_path = [
            self.outside("bin"),
            fixture("bin"),
            tool("python/bin"),
            "/usr/bin".into(),
            "/bin".into(),
        ];
        let mut command = Command::new(program);
        command
            .env_clear()
            .current_dir(self.path(""))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
            .env("PATH", std::env::join_paths(search_path).unwrap())
            .env("PYTHONPATH", fixture(""));
        command
            .env("HOME", self.outside("home"))
            .env("TMPDIR", self.outside("tmp"))
            .env("TEST_CLOUD", self.outside("cloud"));
        command.env("PULUMI_CONFIG_PASSPHRASE", PASSPHRASE).env("USER", "tester");
        command.env("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true");
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// `arguments` are split as a shell would.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_cairn"));
        command.args(shlex::split(arguments).unwrap());
        command
    }

    pub(crate) fn cairn(&self, arguments: &str) -> Output {
        Output::of(&mut self.command(arguments))
    }

    pub(crate) fn pulumi(&self, arguments: &str) -> Output {
        self.pulumi_at(&tool("conda/bin/pulumi"), arguments)
    }

    pub(crate) fn pulumi_at(&self, binary: &Path, arguments: &str) -> Output {
        let mut command = self.program(binary);
        command.args(shlex::split(arguments).unwrap()).arg("--non-interactive");
        command.env("PULUMI_SKIP_UPDATE_CHECK", "true");
        // Pulumi takes `~` from the user database, so both places are spelled out.
        command.env("PULUMI_HOME", self.outside("home/.pulumi"));
        if !self.variables.iter().any(|(name, _)| name == "PULUMI_BACKEND_URL") {
            command.env("PULUMI_BACKEND_URL", format!("file://{}", self.outside("home").display()));
        }
        Output::of(&mut command)
    }

    /// Puts a plugin on `PATH` that has Cairn serve the package.
    pub(crate) fn serve_through_cairn(&self, package: &str) {
        let script =
            format!("exec '{}' provider serve {package} \"$@\"", env!("CARGO_BIN_EXE_cairn"));
        self.write_script(&format!("../bin/pulumi-resource-{package}"), &script);
    }

    #[track_caller]
    pub(crate) fn up(&self) -> Output {
        self.cairn("up --yes --skip-preview").ok()
    }

    #[track_caller]
    pub(crate) fn outputs(&self) -> Value {
        self.cairn("stack output --json --show-secrets").ok().json()
    }

    #[track_caller]
    pub(crate) fn state(&self) -> Value {
        self.cairn("stack export").ok().json()["deployment"].take()
    }

    #[track_caller]
    pub(crate) fn entry(&self, name: &str) -> Value {
        let state = self.state();
        let is_named =
            |entry: &&Value| entry["urn"].as_str().unwrap().ends_with(&format!("::{name}"));
        state["resources"].as_array().unwrap().iter().find(is_named).unwrap().clone()
    }

    pub(crate) fn checkpoint(&self) -> PathBuf {
        self.outside("home/.pulumi/stacks/app/dev.json")
    }

    /// Turns one of the test provider's faults on or off.
    pub(crate) fn fault(&self, name: &str, on: bool) {
        let path = self.outside("cloud").join(name);
        if on { fs::write(path, "") } else { fs::remove_file(path) }.unwrap();
    }

    /// Every change that the test provider has made.
    pub(crate) fn calls(&self) -> Vec<String> {
        fs::read_to_string(self.outside("cloud/calls"))
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// Checks that no file of the state or the configuration holds `secret`.
    #[track_caller]
    pub(crate) fn assert_not_stored(&self, secret: &str) {
        let found = Output::of(self.program("grep").args([
            "-rlF",
            "--",
            secret,
            "../home",
            "../tmp",
            "Pulumi.dev.yaml",
        ]));
        assert_eq!(found.stdout, "");
    }
}

#[derive(Debug)]
pub(crate) struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub(crate) fn of(command: &mut Command) -> Self {
        Self::wait(command.spawn().unwrap())
    }

    pub(crate) fn with_input(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        Self::wait(child)
    }

    pub(crate) fn wait(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let output = Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        };
        assert!(!output.stderr.contains("panicked"), "{}", output.stderr);
        output
    }

    fn all(&self) -> String {
        format!("{:.5000}{:.5000}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.all());
        self
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}",
            self.all()
        );
        self
    }

    #[track_caller]
    pub(crate) fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in:\n{}",
            self.all()
        );
        self
    }

    /// Exit code 1, with one error that names `cause` and a next step.
    #[track_caller]
    pub(crate) fn refuses(self, cause: &str) -> Self {
        assert_eq!(
            self.stderr.lines().filter(|line| line.starts_with("error: ")).count(),
            1,
            "{}",
            self.all()
        );
        self.exits(1).says(cause).says("\nhelp: ")
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

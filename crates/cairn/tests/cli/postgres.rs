//! A real PostgreSQL on loopback.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use cairn_test_cluster::{Server, free_port};
use nix::sys::signal::Signal;
use tempfile::TempDir;

use crate::sandbox::{Output, Sandbox, tool};

pub(crate) const ADMIN_PASSWORD: &str = "admin-password";
const NOBODY: u32 = 65534;

pub(crate) struct Postgres {
    _server: Server,
    _folder: TempDir,
    pub port: u16,
}

impl Postgres {
    /// PostgreSQL refuses to run as root, and another user may not be let into the repository or
    /// the sandbox. So it runs from a copy in `/tmp`.
    pub(crate) fn start(sandbox: &Sandbox) -> Self {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let root = folder.path();
        let copy = "mkdir \"$0/bin\" \"$0/lib\" && cp bin/initdb bin/postgres \"$0/bin\" \
            && cp -P lib/*.so* \"$0/lib\" && cp -RP share \"$0\" && chmod -R a+rX \"$0\"";
        let mut shell = sandbox.program("sh");
        Output::of(shell.args(["-c", copy]).arg(root).current_dir(tool("conda"))).ok();
        fs::write(root.join("password"), ADMIN_PASSWORD).unwrap();
        fs::set_permissions(root.join("password"), PermissionsExt::from_mode(0o644)).unwrap();

        let user = nix::unistd::geteuid().is_root().then_some(NOBODY);
        chown(root, user, user).unwrap();
        let program = |name: &str, arguments: &str| -> Command {
            let mut command = sandbox.program(root.join("bin").join(name));
            command.args(arguments.split(' ')).current_dir(root).env("PGDATA", root.join("data"));
            if let Some(user) = user {
                command.uid(user).gid(user);
            }
            command
        };
        let setup = "--username=admin --pwfile=password --auth=scram-sha-256 --encoding=UTF8 -N";
        Output::of(&mut program("initdb", setup)).ok();

        let port = free_port();
        let options = format!("-h 127.0.0.1 -p {port} -F --unix_socket_directories=");
        let is_ready = || psql(sandbox, port, "admin", ADMIN_PASSWORD, "select").code == Some(0);
        let mut postgres = program("postgres", &options);
        let log = sandbox.outside("cloud/postgres.log");
        let server = Server::spawn(&mut postgres, log, Signal::SIGQUIT).ready(is_ready);
        Self { _server: server, _folder: folder, port }
    }

    #[track_caller]
    pub(crate) fn query(&self, sandbox: &Sandbox, sql: &str) -> String {
        psql(sandbox, self.port, "admin", ADMIN_PASSWORD, sql).ok().stdout.trim().to_owned()
    }
}

pub(crate) fn psql(sandbox: &Sandbox, port: u16, user: &str, password: &str, sql: &str) -> Output {
    let mut command = sandbox.program(tool("conda/bin/psql"));
    let address = format!("host=127.0.0.1 port={port} user={user} dbname=postgres");
    command.args(["--no-psqlrc", "--no-align", "--tuples-only", "--command", sql, &address]);
    Output::of(command.env("PGPASSWORD", password))
}

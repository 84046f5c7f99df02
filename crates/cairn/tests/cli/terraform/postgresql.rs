//! `@pulumi/postgresql`, against a real PostgreSQL.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use cairn_test_cluster::{Server, free_port};
use nix::sys::signal::Signal;
use tempfile::TempDir;

use super::with_mirror;
use crate::sandbox::{Output, Sandbox, tool};

const ADMIN_PASSWORD: &str = "admin-password";
const NOBODY: u32 = 65534;

struct Postgres {
    _server: Server,
    _folder: TempDir,
    port: u16,
}

impl Postgres {
    /// PostgreSQL refuses to run as root, and another user may not be let into the repository or
    /// the sandbox. So it runs from a copy in `/tmp`.
    fn start(sandbox: &Sandbox) -> Self {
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
    fn query(&self, sandbox: &Sandbox, sql: &str) -> String {
        psql(sandbox, self.port, "admin", ADMIN_PASSWORD, sql).ok().stdout.trim().to_owned()
    }
}

fn psql(sandbox: &Sandbox, port: u16, user: &str, password: &str, sql: &str) -> Output {
    let mut command = sandbox.program(tool("conda/bin/psql"));
    let address = format!("host=127.0.0.1 port={port} user={user} dbname=postgres");
    command.args(["--no-psqlrc", "--no-align", "--tuples-only", "--command", sql, &address]);
    Output::of(command.env("PGPASSWORD", password))
}

const PROGRAM: &str = "
const postgresql = require('@pulumi/postgresql');
const random = require('@pulumi/random');
const password = new random.RandomPassword('password', {length: 24, special: false});
const role = new postgresql.Role('role', {
    name: 'shopkeeper',
    login: true,
    password: password.result,
    connectionLimit: new pulumi.Config().requireNumber('limit'),
    roles: ['pg_read_all_stats', 'pg_monitor'],
    searchPaths: ['sales', 'public'],
});
new postgresql.Database('database', {name: 'shop', owner: role.name});
exports.password = role.password;
";

const ROLE: &str = "select rolconnlimit, rolconfig, pg_has_role(oid, 'pg_monitor', 'member') \
    from pg_roles where rolname = 'shopkeeper'";
const OWNER: &str = "select datdba::regrole from pg_database where datname = 'shop'";

fn configure(sandbox: &Sandbox, postgres: &Postgres) {
    sandbox
        .cairn(&format!(
            "config set-all --plaintext postgresql:host=127.0.0.1 --plaintext postgresql:port={} \
             --plaintext postgresql:sslmode=disable --plaintext postgresql:username=admin \
             --secret postgresql:password={ADMIN_PASSWORD}",
            postgres.port
        ))
        .ok();
}

#[test]
fn a_write_only_password_is_set_and_never_stored() {
    let role = |password: &str, version: u8| {
        format!(
            "resources:\n  role:\n    type: postgresql:Role\n    properties: {{name: app, login: true, passwordWo: {password}, passwordWoVersion: '{version}'}}"
        )
    };
    let sandbox = with_mirror(Sandbox::yaml(""));
    let postgres = Postgres::start(&sandbox);
    configure(&sandbox, &postgres);
    for (version, password) in [(1, "first-password"), (2, "second-password")] {
        sandbox.set_yaml(&role(password, version));
        sandbox.cairn("up --yes --json").ok().never_says(password);
        psql(&sandbox, postgres.port, "app", password, "select").ok();
        sandbox.cairn("up --yes --refresh --expect-no-changes").ok();
        sandbox.cairn("stack export --show-secrets").ok().never_says(password);
    }
}

#[test]
fn a_role_and_its_database_live_and_die() {
    let sandbox = with_mirror(Sandbox::javascript(PROGRAM));
    let postgres = Postgres::start(&sandbox);
    let query = |sql| postgres.query(&sandbox, sql);
    configure(&sandbox, &postgres);

    let created = sandbox.cairn("up --yes --diff --config limit=5").ok();
    assert_eq!(query(ROLE), r#"5|{"search_path=sales, public"}|t"#);
    assert_eq!(query(OWNER), "shopkeeper");
    let password = sandbox.outputs()["password"].as_str().unwrap().to_owned();
    psql(&sandbox, postgres.port, "shopkeeper", &password, "select").ok();
    created.never_says(&password).never_says(ADMIN_PASSWORD);
    sandbox.cairn("preview --expect-no-changes").ok();

    sandbox.cairn("up --skip-preview --config limit=9").ok().says("1 updated");
    assert_eq!(query(ROLE), r#"9|{"search_path=sales, public"}|t"#);

    query("revoke pg_monitor from shopkeeper");
    query("drop database shop");
    sandbox.cairn("refresh --yes --skip-preview --diff").ok().says("1 gone").never_says(&password);
    sandbox.up().says("1 created").says("1 updated");
    assert_eq!(query(ROLE), r#"9|{"search_path=sales, public"}|t"#);
    assert_eq!(query(OWNER), "shopkeeper");
    psql(&sandbox, postgres.port, "shopkeeper", &password, "select").ok();
    [&password, ADMIN_PASSWORD].iter().for_each(|secret| sandbox.assert_not_stored(secret));

    sandbox.cairn("destroy --yes --skip-preview").ok();
    assert_eq!([query(ROLE), query(OWNER)], ["", ""]);
}

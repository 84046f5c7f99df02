//! Lets a sandbox build Go programs with no network, from the modules that `--full` has fetched.

use std::process::{Command, Stdio};

use crate::sandbox::{Output, Sandbox, repository};

/// The Go module of the tests. It pins Pulumi's SDK.
pub(crate) const MODULE: &str = "crates/cairn/tests/go";

/// Returns a Go project that has the module's dependencies and no program yet.
pub(crate) fn project() -> Sandbox {
    let mut sandbox = Sandbox::project("runtime: go\n");
    for file in ["go.mod", "go.sum"] {
        std::fs::copy(repository(MODULE).join(file), sandbox.path(file)).unwrap();
    }
    add_toolchain(&mut sandbox);
    sandbox
}

/// Puts `go` on the sandbox's `PATH`, with this machine's module and build caches.
pub(crate) fn add_toolchain(sandbox: &mut Sandbox) {
    let [root, modules, cache] = ["GOROOT", "GOMODCACHE", "GOCACHE"].map(|name| {
        let mut go = Command::new("go");
        go.args(["env", name]).current_dir(repository(MODULE)).stdout(Stdio::piped());
        Output::of(&mut go).ok().stdout.trim().to_owned()
    });
    std::os::unix::fs::symlink(format!("{root}/bin/go"), sandbox.outside("bin/go")).unwrap();
    sandbox.set_variables(&[
        ("GOMODCACHE", &modules),
        ("GOCACHE", &cache),
        ("GOPROXY", "off"),
        ("GOTELEMETRY", "off"),
        ("CGO_ENABLED", "0"),
    ]);
}

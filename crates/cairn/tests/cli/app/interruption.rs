//! Signals, `kill -9`, deadlines, and two syncs at once.

use std::process::Child;

use cairn_test_cluster::wait_until;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::manifests::{Manifest, config, job, pod};
use super::operation::Operation;
use super::rig::{App, cluster};
use crate::sandbox::Output;

fn while_migrating(app: &App) -> Child {
    let hook = job("", "hold").with("metadata", json!({"generateName": "migrate-"}));
    app.set(&[hook.hook("PreSync"), config("main")]);
    app.until_held(app.start(""), "migrate")
}

#[test]
fn a_running_hook_is_on_record_and_its_sync_keeps_another_out() {
    let app = App::new();
    let sync = while_migrating(&app);
    let current = || app.named("get", "--json").ok().json()["operationState"].take();
    wait_until("the hook has a record", || current()["syncResult"]["resources"][0].is_object());
    let running = Operation::new(current());
    assert_eq!(running.0["phase"], "Running");
    assert_eq!(running.outcome(running.names()[0]), "/Running");
    running.assert_fits_the_model(&app.sandbox);

    let lease = app.get("lease", &format!("cairn-app-{}", app.name));
    assert!(lease["spec"]["holderIdentity"].is_string(), "{lease}");
    app.refuses("--timeout 3s").says(&app.name);
    assert_eq!(cluster().list(&app.namespace, "jobs").len(), 1);

    cluster().release(&app.namespace, "migrate");
    Operation::succeeded(Output::wait(sync));
    app.sync(&[config("main")], "");
}

#[test]
fn after_a_kill_the_next_sync_waits_for_the_running_hook() {
    let app = App::new();
    let mut killed = while_migrating(&app);
    killed.kill().unwrap();
    killed.wait().unwrap();
    let jobs = || app.kubectl("get jobs --output jsonpath={.items[*].metadata.uid}");
    let (first, mark) = (jobs(), app.mark());

    let next = app.start("");
    wait_until("the next sync has the Lease and looks at the hook", || {
        let mut requests = app.requests().into_iter().skip(mark);
        requests.any(|request| {
            request.resource == "leases" && request.verb != "create" && request.is_write()
        }) && requests.any(|request| request.resource == "jobs")
    });
    assert_eq!(app.configs(), [""; 0]);
    cluster().release(&app.namespace, "migrate");

    let operation = Operation::succeeded(Output::wait(next));
    assert_eq!(operation.outcome(operation.names()[0]), "/Succeeded");
    assert_eq!(jobs(), first);
    assert_eq!(app.configs(), ["main"]);
}

#[test]
fn ctrl_c_and_a_deadline_terminate_running_hooks() {
    let app = App::new();
    app.set(&[pod("endless", "hold").hook("PreSync"), config("main")]);
    let is_terminated = |sync| {
        let operation = Operation::failed(Output::wait(sync));
        operation.assert_row("endless", "/Failed", "Terminated");
        operation.assert_fits_the_model(&app.sandbox);
        wait_until("the hook is gone", || cluster().list(&app.namespace, "pods").is_empty());
        assert_eq!(app.configs(), [""; 0]);
    };

    let sync = app.until_held(app.start(""), "endless");
    kill(Pid::from_raw(sync.id().cast_signed()), Signal::SIGINT).unwrap();
    is_terminated(sync);
    is_terminated(app.start("--timeout 3s"));
}

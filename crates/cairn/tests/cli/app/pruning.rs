//! The order of prunes, and all that keeps an object from being deleted.

use cairn_test_cluster::wait_until;
use serde_json::json;

use super::manifests::{Manifest, TRACKING, config, definition, object, widget};
use super::operation::Operation;
use super::rig::{App, cluster};
use crate::sandbox::Output;

#[test]
fn prunes_mirror_their_waves_and_each_is_awaited() {
    let app = App::new();
    let old = [
        config("one").wave(1),
        config("two").wave(2),
        config("five").wave(5).with("metadata.finalizers", json!(["example.com/hold"])),
        config("last").wave(3).options("PruneLast=true"),
    ];
    app.sync(&old, "");

    app.set(&[config("new-1").wave(1), config("new-9").wave(9)]);
    let mark = app.mark();
    let sync = app.start("--prune");
    wait_until("the first wave is done", || app.configs() == ["last", "new-1", "one", "two"]);
    let released = app.mark();
    assert_eq!(app.writes_since(mark), ["delete five", "patch new-1"]);
    app.patch("configmap", "five", json!({"metadata": {"finalizers": null}}));

    Operation::succeeded(Output::wait(sync));
    assert_eq!(
        app.writes_since(released),
        ["delete two", "delete one", "patch new-9", "delete last"]
    );
}

#[test]
fn the_propagation_policy_decides_about_dependents() {
    let app = App::new();
    for (policy, survives) in [("foreground", false), ("background", false), ("orphan", true)] {
        app.sync(&[config("stays"), config("owner")], "");
        let owner = json!({
            "apiVersion": "v1", "kind": "ConfigMap", "name": "owner",
            "uid": app.uid("configmap", "owner"), "blockOwnerDeletion": true,
        });
        app.plant("test", config(policy).with("metadata.ownerReferences", json!([owner])));
        let flags = format!("--prune --sync-option PrunePropagationPolicy={policy}");
        app.sync(&[config("stays")], &flags);
        if policy == "background" {
            wait_until("the dependent is collected", || !app.has("configmap", policy));
        }
        assert_eq!(app.has("configmap", policy), survives, "{policy}");
    }
}

#[test]
fn emptying_and_confirmed_deletions_need_their_flags() {
    let app = App::new();
    app.sync(&[config("plain"), config("guarded").options("Prune=confirm")], "");

    app.set(&[config("plain")]);
    app.refuses("--prune").says("--confirm-deletion");
    app.sync(&[config("plain")], "--prune --confirm-deletion");
    assert_eq!(app.configs(), ["plain"]);

    app.set(&[]);
    app.refuses("--prune").says("--allow-empty");
    app.set(&[config("only-a-hook").hook("PreSync")]);
    app.refuses("--prune").says("--allow-empty");
    app.sync(&[], "--prune --allow-empty");
    assert_eq!(app.configs(), [""; 0]);
}

#[test]
fn an_application_can_allow_all_three() {
    let app = App::new();
    app.sync(&[config("guarded").options("Prune=confirm")], "");
    app.set(&[]);
    app.commit();
    app.set_application(&json!({"syncPolicy.automated": {"prune": true}}));
    app.sync_application("--confirm-deletion").exits(1).says("--allow-empty");

    app.set_application(&json!({"syncPolicy.automated": {"prune": true, "allowEmpty": true}}));
    app.sync_application("").exits(1).says("--confirm-deletion");
    assert_eq!(app.configs(), ["guarded"]);

    let file = "../application.yaml";
    let application: serde_json::Value = serde_json::from_str(&app.sandbox.read(file)).unwrap();
    app.sandbox
        .write(file, application.argo("deletion-approved", "2025-01-01T00:00:00Z").to_string());
    assert_eq!(
        Operation::succeeded(app.sync_application("")).outcome("guarded"),
        "Pruned/Succeeded"
    );
}

#[test]
fn an_object_that_another_application_tracks_is_never_deleted() {
    let app = App::new();
    let other = App::within(&app.namespace);
    app.sync(&[config("own"), config("pruned"), config("deleted")], "");

    other.set(&[config("fresh"), config("pruned"), config("deleted")]);
    other.refuses("--sync-option FailOnSharedResource=true").says(&app.name);
    let warned = other.try_sync("").ok();
    assert!(warned.stderr.contains(&app.name), "{warned:?}");
    let tracking = format!("{}:/ConfigMap:{}/pruned", other.name, app.namespace);
    assert_eq!(app.get("configmap", "pruned")["metadata"]["annotations"][TRACKING], *tracking);

    let selection = "--resource '!:ConfigMap:deleted'";
    app.sync(&[config("own"), config("deleted")], &format!("--prune {selection}"));
    app.named("delete", "--yes").ok();
    assert_eq!(app.configs(), ["deleted", "fresh", "pruned"]);
}

#[test]
fn nor_is_a_namespace_or_a_definition_that_holds_one() {
    let app = App::new();
    let (shared, group) = (cluster().fresh_name(), format!("{}.example.com", app.name));
    let kind = format!("widgets.{group}");
    app.sync(
        &[config("own"), object("v1", "Namespace", &shared), definition(&group, "Widget")],
        "",
    );
    let (tenant, user) = (App::within(&shared), App::new());
    tenant.sync(&[config("theirs")], "");
    user.sync(&[widget(&group, "theirs")], "");

    let mark = app.mark();
    app.set(&[config("own")]);
    app.try_sync("--prune").says(&shared).says(&kind);
    app.named("delete", "--yes");
    let writes = app.writes_since(mark);
    assert!(writes.iter().all(|write| write.ends_with(" own")), "{writes:?}");
    assert!(app.has("namespace", &shared) && app.has("crd", &kind));
    assert!(tenant.has("configmap", "theirs") && user.has(&kind, "theirs"));
}

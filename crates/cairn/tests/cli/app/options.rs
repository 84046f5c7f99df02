//! Sync options. Those about deleting are in `pruning` and `commands`.

use serde_json::{Value, json};

use super::manifests::{Manifest, config, config_of, deployment, object, pod, widget};
use super::operation::{Operation, text};
use super::rig::{App, cluster, define};
use crate::sandbox::Output;

/// Each as `MANAGER OPERATION`.
fn managers(object: &Value) -> Vec<String> {
    let manager = |entry: &Value| [&entry["manager"], &entry["operation"]].map(text).join(" ");
    object["metadata"]["managedFields"].as_array().unwrap().iter().map(manager).collect()
}

#[test]
fn replace_and_force() {
    let app = App::new();
    let version = |value| {
        [
            config_of("replaced", value).options("Replace=true"),
            config("always").options("Replace=true,Force=true"),
            config_of("forced", value).options("Force=true").with("immutable", true),
            config_of("mutable", value).options("Force=true"),
        ]
    };
    let names = ["replaced", "always", "forced", "mutable"];
    let uids = || names.map(|name| app.uid("configmap", name));
    app.sync(&version("one"), "");
    let before = uids();
    app.patch("configmap", "replaced", json!({"data": {"theirs": "lost"}}));

    app.sync(&version("two"), "");
    let after = uids();
    assert_eq!([0, 1, 2, 3].map(|index| before[index] == after[index]), [true, false, false, true]);
    for name in ["replaced", "forced", "mutable"] {
        assert_eq!(app.data(name), json!({"key": "two"}), "{name}");
    }
}

#[test]
fn applies_are_server_side_and_forced_unless_turned_off() {
    let app = App::new();
    app.plant("someone", config_of("default", "theirs"));
    let client = config("client").options("ServerSideApply=false");
    let lax = config("lax").options("Validate=false").with("unknown", "field");
    app.sync(&[config("default"), client.clone().with("data.dropped", "x"), lax.clone()], "");
    assert_eq!(app.data("default")["key"], "one");
    assert!(managers(&app.get("configmap", "default")).contains(&"argocd-controller Apply".into()));
    assert_eq!(app.data("lax")["key"], "one");

    app.patch("configmap", "client", json!({"data": {"theirs": "kept"}}));
    app.sync(&[config("default"), client, lax], "");
    let live = app.get("configmap", "client");
    assert_eq!(live["data"], json!({"key": "one", "theirs": "kept"}));
    assert!(!managers(&live).contains(&"argocd-controller Apply".into()), "{live:#}");
    let last_applied = "kubectl.kubernetes.io/last-applied-configuration";
    assert!(live["metadata"]["annotations"][last_applied].is_string(), "{live:#}");
}

#[test]
fn fields_of_a_client_side_apply_are_taken_over() {
    for (flags, expected) in [
        ("", json!({"key": "two"})),
        ("--sync-option ClientSideApplyMigration=false", json!({"key": "two", "old": "x"})),
    ] {
        let app = App::new();
        app.sandbox.write("../old.json", config("a").with("data.old", "x").to_string());
        app.kubectl(&format!("apply --filename {}", app.sandbox.outside("old.json").display()));
        app.sync(&[config_of("a", "two")], flags);
        assert_eq!(app.data("a"), expected, "{flags}");
    }
}

#[test]
fn a_kind_may_appear_during_the_sync() {
    let app = App::new();
    let group = format!("{}.example.com", app.name);
    let objects = [pod("operator", "hold"), widget(&group, "w").wave(1)];
    app.set(&objects);
    app.refuses("").says("Widget");

    let sync =
        app.until_held(app.start("--sync-option SkipDryRunOnMissingResource=true"), "operator");
    define(&group, "Widget");
    cluster().release(&app.namespace, "operator");
    assert_eq!(Operation::succeeded(Output::wait(sync)).outcome("w"), "Synced/Succeeded");
    assert!(app.has(&format!("widgets.{group}"), "w"));
}

#[test]
fn the_destination_is_created_on_request_and_never_pruned() {
    let app = App::within(&cluster().fresh_name());
    app.set(&[config("a")]);
    app.try_sync("").exits(1).says(&app.namespace);
    assert!(!app.has("namespace", &app.namespace));

    app.commit();
    app.set_application(&json!({"syncPolicy": {
        "syncOptions": ["CreateNamespace=true"],
        "managedNamespaceMetadata": {"labels": {"team": "shop"}, "annotations": {"note": "ours"}},
    }}));
    Operation::succeeded(app.sync_application(""));
    let metadata = app.get("namespace", &app.namespace)["metadata"].take();
    assert_eq!([&metadata["labels"]["team"], &metadata["annotations"]["note"]], ["shop", "ours"]);

    app.sync(&[config("b")], "--prune");
    assert_eq!(app.configs(), ["b"]);
    app.named("delete", "--yes").ok();
    assert!(app.has("namespace", &app.namespace));
}

#[test]
fn an_application_that_declares_its_namespace_is_recorded_in_default() {
    let app = App::within(&cluster().fresh_name());
    app.sync(&[object("v1", "Namespace", &app.namespace), config("a")], "");
    cluster().get("default", "configmap", &format!("cairn-app-{}", app.name));
    assert_eq!(app.differences(), [""; 0]);
    app.named("get", "").ok().says("Succeeded");
}

#[test]
fn unchanged_objects_can_be_left_out() {
    let app = App::new();
    app.sync(&[deployment("stuck", "hang"), config("a")], "--no-wait");
    let objects = [deployment("stuck", "hang"), config_of("a", "two")];
    assert_eq!(app.sync(&objects, "--sync-option ApplyOutOfSyncOnly=true").names(), ["a"]);
    app.run("sync", "--yes --sync-option Replase=true").says("Replase").says("help: ");
}

#[test]
fn ignored_differences_are_applied_unless_respected() {
    let app = App::new();
    let commit = |value| {
        let keys = json!({"key": value, "pointer": "ours", "query": "ours", "managed": "ours"});
        app.set(&[config("a").with("data", keys)]);
        app.commit();
    };
    let rules = json!([{
        "kind": "ConfigMap", "name": "a", "jsonPointers": ["/data/pointer"],
        "jqPathExpressions": [".data.query"], "managedFieldsManagers": ["scaler"],
    }]);
    app.set_application(&json!({"ignoreDifferences": rules}));
    commit("one");
    Operation::succeeded(app.sync_application(""));

    app.patch("configmap", "a", json!({"data": {"pointer": "theirs", "query": "theirs"}}));
    app.plant("scaler", object("v1", "ConfigMap", "a").with("data.managed", "theirs"));
    app.sandbox.cairn("app diff ../application.yaml").ok();

    let all = |key, rest| json!({"key": key, "pointer": rest, "query": rest, "managed": rest});
    commit("two");
    Operation::succeeded(app.sync_application("--sync-option RespectIgnoreDifferences=true"));
    assert_eq!(app.data("a"), all("two", "theirs"));
    commit("three");
    Operation::succeeded(app.sync_application(""));
    assert_eq!(app.data("a"), all("three", "ours"));
}

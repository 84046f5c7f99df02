//! Applications that move between Argo CD and Cairn.

use serde_json::json;

use super::manifests::{Manifest, TRACKING, config, deployment, object};
use super::rig::{App, define};

#[test]
fn objects_carry_argo_cds_annotation() {
    let app = App::new();
    let App { name, namespace, .. } = &app;
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", name);
    app.sync(&[config("a"), deployment("web", "app"), role], "");
    for (kind, object, group_and_kind) in [
        ("configmap", "a", "/ConfigMap"),
        ("deployment", "web", "apps/Deployment"),
        ("clusterrole", name, "rbac.authorization.k8s.io/ClusterRole"),
    ] {
        let expected = format!("{name}:{group_and_kind}:{namespace}/{object}");
        assert_eq!(app.get(kind, object)["metadata"]["annotations"][TRACKING], *expected);
    }
    assert!(app.has("configmap", &format!("cairn-app-{name}")));
}

#[test]
fn a_first_sync_adopts_by_annotation_and_by_label() {
    let app = App::new();
    let App { name, namespace, .. } = &app;
    let id = |app: &str, kind: &str, object: &str| format!("{app}:/{kind}:{namespace}/{object}");
    let labelled = |object: &str| {
        config(object).with("metadata.labels", json!({"app.kubernetes.io/instance": name}))
    };
    let parent = app.plant("someone", config("unrelated"));
    let owner = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "name": "unrelated", "controller": true,
        "uid": parent["metadata"]["uid"],
    });
    let mut released = labelled("released")
        .annotated("meta.helm.sh/release-name", name)
        .annotated("meta.helm.sh/release-namespace", namespace);
    released["metadata"]["labels"]["app.kubernetes.io/managed-by"] = "Helm".into();
    for object in [
        config("stays").annotated(TRACKING, &id(name, "ConfigMap", "stays")),
        object("v1", "ServiceAccount", "annotated")
            .annotated(TRACKING, &id(name, "ServiceAccount", "annotated")),
        labelled("labelled"),
        config("copy").annotated(TRACKING, &id(name, "ConfigMap", "stays")),
        labelled("foreign").annotated(TRACKING, &id("other", "ConfigMap", "foreign")),
        labelled("child").with("metadata.ownerReferences", json!([owner])),
        released,
    ] {
        app.plant("argocd-controller", object);
    }
    let uid = app.uid("configmap", "stays");

    app.set(&[config("stays")]);
    assert_eq!(app.differences(), ["prune annotated", "prune labelled"]);
    // What the search found is remembered, though it is not pruned at once.
    assert_eq!(app.sync(&[config("stays")], "").outcome("labelled"), "PruneSkipped/Succeeded");
    app.sync(&[config("stays")], "--prune");
    assert_eq!(app.configs(), ["child", "copy", "foreign", "released", "stays", "unrelated"]);
    assert!(!app.has("serviceaccount", "annotated"));
    assert_eq!(app.uid("configmap", "stays"), uid);
}

#[test]
fn a_live_application_that_syncs_automatically_gets_a_warning() {
    let (app, argo) = (App::new(), App::new());
    define("argoproj.io", "Application");
    app.set(&[config("a")]);
    for (policy, warns) in [
        (json!({}), false),
        (json!({"automated": {}}), true),
        (json!({"automated": {"enabled": false}}), false),
    ] {
        let live = object("argoproj.io/v1alpha1", "Application", &app.name)
            .with("spec.destination.server", "https://kubernetes.default.svc")
            .with("spec.destination.namespace", app.namespace.as_str())
            .with("spec.syncPolicy", policy.clone());
        argo.plant("test", live);
        let stderr = app.try_sync("").ok().stderr;
        let warned = stderr.contains("warning") && stderr.contains("Argo CD");
        assert_eq!(warned, warns, "{policy}: {stderr}");
    }
}

use cairn_health::State::{Degraded, Healthy, Progressing};
use cairn_health::{WaitFor, ready_condition};
use serde_json::{Value, json};

fn widget() -> Value {
    json!({
        "metadata": {"generation": 2, "labels": {"app.kubernetes.io/part-of": "a=b"}},
        "data": {"password": "hunter2"},
        "status": {"phase": "Up", "v1": {"load": 1.5}, "ready": true, "conditions": [
            {"type": "Ready", "status": "True"},
            {"type": "Synced", "status": "False", "reason": "Later"},
            {"type": "Old", "status": "True", "observedGeneration": 1},
        ]},
    })
}

#[test]
fn every_form_of_wait_for_is_read() {
    for (annotation, expected) in [
        ("condition=Ready", Healthy),
        ("condition=synced=false", Healthy),
        ("condition=Synced", Progressing),
        ("condition=Old", Progressing),
        ("condition=Absent", Progressing),
        ("jsonpath={.status.phase}=Up", Healthy),
        ("jsonpath={ $.status.ready }=true", Healthy),
        ("jsonpath={status.v1.load}=1.5", Healthy),
        ("jsonpath={..load}", Healthy),
        ("jsonpath={.status[?(@.load > 1.25)]}", Healthy),
        ("jsonpath={.status.conditions}", Healthy),
        ("jsonpath={.status.absent}", Progressing),
        ("jsonpath={.status.conditions[-1].type}=Old", Healthy),
        ("jsonpath={.status.conditions[*].type}=Ready", Healthy),
        (r#"jsonpath={.status.conditions[?(@.type=="Synced")].status}=False"#, Healthy),
        ("jsonpath={.status.conditions[?(@.type!='Ready')].status}=True", Progressing),
        (r"jsonpath={.metadata.labels.app\.kubernetes\.io/part-of}=a=b", Healthy),
        (r"jsonpath={.metadata.labels['app\.kubernetes\.io/part-of']}", Healthy),
        (r#"["condition=Ready", "jsonpath={.status.phase}=Up"]"#, Healthy),
        (r#"["condition=Ready", "jsonpath={.status.phase}=Down"]"#, Progressing),
    ] {
        let health = WaitFor::parse(annotation).unwrap().assess(&widget());
        assert_eq!(health.state, expected, "{annotation}");
    }
}

#[test]
fn only_values_of_the_status_are_shown() {
    let message = |text| WaitFor::parse(text).unwrap().assess(&widget()).message;
    assert!(message("jsonpath={.status.phase}=Down").ends_with("it is `Up`"));
    assert!(message("jsonpath={.data.password}=x").ends_with("it is something else"));
}

#[test]
fn a_bad_annotation_is_refused() {
    let deep = format!("jsonpath={{{}}}", "[?(@".repeat(10_000));
    for annotation in [
        "",
        "Ready",
        "[]",
        "[1]",
        "condition=",
        "jsonpath='{.a}'",
        "jsonpath={.a}=",
        "jsonpath={.a[}",
        &deep,
    ] {
        assert!(WaitFor::parse(annotation).unwrap_err().help.is_some());
    }
}

#[test]
fn ready_follows_the_conventional_conditions() {
    for (status, expected) in [
        (json!(null), Healthy),
        (json!({"observedGeneration": 1}), Progressing),
        (json!({"conditions": [{"type": "Ready", "status": "True"}]}), Healthy),
        (json!({"conditions": [{"type": "Ready", "status": "Unknown"}]}), Progressing),
        (json!({"conditions": [{"type": "Reconciling", "status": "True"}]}), Progressing),
        (json!({"conditions": [{"type": "Stalled", "status": "True"}]}), Degraded),
    ] {
        let object = json!({"metadata": {"generation": 2}, "status": status});
        assert_eq!(ready_condition(&object).state, expected, "{status}");
    }
}

//! Which application an object belongs to, in Argo CD's marks.

use cairn_cluster::{Change, managers, object};
use cairn_model::{DiffKind, Segment};
use serde_json::Value;

use crate::Key;

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
const INSTALLATION_ID: &str = "argocd.argoproj.io/installation-id";
const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";
const LONGEST_LABEL: usize = 63;

pub(crate) fn annotate(object: &mut Value, annotation: &str, text: &str) {
    object["metadata"]["annotations"][annotation] = text.into();
}

/// An object without a namespace is given the application's.
pub(crate) fn mark(object: &mut Value, app: &str, destination: &str) {
    let Key { group, kind, namespace, name } = Key::of(object);
    let namespace = if namespace.is_empty() { destination } else { &namespace };
    annotate(object, TRACKING_ID, &format!("{app}:{group}/{kind}:{namespace}/{name}"));
}

pub(crate) fn is_new_mark(change: &Change) -> bool {
    change.kind == DiffKind::Add
        && match &change.path.0[..] {
            [_, Segment::Key(key)] if key == "annotations" => {
                change.new.as_object().is_some_and(|added| added.keys().eq([TRACKING_ID]))
            }
            [_, _, Segment::Key(key)] => key == TRACKING_ID,
            _ => false,
        }
}

/// Controllers copy annotations, so one counts only if it names the object that has it.
pub(crate) fn owner(live: &Value) -> Option<&str> {
    let (app, rest) = object::annotation(live, TRACKING_ID)?.split_once(':')?;
    let (group_and_kind, place) = rest.split_once(':')?;
    let (namespace, name) = place.split_once('/')?;
    let key = Key::of(live);
    let is_own = group_and_kind.split_once('/') == Some((&key.group, &key.kind))
        && name == key.name
        && (key.namespace.is_empty() || namespace == key.namespace);
    is_own.then_some(app)
}

/// Charts set the label too, and controllers copy it to what they make.
pub(crate) fn labelled_owner(live: &Value) -> Option<&str> {
    let is_made = !object::items(&live["metadata"]["ownerReferences"]).is_empty()
        || object::annotation(live, "meta.helm.sh/release-name").is_some()
        || (managers(live).any(|entry| entry["manager"] == "kube-controller-manager")
            && ["Endpoints", "PersistentVolumeClaim"].contains(&object::kind(live))
            && cairn_cluster::last_applied(live).is_none());
    live["metadata"]["labels"][INSTANCE_LABEL]
        .as_str()
        .filter(|_| !is_made && object::annotation(live, TRACKING_ID).is_none())
}

pub(crate) fn is_labelled(live: &Value, app: &str) -> bool {
    labelled_owner(live) == Some(as_label(app))
}

pub(crate) fn as_label(app: &str) -> &str {
    &app[..app.floor_char_boundary(LONGEST_LABEL)]
}

pub(crate) fn is_from_argo_cd(live: &Value) -> bool {
    managers(live).any(|entry| {
        entry["manager"].as_str().is_some_and(|manager| manager.starts_with("argocd-"))
    })
}

/// Two Argo CD installations may each have an application of one name.
pub(crate) fn installation(live: &Value) -> Option<&str> {
    object::annotation(live, INSTALLATION_ID)
}

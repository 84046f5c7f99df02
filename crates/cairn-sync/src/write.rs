//! Writes one object in the way that its options ask for.

use cairn_cluster::{
    Class, Error, Kind, LAST_APPLIED, Validation, WriteOptions, Written, last_applied, object,
};
use serde_json::{Value, json};

use crate::tracking::annotate;
use crate::{App, Options, digest};

/// Argo CD's, so that either tool can remove a field that the other set.
pub(crate) const FIELD_MANAGER: &str = "argocd-controller";

/// A replaced object has no record of its fields, so this tells that one was removed.
pub(crate) const DIGEST: &str = "cairn.dev/manifest-digest";

const ATTEMPTS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Method {
    Apply,
    Merge,
    Replace,
}

impl Method {
    pub(crate) fn of(options: &Options) -> Self {
        match options {
            Options { replace: true, .. } => Self::Replace,
            // A server-side apply cannot overlook an unknown field.
            Options { client_side: true, .. } | Options { skip_validation: true, .. } => {
                Self::Merge
            }
            _ => Self::Apply,
        }
    }
}

/// What a later comparison needs to know of `source`.
pub(crate) fn add_notes(manifest: &mut Value, source: &Value, options: &Options) {
    match Method::of(options) {
        Method::Apply => {}
        Method::Merge => annotate(manifest, LAST_APPLIED, &source.to_string()),
        Method::Replace => annotate(manifest, DIGEST, &digest(source)),
    }
}

pub(crate) fn how(options: &Options, dry_run: bool) -> WriteOptions {
    let validation = if options.skip_validation { Validation::Ignore } else { Validation::Strict };
    WriteOptions { manager: FIELD_MANAGER.into(), dry_run, force: true, validation }
}

fn is_client_side(entry: &Value) -> bool {
    entry["operation"] == "Update"
        && entry["fieldsV1"]["f:metadata"]["f:annotations"]
            .get(format!("f:{LAST_APPLIED}"))
            .is_some()
}

/// Until the fields of a client-side apply are ours, leaving one out would not remove it.
pub(crate) fn needs_migration(live: &Value, options: &Options) -> bool {
    Method::of(options) == Method::Apply
        && !options.skip_migration
        && cairn_cluster::managers(live).any(is_client_side)
}

fn migrated_managers(live: &Value) -> Value {
    let is_ours = |entry: &&Value| {
        is_client_side(entry)
            || (entry["manager"] == FIELD_MANAGER && entry["operation"] == "Apply")
    };
    let (ours, others): (Vec<_>, Vec<_>) =
        object::items(&live["metadata"]["managedFields"]).iter().partition(is_ours);
    let united = cairn_cluster::united_entry(FIELD_MANAGER, live, ours);
    others.into_iter().cloned().chain([united]).collect()
}

/// Adds to `patch` a null for each member that only `previous` has.
fn add_removals(patch: &mut Value, previous: &Value) {
    let Some(patch) = patch.as_object_mut() else { return };
    for (key, previous) in previous.as_object().into_iter().flatten() {
        add_removals(patch.entry(key).or_insert(Value::Null), previous);
    }
}

impl App {
    pub(crate) async fn write(
        &self,
        kind: &Kind,
        manifest: &Value,
        live: Option<&Value>,
        options: &Options,
        dry_run: bool,
    ) -> Result<Written, Error> {
        let mut live = live.cloned();
        for _ in 1..ATTEMPTS {
            match self.write_once(kind, manifest, live.as_ref(), options, dry_run).await {
                Err(error)
                    if matches!(error.class(), Some(Class::Stale | Class::AlreadyExists)) =>
                {
                    live = self
                        .client
                        .get(kind, object::namespace(manifest), object::name(manifest))
                        .await?;
                }
                other => return other,
            }
        }
        self.write_once(kind, manifest, live.as_ref(), options, dry_run).await
    }

    async fn write_once(
        &self,
        kind: &Kind,
        source: &Value,
        live: Option<&Value>,
        options: &Options,
        dry_run: bool,
    ) -> Result<Written, Error> {
        let how = how(options, dry_run);
        let (namespace, name) = (object::namespace(source), object::name(source));
        let mut manifest = source.clone();
        add_notes(&mut manifest, source, options);
        match (Method::of(options), live) {
            (Method::Apply, live) => {
                if let Some(live) = live.filter(|live| !dry_run && needs_migration(live, options)) {
                    let patch = json!({"metadata": {"resourceVersion": object::resource_version(live), "managedFields": migrated_managers(live)}});
                    self.client.merge_patch(kind, namespace, name, &patch, &how).await?;
                }
                self.client.apply(kind, &manifest, &how).await
            }
            (_, None) => self.client.create(kind, &manifest, &how).await,
            (Method::Merge, Some(live)) => {
                last_applied(live)
                    .iter()
                    .for_each(|previous| add_removals(&mut manifest, previous));
                self.client.merge_patch(kind, namespace, name, &manifest, &how).await
            }
            (Method::Replace, Some(live)) => {
                manifest["metadata"]["resourceVersion"] = object::resource_version(live).into();
                self.client.replace(kind, &manifest, &how).await
            }
        }
    }
}

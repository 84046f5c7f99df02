//! How two versions of a stack differ.

use std::collections::{HashMap, HashSet};

use cairn_model::{Diagnostic, OperationKind, PropertyMap, ResourceState, Snapshot, Value};
use serde_json::{Value as Json, json};

use super::diff::Differ;
use super::style::{self, GREEN, RED, YELLOW, one_line, paint};
use crate::arguments::{Format, Show};

/// Entries are matched by URN and ID, so a replacement is one removed and one added.
pub(crate) struct Comparison<'a>(Vec<[Option<&'a ResourceState>; 2]>);

/// Options stand beside inputs and outputs, and times are left out.
fn fields(resource: Option<&ResourceState>) -> PropertyMap {
    let Some(resource) = resource else { return PropertyMap::new() };
    let options = ResourceState {
        inputs: PropertyMap::new(),
        outputs: PropertyMap::new(),
        replacement_trigger: None,
        created: None,
        modified: None,
        ..resource.clone()
    };
    let mut fields: PropertyMap = serde_json::from_value(json!(options)).unwrap_or_default();
    fields.retain(|key, _| !["sourcePosition", "stackTrace"].contains(&key.as_str()));
    let public = |values: &PropertyMap| {
        Value::Object(
            values
                .iter()
                .filter(|(key, _)| !key.starts_with("__"))
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
        )
    };
    fields.extend([
        ("inputs".into(), public(&resource.inputs)),
        ("outputs".into(), public(&resource.outputs)),
    ]);
    fields.extend(
        resource.replacement_trigger.clone().map(|trigger| ("replacementTrigger".into(), trigger)),
    );
    fields
}

fn changed([old, new]: &[Option<&ResourceState>; 2]) -> Vec<String> {
    let keys: std::collections::BTreeSet<_> =
        Value::changed_keys(&fields(*old), &fields(*new)).cloned().collect();
    keys.into_iter().collect()
}

impl<'a> Comparison<'a> {
    pub(crate) fn of(old: &'a Snapshot, new: &'a Snapshot) -> Self {
        let key = |resource: &'a ResourceState| (&resource.urn, &resource.id, resource.delete);
        let mut unmatched: HashMap<_, _> =
            new.resources.iter().map(|resource| (key(resource), resource.as_ref())).collect();
        let mut pairs: Vec<_> = old
            .resources
            .iter()
            .map(|resource| [Some(resource.as_ref()), unmatched.remove(&key(resource))])
            .collect();
        pairs.extend(
            new.resources
                .iter()
                .filter_map(|resource| Some([None, Some(unmatched.remove(&key(resource))?)])),
        );
        pairs.retain(|pair| !changed(pair).is_empty());
        Self(pairs)
    }

    pub(crate) fn to_json(&self) -> Json {
        let entry = |pair: &[Option<&ResourceState>; 2]| match pair {
            [Some(old), Some(_)] => Some(
                json!({"urn": old.urn, "id": old.id, "change": "changed", "fields": changed(pair)}),
            ),
            [Some(old), None] => Some(json!({"urn": old.urn, "id": old.id, "change": "removed"})),
            [None, new] => new.map(|new| json!({"urn": new.urn, "id": new.id, "change": "added"})),
        };
        self.0.iter().filter_map(entry).collect()
    }

    pub(crate) fn lines(&self, format: Format) -> Vec<String> {
        let (show, mut lines) =
            (Show { format, show_full_output: true, ..Show::default() }, Vec::new());
        for [old, new] in &self.0 {
            let (sign, colour, resource) = match (old, new) {
                (Some(_), Some(new)) => ("~", YELLOW, new),
                (Some(old), None) => ("-", RED, old),
                (None, Some(new)) => ("+", GREEN, new),
                (None, None) => continue,
            };
            let name = format!(
                "{} {} {}",
                style::short_type(&resource.type_token),
                resource.urn.name(),
                resource.id
            );
            lines.push(format!("{} {}", paint(colour, sign), one_line(name.trim_end())));
            if let (Some(old), Some(new)) = (old, new) {
                // What is secret in one version is not shown from the other.
                let (mut old, mut new) = (fields(Some(old)), fields(Some(new)));
                cairn_model::mirror_secrets(&new, &mut old);
                cairn_model::mirror_secrets(&old, &mut new);
                lines.extend(Differ::new(&show).properties(&old, &new, &Default::default()));
            }
        }
        lines
    }

    /// A warning for each object that only the old side knows.
    pub(crate) fn losses(&self) -> impl Iterator<Item = String> {
        let kept: HashSet<_> = self
            .0
            .iter()
            .filter_map(|[_, new]| new.map(|new| (&new.type_token, &new.id)))
            .collect();
        let lost = self.0.iter().filter_map(|[old, _]| *old).filter(move |old| {
            old.custom && !old.urn.is_provider() && !kept.contains(&(&old.type_token, &old.id))
        });
        lost.map(|old| {
            style::diagnostic(
                &Diagnostic::warning(format!(
                    "the stack will no longer know the object {}",
                    old.id
                ))
                .about(&old.urn),
            )
        })
    }
}

/// A warning for each interrupted create that only the old side knows.
pub(crate) fn forgotten_creates<'a>(
    old: &'a Snapshot,
    new: &'a Snapshot,
) -> impl Iterator<Item = String> {
    let creates = |snapshot: &'a Snapshot| {
        let creating = snapshot.pending.iter().filter(|it| it.kind == OperationKind::Creating);
        creating.map(|operation| &operation.resource.urn)
    };
    let kept: HashSet<_> = creates(new).collect();
    creates(old).filter(move |urn| !kept.contains(urn)).map(|urn| {
        let message = "the stack will no longer know that an interrupted run may have created it";
        style::diagnostic(
            &Diagnostic::warning(message).help("look for the object first").about(urn),
        )
    })
}

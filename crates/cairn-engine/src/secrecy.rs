//! Keeps secrets secret whatever a provider does with them.

pub(crate) use cairn_model::carry_secrets as carry;
use cairn_model::{Diff, PropertyMap, PropertyPath, ResourceState, Value};

use crate::Reporter;

/// Marks the outputs that mirror a secret input, and those that the program named.
pub(crate) fn mark_outputs(resource: &mut ResourceState) {
    carry(&resource.inputs, &mut resource.outputs);
    for key in &resource.additional_secret_outputs {
        if let Some(value) = resource.outputs.get_mut(key) {
            *value = std::mem::take(value).into_secret();
        }
    }
}

/// Cuts each path of a diff short at a secret, because the keys inside one are secret too.
pub(crate) fn hide_keys(diff: &mut Diff, sides: &[&PropertyMap]) {
    let cut = |text: &str| {
        let mut path = PropertyPath::lenient(text);
        let length = path.0.len();
        sides.iter().for_each(|side| path.stop_at_secret(side));
        if path.0.len() == length { text.to_owned() } else { path.to_string() }
    };
    diff.changed = diff.changed.iter().map(|path| cut(path)).collect();
    diff.replaces = diff.replaces.iter().map(|path| cut(path)).collect();
    for (path, detail) in std::mem::take(&mut diff.detailed) {
        diff.detailed.entry(cut(&path)).or_insert(detail).replace |= detail.replace;
    }
}

/// The secrets in `new` that `old` has in the clear, in the same place.
pub(crate) fn newly_secret<'a>(old: &PropertyMap, new: &'a PropertyMap) -> Vec<&'a Value> {
    let both = new.iter().filter_map(|(key, new)| Some((old.get(key)?, new)));
    both.flat_map(|(old, new)| newly_secret_in(old, new)).collect()
}

fn newly_secret_in<'a>(old: &Value, new: &'a Value) -> Vec<&'a Value> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => newly_secret(old, new),
        (Value::Array(old), Value::Array(new)) => {
            old.iter().zip(new).flat_map(|(old, new)| newly_secret_in(old, new)).collect()
        }
        (_, Value::Secret(_)) if !old.contains_secrets() && old.same_content(new) => vec![new],
        _ => Vec::new(),
    }
}

/// Marks each text in `value` that quotes a secret which `known` has been told of.
pub(crate) fn mark_quotations(value: &mut Value, known: &Reporter) {
    match value {
        Value::Secret(_) => {}
        Value::String(text) if known.redact(text) != **text => {
            *value = std::mem::take(value).into_secret();
        }
        other => other.children_mut().for_each(|child| mark_quotations(child, known)),
    }
}

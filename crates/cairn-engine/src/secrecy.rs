//! Keeps secrets secret whatever a provider does with them.

pub(crate) use cairn_model::carry_secrets as carry;
use cairn_model::{PropertyMap, ResourceState, Value};

use crate::Reporter;

/// Marks the outputs that mirror a secret input, and those that the program named.
pub(crate) fn mark_outputs(resource: &mut ResourceState) {
    carry(&resource.inputs, &mut resource.outputs);
    mark_named(&mut resource.outputs, &resource.additional_secret_outputs);
}

pub(crate) fn mark_named(outputs: &mut PropertyMap, keys: &[String]) {
    for key in keys {
        if let Some(value) = outputs.get_mut(key) {
            *value = std::mem::take(value).into_secret();
        }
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

/// Marks each text or map that quotes a secret which `known` has been told of.
pub(crate) fn mark_quotations(properties: &mut PropertyMap, known: &Reporter) {
    let own = properties.iter_mut().filter(|(key, _)| *key != cairn_model::RAW_STATE_DELTA);
    own.for_each(|(_, value)| mark_quotation(value, known));
}

fn mark_quotation(value: &mut Value, known: &Reporter) {
    match value {
        Value::Secret(_) => {}
        Value::String(text) if known.redact(text) != **text => {
            *value = std::mem::take(value).into_secret();
        }
        Value::Object(members) if members.keys().any(|key| known.redact(key) == "[secret]") => {
            *value = std::mem::take(value).into_secret();
        }
        other => other.children_mut().for_each(|child| mark_quotation(child, known)),
    }
}

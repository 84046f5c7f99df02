//! Keeps a secret secret in what a provider makes of it.

use crate::{PropertyMap, Value};

/// Marks each of `derived` secret where the property of the same name in `source` is.
pub fn carry_secrets(source: &PropertyMap, derived: &mut PropertyMap) {
    for (key, source) in source {
        if let Some(derived) = derived.get_mut(key) {
            carry_value(source, derived);
        }
    }
}

fn carry_value(source: &Value, derived: &mut Value) {
    match (source, derived) {
        (_, Value::Secret(_)) => {}
        (Value::Object(source), Value::Object(derived)) => carry_secrets(source, derived),
        // The provider kept track of the secrets in this list itself.
        (Value::Array(_), derived) if derived.contains_secrets() => {}
        (source, derived) if source.contains_secrets() => {
            *derived = std::mem::take(derived).into_secret();
        }
        _ => {}
    }
}

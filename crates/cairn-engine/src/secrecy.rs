//! Keeps secrets secret whatever a provider does with them.

pub(crate) use cairn_model::carry_secrets as carry;
use cairn_model::{Diff, PropertyMap, PropertyPath, ResourceState};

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

/// Whether a property that was stored in the clear is now secret.
pub(crate) fn became_secret(old: &PropertyMap, new: &PropertyMap) -> bool {
    new.iter().any(|(key, new)| {
        new.contains_secrets()
            && old.get(key).is_some_and(|old| !old.contains_secrets() && old.same_content(new))
    })
}

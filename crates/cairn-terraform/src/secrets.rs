//! Providers know nothing of secrets, so they are marked again in whatever comes back.

use cairn_model::{PropertyMap, Value, carry_secrets};

use crate::shape::{Field, Shape};

/// Shorter secrets turn up in other values by chance, so they count only as a whole value or word.
const SHORTEST_TRACED: usize = 4;

/// Calls `change` on each object in `properties` that the schema describes, for each of its fields.
pub(crate) fn edit_fields(
    shape: &Shape,
    properties: &mut PropertyMap,
    change: &impl Fn(&Field, &mut PropertyMap),
) {
    for field in shape.fields() {
        if let Some(value) = properties.get_mut(&field.property) {
            let is_flat = field.single && !matches!(value.exposed(), Value::Array(_));
            edit_inside(if is_flat { field.shape.item(0) } else { &field.shape }, value, change);
            change(field, properties);
        }
    }
}

fn edit_inside(shape: &Shape, value: &mut Value, change: &impl Fn(&Field, &mut PropertyMap)) {
    match (shape, value) {
        (_, Value::Secret(secret)) => edit_inside(shape, secret.expose_mut(), change),
        (Shape::Object(_), Value::Object(members)) => edit_fields(shape, members, change),
        (Shape::List(item) | Shape::Set(item), value @ Value::Object(_)) => {
            edit_inside(item, value, change)
        }
        (Shape::List(item) | Shape::Set(item) | Shape::Map(item), value) => {
            value.children_mut().for_each(|child| edit_inside(item, child, change));
        }
        _ => {}
    }
}

pub(crate) fn mark_sensitive(shape: &Shape, properties: &mut PropertyMap) {
    edit_fields(shape, properties, &|field, object| {
        if let Some(value) = object.get_mut(&field.property).filter(|value| **value != Value::Null)
        {
            *value = std::mem::take(value).secret_if(field.sensitive || field.write_only);
        }
    });
}

/// The strings and keys inside the secrets of some inputs.
#[derive(Default)]
pub(crate) struct Traces {
    texts: Vec<String>,
    keys: Vec<String>,
}

/// Providers trim and quote what they repeat, and Go's JSON escapes HTML.
fn spellings(text: &str) -> impl Iterator<Item = String> {
    let json = serde_json::Value::from(text.trim()).to_string();
    let quoted = &json[1..json.len() - 1];
    let escaped = quoted.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    let all =
        std::collections::BTreeSet::from([text.into(), text.trim().into(), quoted.into(), escaped]);
    all.into_iter().filter(|text: &String| !text.is_empty())
}

impl Traces {
    pub(crate) fn of(shape: &Shape, inputs: &PropertyMap) -> Self {
        let (mut traces, mut inputs) = (Self::default(), inputs.clone());
        mark_sensitive(shape, &mut inputs);
        inputs.values().for_each(|value| traces.learn(value, false));
        traces.keys.retain(|key| !shape.any_field(&|field| field.property == *key));
        traces.texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
        traces
    }

    fn learn(&mut self, value: &Value, secret: bool) {
        match value {
            Value::Secret(inner) => self.learn(inner.expose(), true),
            Value::String(_) | Value::Number(_) if secret => {
                self.texts.extend(value.scalar_text().as_deref().into_iter().flat_map(spellings))
            }
            Value::Array(items) => items.iter().for_each(|item| self.learn(item, secret)),
            Value::Object(members) => {
                self.keys.extend(members.keys().filter(|_| secret).cloned());
                members.values().for_each(|member| self.learn(member, secret));
            }
            _ => {}
        }
    }

    pub(crate) fn redact(&self, message: String) -> String {
        let is_gap = |c: char| !c.is_alphanumeric();
        self.texts.iter().fold(message, |message, text| {
            if text.len() >= SHORTEST_TRACED {
                return message.replace(text, "[secret]");
            }
            let hide = |piece: &str| match piece.strip_suffix(is_gap).unwrap_or(piece) == text {
                true => piece.replacen(text, "[secret]", 1),
                false => piece.into(),
            };
            message.split_inclusive(is_gap).map(hide).collect()
        })
    }

    pub(crate) fn is_quoted_in(&self, text: &str) -> bool {
        self.texts.iter().any(|secret| {
            text == secret || (secret.len() >= SHORTEST_TRACED && text.contains(secret))
        })
    }

    fn mark(&self, value: &mut Value) {
        let is_secret = match value {
            Value::Secret(_) => return,
            Value::String(text) => self.is_quoted_in(text),
            Value::Object(members) => self.keys.iter().any(|key| members.contains_key(key)),
            _ => false,
        };
        *value = std::mem::take(value).secret_if(is_secret);
        if !is_secret {
            value.children_mut().for_each(|child| self.mark(child));
        }
    }
}

/// Marks what mirrors a secret input, what quotes one, and what the schema calls sensitive.
pub(crate) fn mark(shape: &Shape, inputs: &PropertyMap, derived: &mut PropertyMap) {
    carry_secrets(inputs, derived);
    let traces = Traces::of(shape, inputs);
    derived.values_mut().for_each(|value| traces.mark(value));
    mark_sensitive(shape, derived);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_when_it_is_trimmed_or_escaped() {
        let mut traces = Traces::default();
        traces.learn(&Value::from("a\"<b>\n").into_secret(), false);
        for text in ["(a\"<b>)", r#"{"k":"a\"<b>"}"#, r#"{"k":"a\"\u003cb\u003e"}"#] {
            assert!(traces.is_quoted_in(text), "{text}");
        }
    }
}

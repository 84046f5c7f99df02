//! The way back from outputs to the JSON that the provider wrote, which a newer provider needs to
//! upgrade it. The format is that of Pulumi's bridges: a tree of `obj`, `map`, `arr`, `plu`, `num`,
//! `asset` and `replace` nodes, with nothing where a value is the same on both sides.

use std::path::Path;

use cairn_model::{PropertyMap, Value};

use crate::cty::Cty;
use crate::shape::{Field, Shape};
use crate::to_pulumi::{exact_number, only_item, plain};
use crate::to_terraform::{DEFAULTS, infer};

fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    let is_present = |(_, value): &(&str, Value)| {
        *value != Value::Null && value.as_object().is_none_or(|members| !members.is_empty())
    };
    Value::Object(
        members
            .into_iter()
            .filter(is_present)
            .map(|(key, value)| (key.to_owned(), value))
            .collect(),
    )
}

fn node(kind: &str, body: Value) -> Value {
    Value::Object([(kind.to_owned(), body)].into())
}

fn present(deltas: impl Iterator<Item = (String, Value)>) -> Value {
    Value::Object(deltas.filter(|(_, delta)| *delta != Value::Null).collect())
}

fn snake_case(property: &str) -> String {
    let mut name = String::new();
    for letter in property.chars() {
        name.extend((letter.is_ascii_uppercase() && !name.is_empty()).then_some('_'));
        name.push(letter.to_ascii_lowercase());
    }
    name
}

/// `ignored` are the outputs that are no part of the state.
pub(crate) fn delta(shape: &Shape, state: &Cty, ignored: &[&str]) -> Value {
    let fields = shape.fields().iter();
    let renamed = fields.clone().filter(|field| snake_case(&field.property) != field.name);
    let renamed =
        present(renamed.map(|field| (field.property.clone(), field.name.as_str().into())));
    let deltas = present(
        fields.map(|field| (field.property.clone(), field_delta(field, state.get(&field.name)))),
    );
    let ignored = if ignored.is_empty() {
        Value::Null
    } else {
        Value::Array(ignored.iter().map(|key| Value::from(*key)).collect())
    };
    node("obj", object([("ignored", ignored), ("ps", deltas), ("renamed", renamed)]))
}

fn field_delta(field: &Field, value: &Cty) -> Value {
    match only_item(field, value) {
        Some(item) => node("plu", object([("i", value_delta(field.shape.item(0), item))])),
        None => value_delta(&field.shape, value),
    }
}

fn value_delta(shape: &Shape, value: &Cty) -> Value {
    match (shape, value) {
        (_, Cty::Typed(..)) => node("replace", node("raw", raw(value))).into_secret(),
        (_, Cty::Number(digits)) if exact_number(digits).is_none() => node("num", object([])),
        (_, Cty::Items(items)) => {
            let deltas = items
                .iter()
                .enumerate()
                .map(|(at, item)| (at.to_string(), value_delta(shape.item(at), item)));
            node("arr", object([("el", present(deltas))]))
        }
        (Shape::Object(_), Cty::Members(_)) => delta(shape, value, &[]),
        (_, Cty::Members(members)) => {
            let deltas = present(
                members
                    .iter()
                    .map(|(key, member)| (key.clone(), value_delta(shape.item(0), member))),
            );
            // The map may be secret, or become so, and then its keys are too.
            let names_keys = deltas.as_object().is_some_and(|deltas| !deltas.is_empty());
            node("map", object([("el", deltas)])).secret_if(names_keys)
        }
        _ => Value::Null,
    }
}

/// As in Terraform's JSON, where a value of any type is written with its type.
fn raw(value: &Cty) -> Value {
    match value {
        Cty::Typed(type_json, value) => Value::Object(
            [
                ("type".into(), serde_json::from_str(type_json).unwrap_or_default()),
                ("value".into(), raw(value)),
            ]
            .into(),
        ),
        Cty::Items(items) => Value::Array(items.iter().map(raw).collect()),
        Cty::Members(members) => {
            Value::Object(members.iter().map(|(key, member)| (key.clone(), raw(member))).collect())
        }
        scalar => plain(scalar),
    }
}

fn part<'a>(value: &'a Value, key: &str) -> &'a Value {
    value
        .exposed()
        .as_object()
        .and_then(|members| members.get(key))
        .map_or(&Value::Null, Value::exposed)
}

pub(crate) struct Recovery<'a> {
    /// Where assets are saved for the provider.
    pub temporary_folder: &'a Path,
}

impl Recovery<'_> {
    /// Where the delta is silent, as in state from before there were any, today's schema is the guide.
    pub(crate) fn recover(&self, shape: &Shape, delta: &Value, value: &Value) -> Value {
        let has = |kind| *part(delta, kind) != Value::Null;
        match (shape, value.exposed()) {
            _ if has("replace") => part(part(delta, "replace"), "raw").without_secrets(),
            (_, Value::Null) if has("plu") => Value::Array(Vec::new()),
            _ if has("plu") => Value::Array(vec![self.recover(
                shape.item(0),
                part(part(delta, "plu"), "i"),
                value,
            )]),
            (_, Value::Null) => Value::Null,
            (_, asset @ (Value::Asset(_) | Value::Archive(_))) => {
                cairn_assets::saved_path(asset, self.temporary_folder)
                    .to_string_lossy()
                    .as_ref()
                    .into()
            }
            // The last run may have had another temporary folder.
            (_, Value::String(text)) => match cairn_assets::moved_path(text, self.temporary_folder)
            {
                Some(path) => path.to_string_lossy().as_ref().into(),
                None => Value::String(text.clone()),
            },
            (_, Value::Object(members)) if has("obj") => {
                Value::Object(self.object(shape, part(delta, "obj"), members, true))
            }
            (Shape::Object(_), Value::Object(members)) if !has("map") => {
                Value::Object(self.object(shape, &Value::Null, members, false))
            }
            (_, Value::Array(items)) if shape.is_sequence() || has("arr") => {
                let delta = |at: usize| part(part(part(delta, "arr"), "el"), &at.to_string());
                Value::Array(
                    items
                        .iter()
                        .enumerate()
                        .map(|(at, item)| self.recover(shape.item(at), delta(at), item))
                        .collect(),
                )
            }
            (_, Value::Object(members)) if matches!(shape, Shape::Map(_)) || has("map") => {
                let members = members.iter().filter(|(key, _)| *key != DEFAULTS);
                let delta = |key| part(part(part(delta, "map"), "el"), key);
                Value::Object(
                    members
                        .map(|(key, member)| {
                            (key.clone(), self.recover(shape.item(0), delta(key), member))
                        })
                        .collect(),
                )
            }
            (_, other) => other.without_secrets(),
        }
    }

    fn object(
        &self,
        shape: &Shape,
        delta: &Value,
        members: &PropertyMap,
        is_exact: bool,
    ) -> PropertyMap {
        let is_ignored = |key: &str| {
            key.starts_with("__")
                || matches!(part(delta, "ignored"), Value::Array(keys) if keys.iter().any(|ignored| ignored.as_str() == Some(key)))
        };
        let with_deltas = part(delta, "ps").as_object().into_iter().flat_map(PropertyMap::keys);
        let member = |key: &String| {
            let name = match (part(part(delta, "renamed"), key).as_str(), shape.property(key)) {
                (Some(name), _) => name.to_owned(),
                (_, Some(field)) if !is_exact => field.name.clone(),
                _ => snake_case(key),
            };
            let (shape, value) = (
                shape.field(&name).map(|field| &field.shape),
                members.get(key).unwrap_or(&Value::Null),
            );
            let recovered = match (shape, value.exposed()) {
                (shape, _) if is_exact => self.recover(
                    shape.unwrap_or(&Shape::String),
                    part(part(delta, "ps"), key),
                    value,
                ),
                (_, Value::Null) => Value::Null,
                (Some(Shape::Dynamic), value) => {
                    let (type_json, value) = infer(value);
                    raw(&Cty::Typed(type_json.to_string(), Box::new(value)))
                }
                (Some(shape), value)
                    if shape.is_sequence() && !matches!(value, Value::Array(_)) =>
                {
                    Value::Array(vec![self.recover(shape.item(0), &Value::Null, value)])
                }
                (Some(shape), value) => self.recover(shape, &Value::Null, value),
                (None, value) => self.recover(&guess_shape(value), &Value::Null, value),
            };
            (name, recovered)
        };
        members.keys().chain(with_deltas).filter(|key| !is_ignored(key)).map(member).collect()
    }
}

/// For an attribute that only an older provider had.
fn guess_shape(value: &Value) -> Shape {
    match value {
        Value::Array(_) => Shape::List(Box::new(Shape::Object(Vec::new()))),
        _ => Shape::String,
    }
}

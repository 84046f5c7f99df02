//! Values as they travel: JSON, with Pulumi's markers for secrets, unknowns and assets.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::output::{Marks, Settled};
use crate::queue;

pub(crate) const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
pub(crate) const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
pub(crate) const ASSET: &str = "c44067f5952c0a294b673a41bacd8c17";
pub(crate) const ARCHIVE: &str = "0def7320c3a5731c473e5ecbe6d01bc7";
pub(crate) const RESOURCE: &str = "5cf8f73096256a8f31e491e813e4eb8e";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";

pub(crate) fn secret_if(value: Value, secret: bool) -> Value {
    if secret && !value.is_null() { json!({SIGNATURE: SECRET, "value": value}) } else { value }
}

/// What [`open`] found at any depth.
#[derive(Clone, Copy, Default)]
pub(crate) struct Found {
    pub secret: bool,
    pub unknown: bool,
}

/// Removes the marks of secrets, and members that are null.
pub(crate) fn open(value: &mut Value, found: &mut Found) {
    while value[SIGNATURE] == SECRET {
        found.secret = true;
        *value = value["value"].take();
    }
    match value {
        Value::String(text) => found.unknown |= text == UNKNOWN,
        Value::Array(items) => items.iter_mut().for_each(|item| open(item, found)),
        Value::Object(members) => members.retain(|_, member| {
            open(member, found);
            !member.is_null()
        }),
        _ => {}
    }
}

/// A member of an object that may itself be secret or unknown.
pub(crate) fn member(object: &Value, key: &str) -> Value {
    match () {
        () if object[SIGNATURE] == SECRET => secret_if(member(&object["value"], key), true),
        () if object == UNKNOWN => UNKNOWN.into(),
        () => object[key].clone(),
    }
}

/// Reads `value` as a `T`, and null as `absent` says. A mismatch fails the program.
pub(crate) fn decode<T: DeserializeOwned>(
    mut value: Value,
    mut marks: Marks,
    what: &str,
    absent: impl FnOnce() -> Option<T>,
) -> Settled<T> {
    let mut found = Found::default();
    open(&mut value, &mut found);
    marks.secret |= found.secret;
    let read = match value {
        _ if found.unknown || marks.failed => return Settled { value: None, marks },
        Value::Null => absent().ok_or_else(|| format!("{what} is missing")),
        _ => T::deserialize(value).map_err(|error| mismatch::<T>(what, &error, marks.secret)),
    };
    read.map(|value| Settled { value: Some(value), marks }).unwrap_or_else(|message| {
        queue::fail(message);
        Settled::failed()
    })
}

/// Serde quotes the value that it refuses.
pub(crate) fn mismatch<T>(what: &str, error: &serde_json::Error, secret: bool) -> String {
    let cause = if secret { String::new() } else { format!(": {error}") };
    format!("{what} cannot be read as `{}`{cause}", std::any::type_name::<T>())
}

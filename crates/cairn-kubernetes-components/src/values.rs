//! Between JSON and property values.

use cairn_manifests::{Tools, download};
use cairn_model::{AssetSource, Diagnostic, Value};
use serde_json::Value as Json;

use crate::Result;
use crate::inputs::mismatch;

pub(crate) fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_f64().unwrap_or_default().into(),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::Array(items.iter().map(from_json).collect()),
        Json::Object(members) => Value::Object(
            members.iter().map(|(key, value)| (key.clone(), from_json(value))).collect(),
        ),
    }
}

/// With secrets in the clear. `name` is the input that the value came from.
pub(crate) fn to_json(name: &str, value: &Value) -> Result<Json> {
    let is_foreign = |value: &Value| match value {
        Value::Asset(_) | Value::Archive(_) | Value::Resource(_) => true,
        Value::Number(number) => !number.is_finite(),
        _ => false,
    };
    let plain =
        (!value.any(&is_foreign)).then(|| serde_json::to_value(value.without_secrets()).ok());
    plain.flatten().ok_or_else(|| {
        Diagnostic::error(format!("`{name}` holds something that JSON cannot"))
            .help("use only strings, numbers, booleans, lists and maps")
    })
}

pub(crate) async fn read_asset(name: &str, value: &Value, tools: &Tools) -> Result<Vec<u8>> {
    let Value::Asset(asset) = value.exposed() else {
        return Err(mismatch(name, "an asset", value));
    };
    match &asset.source {
        AssetSource::Text(text) => Ok(text.as_bytes().to_vec()),
        AssetSource::Path(path) => read_file(path, tools),
        AssetSource::Uri(uri) => match uri.strip_prefix("file://") {
            Some(path) => read_file(path, tools),
            None => download(uri, None).await,
        },
    }
}

pub(crate) fn read_file(path: &str, tools: &Tools) -> Result<Vec<u8>> {
    fs_err::read(tools.working_folder.join(path)).map_err(|error| {
        Diagnostic::error(error.to_string()).help("check the path and its permissions")
    })
}

pub(crate) fn into_text(name: &str, bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|_| {
        Diagnostic::error(format!("`{name}` is not valid text")).help("save it as UTF-8")
    })
}

/// Replaces each asset by its text.
pub(crate) async fn inline_assets(name: &str, value: &mut Value, tools: &Tools) -> Result<()> {
    let mut waiting = vec![value];
    while let Some(value) = waiting.pop() {
        if matches!(value, Value::Asset(_)) {
            *value = into_text(name, read_asset(name, value, tools).await?)?.into();
        } else {
            waiting.extend(value.children_mut());
        }
    }
    Ok(())
}

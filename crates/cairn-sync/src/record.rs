//! What the cluster remembers of an application: a ConfigMap that holds compressed JSON.

use std::collections::BTreeSet;
use std::io::{Read, Write};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use cairn_cluster::{Class, Client, DeleteOptions, Kind, Query, WriteOptions, object};
use cairn_model::{Diagnostic, MAX_BYTES};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::stack_spec::StackSpec;
use crate::{Key, OperationState, Result, Settings, failure};

const FORMAT: u64 = 1;
const DATA: &str = "json.gz";

/// On a record, the application's name as a label may spell it.
pub(crate) const RECORD_LABEL: &str = "cairn.dev/application";

/// For objects that are no part of the application.
pub(crate) const MANAGER: &str = "cairn";

/// Where a record goes when the destination cannot hold it.
pub(crate) const FALLBACK_HOME: &str = "default";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub id: u64,
    pub revision: String,
    pub deployed_at: String,
    /// Of the stored manifests.
    pub(crate) digest: String,
    pub(crate) parts: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    format: u64,
    pub name: String,
    /// The destination.
    pub namespace: String,
    pub source: String,
    /// Everything that the application may have made. It grows before a write and shrinks after a delete.
    pub(crate) inventory: BTreeSet<Key>,
    /// Those of the inventory that are hooks, or the prefixes of their names.
    pub(crate) hooks: BTreeSet<Key>,
    pub(crate) stacks: Vec<StackSpec>,
    pub(crate) policy: Policy,
    pub history: Vec<Entry>,
    pub operation_state: Option<OperationState>,
    /// The namespace that it is in.
    #[serde(skip)]
    pub(crate) home: String,
}

/// The settings of the last sync that also hold for a rollback or a delete.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Policy {
    pub sync_options: Vec<String>,
    pub ignore_differences: Value,
    pub namespace_metadata: Option<Value>,
    pub history_limit: usize,
}

/// An application's name may be longer than a label, and have characters that an object's name may not.
pub(crate) fn label_for(app: &str) -> String {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    match app.len() <= 63
        && app.chars().all(is_plain)
        && !app.starts_with('-')
        && !app.ends_with('-')
    {
        true => app.into(),
        false => crate::digest(&app.into()),
    }
}

pub(crate) fn object_name(app: &str) -> String {
    format!("cairn-app-{}", label_for(app))
}

pub(crate) async fn config_maps(client: &Client) -> Result<Kind> {
    client.kind("v1", "ConfigMap").await.map_err(failure)
}

pub(crate) fn compress(value: &impl Serialize) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    let json = serde_json::to_vec(value).expect("it has only string keys");
    encoder.write_all(&json).and_then(|()| encoder.finish()).expect("writing to memory cannot fail")
}

pub(crate) fn decompress<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let mut json = Vec::new();
    flate2::read::GzDecoder::new(bytes).take(MAX_BYTES as u64).read_to_end(&mut json).ok()?;
    serde_json::from_slice(&json).ok()
}

pub(crate) fn bytes_of(config_map: &Value) -> Option<Vec<u8>> {
    BASE64.decode(config_map["binaryData"][DATA].as_str()?).ok()
}

pub(crate) async fn store(client: &Client, metadata: Value, bytes: &[u8]) -> Result<()> {
    let manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "binaryData": {DATA: BASE64.encode(bytes)}});
    let options = WriteOptions { manager: MANAGER.into(), force: true, ..WriteOptions::default() };
    client.apply(&config_maps(client).await?, &manifest, &options).await.map(drop).map_err(failure)
}

pub(crate) async fn discard(client: &Client, home: &str, name: &str) -> Result<()> {
    client
        .delete(&config_maps(client).await?, home, name, &DeleteOptions::default())
        .await
        .map(drop)
        .map_err(failure)
}

impl Record {
    pub(crate) fn new(name: &str, home: &str) -> Self {
        Self { format: FORMAT, name: name.into(), home: home.into(), ..Self::default() }
    }

    pub(crate) fn parse(config_map: &Value) -> Result<Self> {
        let place =
            format!("the ConfigMap {}/{}", object::namespace(config_map), object::name(config_map));
        let damaged = || {
            Diagnostic::error(format!("{place} is damaged")).help("delete it; the next sync finds the application's objects again, but not its history or its Stacks")
        };
        let json: Value =
            bytes_of(config_map).and_then(|bytes| decompress(&bytes)).ok_or_else(damaged)?;
        if json["format"].as_u64().is_some_and(|format| format > FORMAT) {
            return Err(Diagnostic::error(format!(
                "{place} has format {}, from a newer Cairn",
                json["format"]
            ))
            .help("upgrade Cairn"));
        }
        Ok(Self {
            home: object::namespace(config_map).into(),
            ..serde_json::from_value(json).map_err(|_| damaged())?
        })
    }

    /// The records with this label, wherever this user may look.
    pub(crate) async fn search(
        client: &Client,
        labels: String,
        destination: &str,
    ) -> Result<Vec<Self>> {
        let kind = config_maps(client).await?;
        let list = async |namespace: Option<&str>| {
            let query = Query {
                namespace: namespace.map(str::to_owned),
                labels: Some(labels.clone()),
                fields: None,
            };
            client.list(&kind, &query).await.map(|listed| listed.items)
        };
        let found = match list(None).await {
            Err(error) if error.class() == Some(Class::Forbidden) => {
                let elsewhere = if destination == FALLBACK_HOME {
                    Vec::new()
                } else {
                    list(Some(FALLBACK_HOME)).await.unwrap_or_default()
                };
                list(Some(destination)).await.map(|own| [own, elsewhere].concat())
            }
            other => other,
        };
        found.map_err(failure)?.iter().map(Self::parse).collect()
    }

    pub(crate) async fn find(
        client: &Client,
        app: &str,
        destination: &str,
        settings: &Settings,
    ) -> Result<Option<Self>> {
        let mut found = match &settings.supervision {
            Some(supervision) => supervision.records(client, app, destination).await?,
            None => {
                Self::search(client, format!("{RECORD_LABEL}={}", label_for(app)), destination)
                    .await?
            }
        };
        if let [first, second, ..] = &found[..] {
            let error = Diagnostic::error(format!(
                "the namespaces {} and {} both have a record of the application `{app}`",
                first.home, second.home
            ));
            return Err(
                error.help(format!("delete the ConfigMap {} that is not in use", object_name(app)))
            );
        }
        Ok(found.pop())
    }

    pub(crate) async fn save(&self, client: &Client) -> Result<()> {
        let metadata = json!({"name": object_name(&self.name), "namespace": self.home, "labels": {RECORD_LABEL: label_for(&self.name)}});
        store(client, metadata, &compress(self)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(json: &str) -> Result<Record> {
        let bytes = compress(&serde_json::from_str::<Value>(json).unwrap());
        Record::parse(&json!({"binaryData": {"json.gz": BASE64.encode(bytes)}}))
    }

    #[test]
    fn format_1_is_read_whole_and_a_newer_one_refused() {
        let stored = include_str!("record-1.json");
        assert_eq!(json!(parse(stored).unwrap()), serde_json::from_str::<Value>(stored).unwrap());
        assert!(parse(r#"{"format": 2}"#).unwrap_err().message.contains("newer Cairn"));
    }
}

//! Files and trees of files, which Cairn compares by their content.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::wire::{ARCHIVE, ASSET, SIGNATURE};

/// The content of one file.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Asset(Value);

/// A tree of files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Archive(Value);

impl Asset {
    /// This text.
    pub fn text(text: &str) -> Self {
        Self(json!({SIGNATURE: ASSET, "text": text}))
    }

    /// A file, relative to the program's folder.
    pub fn file(path: &str) -> Self {
        Self(json!({SIGNATURE: ASSET, "path": path}))
    }

    /// What a URL leads to.
    pub fn remote(url: &str) -> Self {
        Self(json!({SIGNATURE: ASSET, "uri": url}))
    }
}

impl Archive {
    /// These files, by their paths in the archive.
    pub fn of(files: impl IntoIterator<Item = (impl Into<String>, Asset)>) -> Self {
        let files = files.into_iter().map(|(path, asset)| (path.into(), asset.0));
        Self(json!({SIGNATURE: ARCHIVE, "assets": files.collect::<Map<_, _>>()}))
    }

    /// A folder or a packed file, relative to the program's folder.
    pub fn file(path: &str) -> Self {
        Self(json!({SIGNATURE: ARCHIVE, "path": path}))
    }

    /// What a URL leads to.
    pub fn remote(url: &str) -> Self {
        Self(json!({SIGNATURE: ARCHIVE, "uri": url}))
    }
}

//! `Pulumi.STACK.yaml`.

use std::collections::HashSet;
use std::path::Path;

use cairn_document::{Content, Document, Node};
use cairn_model::sealing::Cipher;
use cairn_model::{Diagnostic, Segment};
use serde_json::{Value as Json, json};

use crate::config::ciphertext;
use crate::key::{full_key, invalid_key};
use crate::{ConfigKey, Result};

const SALT: &str = "encryptionsalt";

pub struct StackFile {
    document: Document,
    project: String,
}

impl StackFile {
    /// A missing file is an empty one.
    pub fn read(path: &Path, project: &str) -> Result<Self> {
        let document = Document::read_or_empty(path)?;
        let root = document.root();
        root.allow_keys(
            "a stack file",
            &["config", SALT, "secretsprovider", "encryptedkey", "environment"],
        )?;
        if let Some(node) = root.get("environment") {
            return Err(Diagnostic::unsupported("`environment` (Pulumi ESC)").at(&node.location));
        }
        if let Some(node) = root
            .get("secretsprovider")
            .filter(|node| !["passphrase", "default", ""].contains(&node.key()))
        {
            let kind = node.key().split(':').next().unwrap_or_default();
            let refusal = Diagnostic::unsupported(format!("the secrets provider `{kind}`"))
                .at(&node.location);
            return Err(refusal.help("run `pulumi stack change-secrets-provider passphrase` first"));
        }
        Ok(Self { document, project: project.to_owned() })
    }

    pub fn path(&self) -> &Path {
        self.document.path()
    }

    pub fn salt(&self) -> Option<&str> {
        self.document.root().get(SALT).map(Node::key)
    }

    pub fn set_salt(&mut self, salt: &str) -> Result<()> {
        self.document.edit(&[Segment::Key(SALT.into())], Some(&salt.into()))
    }

    /// Each entry's full key, its key as written, and its value.
    pub(crate) fn entries(&self) -> Result<Vec<(String, &str, &Node)>> {
        let Some(config) = self.document.root().get("config") else { return Ok(Vec::new()) };
        let mut seen = HashSet::new();
        let mut entries = Vec::new();
        for (key, value) in config.entries("`config`")? {
            let full = full_key(key.key(), &self.project)
                .ok_or_else(|| invalid_key(key.key()).at(&key.location))?;
            if !seen.insert(full.clone()) {
                return Err(key
                    .location
                    .error(format!("`{full}` is set twice"))
                    .help("remove one of them"));
            }
            entries.push((full, key.key(), value));
        }
        Ok(entries)
    }

    pub fn has_secrets(&self) -> bool {
        fn holds_secret(node: &Node) -> bool {
            match node.content() {
                Content::Scalar(_) => false,
                Content::List(items) => items.iter().any(holds_secret),
                Content::Map(entries) => {
                    ciphertext(node).is_some()
                        || entries.iter().any(|(_, value)| holds_secret(value))
                }
            }
        }
        self.document.root().get("config").is_some_and(holds_secret)
    }

    /// The entries with their secrets still encrypted.
    pub fn sealed_config(&self) -> Result<serde_json::Map<String, Json>> {
        let json = |node: &Node| {
            node.scalar().map_or_else(|| node.to_json(), |scalar| json!(*scalar.text))
        };
        Ok(self.entries()?.into_iter().map(|(key, _, node)| (key, json(node))).collect())
    }

    /// Inside a structure, `true`, `false` and plain integers become what they spell.
    pub fn set(&mut self, key: &ConfigKey, text: &str) -> Result<()> {
        let is_exact =
            |number: &i64| number.to_string() == text && number.unsigned_abs() <= 1 << 53;
        let value = match (text.parse::<bool>(), text.parse::<i64>().ok().filter(is_exact)) {
            _ if key.path.is_empty() => json!(text),
            (Ok(flag), _) => json!(flag),
            (_, Some(number)) => json!(number),
            _ => json!(text),
        };
        self.edit(key, Some(&value))
    }

    pub fn set_secret(&mut self, key: &ConfigKey, text: &str, cipher: &dyn Cipher) -> Result<()> {
        self.edit(key, Some(&json!({"secure": cipher.encrypt(text)})))
    }

    pub fn remove(&mut self, key: &ConfigKey) -> Result<()> {
        self.edit(key, None)
    }

    /// Stores `value` as it is, or removes the key.
    pub fn edit(&mut self, key: &ConfigKey, value: Option<&Json>) -> Result<()> {
        let entries = self.entries()?;
        let existing = entries.iter().find(|(full, ..)| *full == key.full);
        let mut node = existing.map(|(.., node)| *node);
        for segment in &key.path {
            if let Some(secret) = node.filter(|node| ciphertext(node).is_some()) {
                let error = secret.location.error(format!("`{key}` leads into a secret"));
                return Err(error.help("remove the secret first, or choose another path"));
            }
            node = node.and_then(|node| match segment {
                Segment::Key(key) => node.get(key),
                Segment::Index(index) => node.items("").ok()?.get(*index),
                Segment::Any => None,
            });
        }
        let written = existing.map_or(key.full.as_str(), |(_, written, _)| written);
        let head = ["config", written].map(|key| Segment::Key(key.to_owned()));
        self.document.edit(&[&head, &key.path[..]].concat(), value)
    }

    pub fn save(&self) -> Result<()> {
        self.document.save()
    }
}

//! Hides secrets in the server's messages, which repeat submitted values in several spellings.

use std::collections::BTreeSet;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::object;

/// Shorter texts are hidden only as whole words, or no message would stay readable.
const SHORT: usize = 4;

#[derive(Clone, Default)]
pub struct Mask(BTreeSet<String>);

impl Mask {
    pub fn add(&mut self, secret: &str) {
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= 4 * SHORT);
        for text in [secret, secret.trim()].into_iter().chain(lines).filter(|t| !t.is_empty()) {
            let quoted = Value::from(text).to_string();
            let escaped = &quoted[1..quoted.len() - 1];
            let as_go_json =
                escaped.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
            self.0.extend([text.to_owned(), escaped.to_owned(), as_go_json, STANDARD.encode(text)]);
        }
    }

    /// Every string and number in `value`.
    pub fn add_all(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.add(text),
            Value::Number(number) => self.add(&number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| self.add_all(item)),
            Value::Object(members) => members.values().for_each(|member| self.add_all(member)),
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// The data of `manifest`, if it is a Secret.
    pub fn add_secret_data(&mut self, manifest: &Value) {
        if object::is_secret(manifest) {
            self.add_data(manifest);
        }
    }

    pub(crate) fn add_data(&mut self, secret: &Value) {
        self.add_all(&secret["stringData"]);
        self.add_all(&secret["data"]);
        let encoded = secret["data"].as_object().into_iter().flat_map(|data| data.values());
        for bytes in encoded.filter_map(|value| STANDARD.decode(value.as_str()?).ok()) {
            self.add(&String::from_utf8_lossy(&bytes));
        }
    }

    pub fn apply(&self, text: &str) -> String {
        let mut hidden = vec![false; text.len()];
        for secret in self.0.iter().filter(|secret| secret.len() <= text.len()) {
            for (start, _) in text.match_indices(secret.as_str()) {
                let end = start + secret.len();
                let in_word = text[..start].ends_with(char::is_alphanumeric)
                    || text[end..].starts_with(char::is_alphanumeric);
                if secret.len() >= SHORT || !in_word {
                    hidden[start..end].fill(true);
                }
            }
        }
        let mut masked = String::new();
        for (at, character) in text.char_indices() {
            if !hidden[at] {
                masked.push(character);
            } else if at == 0 || !hidden[at - 1] {
                masked.push_str("[secret]");
            }
        }
        masked
    }
}

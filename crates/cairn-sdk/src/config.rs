//! The stack's configuration.

use serde::de::DeserializeOwned;

use crate::engine::Start;
use crate::{Output, Result, wire};

/// Reads values as any type that serde can. A key is `name`, or `namespace:name` for another's.
#[derive(Clone, Copy)]
pub struct Config<'a>(pub(crate) &'a Start);

impl Config<'_> {
    /// The value, if it is set. A secret is refused, since it would lose its protection.
    pub fn get<T: DeserializeOwned>(self, key: &str) -> Result<Option<T>> {
        if self.0.secret_keys.contains(&self.full(key)) {
            return Err(format!(
                "the configuration value `{key}` is secret\n\
                 help: read it with `require_secret` or `get_secret`"
            )
            .into());
        }
        self.read(key, false)
    }

    /// The value, which must be set.
    pub fn require<T: DeserializeOwned>(self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| missing(key, ""))
    }

    /// The value as a secret, if it is set.
    pub fn get_secret<T: DeserializeOwned + Clone + 'static>(
        self,
        key: &str,
    ) -> Result<Option<Output<T>>> {
        Ok(self.read(key, true)?.map(|value| Output::new(value).secret()))
    }

    /// The value as a secret, which must be set.
    pub fn require_secret<T: DeserializeOwned + Clone + 'static>(
        self,
        key: &str,
    ) -> Result<Output<T>> {
        self.get_secret(key)?.ok_or_else(|| missing(key, " --secret"))
    }

    fn full(self, key: &str) -> String {
        if key.contains(':') { key.into() } else { format!("{}:{key}", self.0.project) }
    }

    /// A `String` gets the text as written, even if that spells a number.
    fn read<T: DeserializeOwned>(self, key: &str, secret: bool) -> Result<Option<T>> {
        let Some(text) = self.0.config.get(&self.full(key)) else { return Ok(None) };
        let as_text = || T::deserialize(serde_json::Value::from(text.as_str()));
        let read = match serde_json::from_str::<serde_json::Value>(text) {
            Ok(json) if !json.is_string() && !json.is_null() => {
                T::deserialize(json).or_else(|error| as_text().map_err(|_| error))
            }
            _ => as_text(),
        };
        let what = format!("the configuration value `{key}`");
        read.map(Some).map_err(|error| wire::mismatch::<T>(&what, &error, secret).into())
    }
}

fn missing(key: &str, flag: &str) -> crate::Error {
    format!("the configuration value `{key}` is not set\nhelp: run `cairn config set{flag} {key}`")
        .into()
}

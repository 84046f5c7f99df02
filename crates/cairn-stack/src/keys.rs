//! The keys of a run. Each is derived once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use cairn_model::{Diagnostic, sealing};
use cairn_secrets::{KeyError, PassphraseKey, SecretString};
use cairn_state::{SecretsProvider, StackState};

const PASSPHRASE: &str = "passphrase";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Unlock,
    /// A new key is being made, so a mistyped passphrase would go unnoticed.
    Protect,
}

pub trait Passphrases: Send + Sync {
    fn passphrase(&self, purpose: Purpose) -> Result<SecretString, Diagnostic>;
}

pub(crate) struct Keys {
    source: Arc<dyn Passphrases>,
    by_salt: Mutex<HashMap<String, Arc<PassphraseKey>>>,
}

impl Keys {
    pub(crate) fn new(source: Arc<dyn Passphrases>) -> Arc<Self> {
        Arc::new(Self { source, by_salt: Mutex::default() })
    }

    pub(crate) fn open(&self, salt: &str) -> Result<Arc<PassphraseKey>, Diagnostic> {
        let mut keys = self.by_salt.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(key) = keys.get(salt) {
            return Ok(key.clone());
        }
        let key = PassphraseKey::open(&self.source.passphrase(Purpose::Unlock)?, salt).map_err(|error| {
            Diagnostic::error(error.to_string()).help(match error {
                KeyError::IncorrectPassphrase => "give the stack's passphrase in PULUMI_CONFIG_PASSPHRASE or PULUMI_CONFIG_PASSPHRASE_FILE",
                KeyError::MalformedSalt => "restore `encryptionsalt` in the stack file from version control",
            })
        })?;
        Ok(keys.entry(salt.to_owned()).or_insert(Arc::new(key)).clone())
    }

    pub(crate) fn create(&self) -> Result<Arc<PassphraseKey>, Diagnostic> {
        let key = Arc::new(PassphraseKey::create(&self.source.passphrase(Purpose::Protect)?));
        self.by_salt
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(key.salt().to_owned(), key.clone());
        Ok(key)
    }

    /// Decrypts the state's secrets in place.
    pub(crate) fn unseal(&self, state: &mut StackState) -> Result<(), Diagnostic> {
        let salt = salt_of(state)?.map(str::to_owned);
        state.snapshot.try_map_values(sealing::contains_sealed, |value| {
            let no_key = || {
                Diagnostic::error("the state has secrets but does not say how they are encrypted")
                    .help("restore its `secrets_providers`")
            };
            let key = self.open(salt.as_ref().ok_or_else(no_key)?)?;
            sealing::unseal(value, key.as_ref()).map_err(undecryptable)
        })
    }
}

pub(crate) fn undecryptable(error: sealing::SealError) -> Diagnostic {
    Diagnostic::error(error.to_string()).help("restore the state from the stack's history folder")
}

pub(crate) fn salt_of(state: &StackState) -> Result<Option<&str>, Diagnostic> {
    match &state.secrets_provider {
        Some(provider) if provider.kind != PASSPHRASE => {
            let refusal =
                Diagnostic::unsupported(format!("the secrets provider `{}`", provider.kind));
            Err(refusal.help("run `pulumi stack change-secrets-provider passphrase` first, or export with --show-secrets"))
        }
        provider => Ok(provider.as_ref().and_then(|provider| provider.state["salt"].as_str())),
    }
}

pub(crate) fn provider_for(key: &PassphraseKey) -> Option<SecretsProvider> {
    Some(SecretsProvider {
        kind: PASSPHRASE.into(),
        state: serde_json::json!({"salt": key.salt()}),
    })
}

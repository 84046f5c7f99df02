//! What can go wrong in a store. The SDKs' Automation API matches on the first words of some.

use cairn_model::Diagnostic;

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "no stack named '{0}' found\nhelp: list stacks with `cairn stack ls`, or create it with \
         `cairn stack init {0}`"
    )]
    NotFound(String),
    #[error("stack '{0}' already exists\nhelp: use it with `cairn stack select {0}`")]
    Exists(String),
    #[error("the stack is currently locked by {holders}\nhelp: {help}")]
    Locked { holders: String, help: &'static str },
    #[error(
        "{0}; both the checkpoint and the journal are kept\nhelp: run `cairn state recover` to see \
         how they differ"
    )]
    NeedsRecovery(String),
    #[error("{0}\nhelp: check the free space and the permissions of the state's folder")]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Invalid(#[from] Diagnostic),
}

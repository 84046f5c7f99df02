//! What the engine asks of a provider.

use async_trait::async_trait;
use cairn_model::{Diff, PropertyMap, Urn};

#[derive(Clone, Debug, thiserror::Error)]
pub enum ProviderError {
    /// The provider answered, and changed nothing that it has not told us of.
    #[error("{0}")]
    Failed(String),
    /// The object exists but is not ready.
    #[error("{}", reasons.join("\n"))]
    Partial { object: Box<Object>, reasons: Vec<String> },
    /// Configuration keys that are required, each with its description.
    #[error("the provider's configuration is incomplete")]
    MissingKeys(Vec<(String, String)>),
    /// No usable answer came, so the call may or may not have had its effect.
    #[error("{0}")]
    Lost(String),
}

impl ProviderError {
    pub fn failed(reason: impl ToString) -> Self {
        Self::Failed(reason.to_string())
    }
}

/// A physical object as its provider sees it.
#[derive(Clone, Debug, Default)]
pub struct Object {
    /// Empty in the preview of a create.
    pub id: String,
    pub outputs: PropertyMap,
    /// The inputs that would produce this object, if the provider can tell.
    pub inputs: Option<PropertyMap>,
}

#[derive(Clone, Debug)]
pub struct CheckRequest {
    pub urn: Urn,
    pub old_inputs: PropertyMap,
    pub inputs: PropertyMap,
    /// Randomness for generated names: the same in a preview and the update that follows it.
    pub random_seed: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CheckFailure {
    pub property: String,
    pub reason: String,
}

#[derive(Clone, Debug, Default)]
pub struct Checked {
    pub inputs: PropertyMap,
    pub failures: Vec<CheckFailure>,
}

#[derive(Clone, Debug)]
pub struct DiffRequest {
    pub urn: Urn,
    pub id: String,
    pub old_inputs: PropertyMap,
    pub old_outputs: PropertyMap,
    pub inputs: PropertyMap,
    pub ignore_changes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct ConfigureRequest {
    pub urn: Urn,
    pub id: String,
    pub inputs: PropertyMap,
}

#[derive(Clone, Debug)]
pub struct CreateRequest {
    pub urn: Urn,
    pub inputs: PropertyMap,
    /// Seconds; zero leaves the choice to the provider.
    pub timeout: f64,
    pub preview: bool,
}

#[derive(Clone, Debug)]
pub struct ReadRequest {
    pub urn: Urn,
    pub id: String,
    pub inputs: PropertyMap,
    pub outputs: PropertyMap,
    pub timeout: f64,
}

#[derive(Clone, Debug)]
pub struct UpdateRequest {
    pub change: DiffRequest,
    pub timeout: f64,
    pub preview: bool,
}

#[derive(Clone, Debug)]
pub struct DeleteRequest {
    pub urn: Urn,
    pub id: String,
    pub inputs: PropertyMap,
    pub outputs: PropertyMap,
    pub timeout: f64,
}

#[derive(Clone, Debug)]
pub struct InvokeRequest {
    pub token: String,
    pub arguments: PropertyMap,
    pub preview: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Invoked {
    pub result: PropertyMap,
    pub failures: Vec<CheckFailure>,
}

/// Manages the resources of one package under one configuration.
///
/// Only `schema`, `check_config` and `diff_config` are called before `configure`.
#[async_trait]
pub trait Provider: Send + Sync {
    /// The package schema as JSON.
    async fn schema(&self) -> Result<String, ProviderError> {
        Err(ProviderError::failed("the provider has no schema"))
    }

    async fn check_config(&self, request: CheckRequest) -> Result<Checked, ProviderError> {
        Ok(Checked { inputs: request.inputs, failures: Vec::new() })
    }

    async fn diff_config(&self, _request: DiffRequest) -> Result<Diff, ProviderError> {
        Ok(Diff::default())
    }

    async fn configure(&self, _request: ConfigureRequest) -> Result<(), ProviderError> {
        Ok(())
    }

    /// Validates inputs and fills in defaults.
    async fn check(&self, request: CheckRequest) -> Result<Checked, ProviderError> {
        Ok(Checked { inputs: request.inputs, failures: Vec::new() })
    }

    async fn diff(&self, _request: DiffRequest) -> Result<Diff, ProviderError> {
        Ok(Diff::default())
    }

    async fn create(&self, request: CreateRequest) -> Result<Object, ProviderError>;

    /// The object as it is now, or nothing if it is gone.
    async fn read(&self, request: ReadRequest) -> Result<Option<Object>, ProviderError>;

    /// Returns the new outputs.
    async fn update(&self, request: UpdateRequest) -> Result<PropertyMap, ProviderError>;

    async fn delete(&self, request: DeleteRequest) -> Result<(), ProviderError>;

    async fn invoke(&self, request: InvokeRequest) -> Result<Invoked, ProviderError> {
        Err(ProviderError::Failed(format!("the provider has no function `{}`", request.token)))
    }
}

//! The package `pulumi`, which is part of the engine: stack references and resource look-ups.

use std::sync::Arc;

use cairn_model::{Diff, PropertyMap, Urn, Value};
use cairn_provider::{
    CreateRequest, DeleteRequest, DiffRequest, InvocationResult, InvokeRequest, Invoked,
    MonitorError, Object, Provider, ProviderError, ReadRequest, UpdateRequest, async_trait,
};

use crate::Host;
use crate::run::Run;

pub(crate) const PACKAGE: &str = "pulumi";
pub(crate) const GET_RESOURCE: &str = "pulumi:pulumi:getResource";
const STACK_REFERENCE: &str = "pulumi:pulumi:StackReference";

pub(crate) struct Builtin(pub Arc<dyn Host>);

impl Builtin {
    async fn reference(
        &self,
        urn: &Urn,
        inputs: &PropertyMap,
    ) -> Result<PropertyMap, ProviderError> {
        match urn.type_token() {
            STACK_REFERENCE => self.stack_outputs(inputs).await,
            other => {
                Err(ProviderError::Failed(format!("the type {other} is not supported by Cairn")))
            }
        }
    }

    async fn stack_outputs(&self, inputs: &PropertyMap) -> Result<PropertyMap, ProviderError> {
        let name = match inputs.get("name").map(Value::exposed) {
            Some(Value::String(name)) => name,
            Some(Value::Unknown) => return Ok(PropertyMap::new()),
            _ => return Err(ProviderError::failed("a stack reference needs the stack's `name`")),
        };
        let outputs = self.0.stack_outputs(name).await.map_err(ProviderError::failed)?;
        let secret = outputs.iter().filter(|(_, value)| value.contains_secrets());
        let secret_names = secret.map(|(key, _)| key.as_str().into()).collect();
        Ok([
            ("name".into(), Value::String(name.clone())),
            ("secretOutputNames".into(), Value::Array(secret_names)),
            ("outputs".into(), Value::Object(outputs)),
        ]
        .into())
    }
}

#[async_trait]
impl Provider for Builtin {
    /// A stack reference that is registered rather than read must still follow its stack.
    async fn diff(&self, request: DiffRequest) -> Result<Diff, ProviderError> {
        let outputs = self.reference(&request.urn, &request.inputs).await?;
        Ok(Diff::of_inputs(&request.old_outputs, &outputs))
    }

    async fn create(&self, request: CreateRequest) -> Result<Object, ProviderError> {
        let outputs = self.reference(&request.urn, &request.inputs).await?;
        Ok(Object { id: uuid::Uuid::new_v4().to_string(), outputs, inputs: None })
    }

    async fn read(&self, request: ReadRequest) -> Result<Option<Object>, ProviderError> {
        let known = if request.inputs.is_empty() { &request.outputs } else { &request.inputs };
        let outputs = self.reference(&request.urn, known).await?;
        Ok(Some(Object { id: request.id, outputs, inputs: None }))
    }

    async fn update(&self, request: UpdateRequest) -> Result<PropertyMap, ProviderError> {
        self.reference(&request.change.urn, &request.change.inputs).await
    }

    async fn delete(&self, _: DeleteRequest) -> Result<(), ProviderError> {
        Ok(())
    }

    async fn invoke(&self, request: InvokeRequest) -> Result<Invoked, ProviderError> {
        if request.token != "pulumi:pulumi:readStackOutputs" {
            return Err(ProviderError::failed("this function is not supported by Cairn"));
        }
        Ok(Invoked { result: self.stack_outputs(&request.arguments).await?, failures: Vec::new() })
    }
}

impl Run {
    /// How an SDK turns a resource reference back into a resource.
    pub(crate) fn get_resource(
        &self,
        arguments: &PropertyMap,
    ) -> Result<InvocationResult, MonitorError> {
        let text = arguments.get("urn").and_then(Value::as_str).unwrap_or_default();
        let found = text.parse().ok().and_then(|urn| self.ledger().current(&urn));
        let state =
            found.ok_or_else(|| MonitorError::Function(format!("unknown resource {text}")))?.state;
        let provider = state.provider.as_ref().map(ToString::to_string).unwrap_or_default();
        Ok(InvocationResult::Known(PropertyMap::from([
            ("urn".into(), text.into()),
            ("id".into(), state.id.as_str().into()),
            ("provider".into(), provider.into()),
            ("state".into(), Value::Object(state.outputs.clone())),
        ])))
    }
}

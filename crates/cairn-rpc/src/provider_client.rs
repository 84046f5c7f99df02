//! A provider plugin, reached over gRPC.

use std::sync::OnceLock;

use cairn_model::{Changes, Diff, DiffKind, MAX_BYTES, PropertyDiff, PropertyMap, Value};
use cairn_provider::{
    CheckFailure, CheckRequest, Checked, ConfigureRequest, CreateRequest, DeleteRequest,
    DiffRequest, InvokeRequest, Invoked, Object, Provider, ProviderError, ReadRequest,
    UpdateRequest, async_trait,
};
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Response, Status};

use crate::proto::resource_provider_client::ResourceProviderClient;
use crate::proto::{self, diff_response::DiffChanges, property_diff::Kind};
use crate::status::provider_error;
use crate::values::{Accepts, decode};
use crate::wire::Struct;

type Result<T> = std::result::Result<T, ProviderError>;

#[derive(Clone, Copy, Default)]
struct Abilities {
    accepts: Accepts,
    preview: bool,
}

pub struct RemoteProvider {
    package: String,
    channel: Channel,
    /// Known once the provider is configured.
    abilities: OnceLock<Abilities>,
}

impl RemoteProvider {
    pub async fn connect(package: &str, port: u16) -> Result<Self> {
        let connect = async {
            let endpoint = Endpoint::from_shared(format!("http://127.0.0.1:{port}"))?;
            endpoint
                .tcp_nodelay(true)
                .http2_max_header_list_size(crate::MAX_HEADER_BYTES)
                .connect()
                .await
        };
        let channel = connect
            .await
            .map_err(|_| ProviderError::Lost(format!("it does not answer on its port {port}")))?;
        Ok(Self { package: package.to_owned(), channel, abilities: OnceLock::new() })
    }

    fn client(&self) -> ResourceProviderClient<Channel> {
        ResourceProviderClient::new(self.channel.clone()).max_decoding_message_size(MAX_BYTES)
    }

    fn abilities(&self) -> Abilities {
        self.abilities.get().copied().unwrap_or_default()
    }

    fn encode(&self, properties: &PropertyMap) -> Option<Struct> {
        self.abilities().accepts.encode(properties)
    }

    /// An answer that cannot be read says nothing of what the provider did.
    fn decode(&self, properties: Option<Struct>) -> Result<PropertyMap> {
        decode(properties).map_err(|error| {
            ProviderError::Lost(format!("the provider's answer is not valid: {error}"))
        })
    }

    fn answer<T>(&self, answer: std::result::Result<Response<T>, Status>) -> Result<T> {
        answer.map(Response::into_inner).map_err(|status| provider_error(&self.package, &status))
    }

    /// Nothing if the provider does not implement the call.
    fn optional<T>(&self, answer: std::result::Result<Response<T>, Status>) -> Result<Option<T>> {
        match answer {
            Err(status) if status.code() == Code::Unimplemented => Ok(None),
            other => self.answer(other).map(Some),
        }
    }

    fn check_request(&self, request: &CheckRequest) -> proto::CheckRequest {
        proto::CheckRequest {
            urn: request.urn.to_string(),
            name: request.urn.name().into(),
            r#type: request.urn.type_token().into(),
            olds: self.encode(&request.old_inputs),
            news: self.encode(&request.inputs),
            random_seed: request.random_seed.clone(),
            ..Default::default()
        }
    }

    fn checked(
        &self,
        request: CheckRequest,
        answer: Option<proto::CheckResponse>,
    ) -> Result<Checked> {
        let answer = answer.unwrap_or_default();
        let inputs =
            if answer.inputs.is_some() { self.decode(answer.inputs)? } else { request.inputs };
        Ok(Checked { inputs, failures: failures(answer.failures) })
    }

    fn diff_request(&self, request: &DiffRequest) -> proto::DiffRequest {
        proto::DiffRequest {
            id: request.id.clone(),
            urn: request.urn.to_string(),
            name: request.urn.name().into(),
            r#type: request.urn.type_token().into(),
            olds: self.encode(&request.old_outputs),
            old_inputs: self.encode(&request.old_inputs),
            news: self.encode(&request.inputs),
            ignore_changes: request.ignore_changes.clone(),
        }
    }
}

fn failures(failures: Vec<proto::CheckFailure>) -> Vec<CheckFailure> {
    failures
        .into_iter()
        .map(|failure| CheckFailure { property: failure.property, reason: failure.reason })
        .collect()
}

fn diff(answer: proto::DiffResponse) -> Diff {
    let detail = |(path, detail): (&String, &proto::PropertyDiff)| {
        let kind = match detail.kind() {
            Kind::Add | Kind::AddReplace => DiffKind::Add,
            Kind::Delete | Kind::DeleteReplace => DiffKind::Delete,
            Kind::Update | Kind::UpdateReplace => DiffKind::Update,
        };
        let replace =
            matches!(detail.kind(), Kind::AddReplace | Kind::DeleteReplace | Kind::UpdateReplace);
        (path.clone(), PropertyDiff { kind, replace, against_inputs: detail.input_diff })
    };
    Diff {
        changes: match answer.changes() {
            DiffChanges::DiffUnknown => Changes::Unknown,
            DiffChanges::DiffNone => Changes::None,
            DiffChanges::DiffSome => Changes::Some,
        },
        detailed: answer
            .detailed_diff
            .iter()
            .filter(|_| answer.has_detailed_diff)
            .map(detail)
            .collect(),
        changed: answer.diffs.into_iter().collect(),
        replaces: answer.replaces.into_iter().collect(),
        delete_before_replace: answer.delete_before_replace,
    }
}

#[async_trait]
impl Provider for RemoteProvider {
    async fn schema(&self) -> Result<String> {
        Ok(self.answer(self.client().get_schema(proto::GetSchemaRequest::default()).await)?.schema)
    }

    async fn check_config(&self, request: CheckRequest) -> Result<Checked> {
        let answer =
            self.optional(self.client().check_config(self.check_request(&request)).await)?;
        self.checked(request, answer)
    }

    async fn diff_config(&self, request: DiffRequest) -> Result<Diff> {
        Ok(self
            .optional(self.client().diff_config(self.diff_request(&request)).await)?
            .map(diff)
            .unwrap_or_default())
    }

    async fn configure(&self, request: ConfigureRequest) -> Result<()> {
        let ConfigureRequest { urn, id, inputs } = request;
        let variable = |(key, value): (&String, &Value)| {
            let text =
                value.exposed().as_str().map_or_else(|| value.to_exposed_json(), str::to_owned);
            (format!("{}:config:{key}", self.package), text)
        };
        let request = proto::ConfigureRequest {
            variables: inputs.iter().filter(|(key, _)| *key != "version").map(variable).collect(),
            args: Accepts { secrets: true, resources: true }.encode(&inputs),
            accept_secrets: true,
            accept_resources: true,
            sends_old_inputs: true,
            sends_old_inputs_to_delete: true,
            id: Some(id),
            name: Some(urn.name().into()),
            r#type: Some(urn.type_token().into()),
            urn: Some(urn.to_string()),
        };
        let answer = self.answer(self.client().configure(request).await)?;
        let accepts =
            Accepts { secrets: answer.accept_secrets, resources: answer.accept_resources };
        self.abilities.get_or_init(|| Abilities { accepts, preview: answer.supports_preview });
        Ok(())
    }

    async fn check(&self, request: CheckRequest) -> Result<Checked> {
        let answer = self.answer(self.client().check(self.check_request(&request)).await)?;
        self.checked(request, Some(answer))
    }

    async fn diff(&self, request: DiffRequest) -> Result<Diff> {
        self.answer(self.client().diff(self.diff_request(&request)).await).map(diff)
    }

    async fn create(&self, request: CreateRequest) -> Result<Object> {
        let CreateRequest { urn, inputs, timeout, preview } = request;
        // Such a provider would ignore the flag and create the object.
        if preview && !self.abilities().preview {
            return Ok(Object { outputs: inputs, ..Object::default() });
        }
        let request = proto::CreateRequest {
            urn: urn.to_string(),
            name: urn.name().into(),
            r#type: urn.type_token().into(),
            properties: self.encode(&inputs),
            timeout,
            preview,
            ..Default::default()
        };
        let answer = self.answer(self.client().create(request).await)?;
        Ok(Object { id: answer.id, outputs: self.decode(answer.properties)?, inputs: None })
    }

    async fn read(&self, request: ReadRequest) -> Result<Option<Object>> {
        let ReadRequest { urn, id, inputs, outputs, timeout } = request;
        let request = proto::ReadRequest {
            id,
            urn: urn.to_string(),
            name: urn.name().into(),
            r#type: urn.type_token().into(),
            properties: self.encode(&outputs),
            inputs: self.encode(&inputs).filter(|_| !inputs.is_empty()),
            timeout,
            ..Default::default()
        };
        let answer = self.answer(self.client().read(request).await)?;
        if answer.id.is_empty() {
            return Ok(None);
        }
        let inputs = answer.inputs.map(|inputs| self.decode(Some(inputs))).transpose()?;
        Ok(Some(Object { id: answer.id, outputs: self.decode(answer.properties)?, inputs }))
    }

    async fn update(&self, request: UpdateRequest) -> Result<PropertyMap> {
        let UpdateRequest { change, timeout, preview } = request;
        if preview && !self.abilities().preview {
            return Ok(change.inputs);
        }
        let proto::DiffRequest { id, urn, name, r#type, olds, old_inputs, news, ignore_changes } =
            self.diff_request(&change);
        let request = proto::UpdateRequest {
            id,
            urn,
            name,
            r#type,
            olds,
            old_inputs,
            news,
            ignore_changes,
            timeout,
            preview,
            ..Default::default()
        };
        self.decode(self.answer(self.client().update(request).await)?.properties)
    }

    async fn delete(&self, request: DeleteRequest) -> Result<()> {
        let DeleteRequest { urn, id, inputs, outputs, timeout } = request;
        let request = proto::DeleteRequest {
            id,
            urn: urn.to_string(),
            name: urn.name().into(),
            r#type: urn.type_token().into(),
            properties: self.encode(&outputs),
            old_inputs: self.encode(&inputs),
            timeout,
            ..Default::default()
        };
        self.answer(self.client().delete(request).await)
    }

    async fn invoke(&self, request: InvokeRequest) -> Result<Invoked> {
        let request = proto::InvokeRequest {
            tok: request.token,
            args: self.encode(&request.arguments),
            preview: request.preview,
        };
        let answer = self.answer(self.client().invoke(request).await)?;
        Ok(Invoked { result: self.decode(answer.r#return)?, failures: failures(answer.failures) })
    }
}

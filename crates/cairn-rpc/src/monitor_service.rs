//! `pulumirpc.ResourceMonitor`.

use std::sync::Arc;

use cairn_model::{Diagnostic, PropertyMap, Value, tagged};
use cairn_provider::{InvocationResult, Monitor, MonitorError, Outcome, ProgramInfo};
use tonic::{Request, Response, Status};

use crate::goal;
use crate::proto::{self, ResourceMonitorFeature as Feature};
use crate::values::{Accepts, decode};

type Answer<T> = Result<Response<T>, Status>;

const FEATURES: [(&str, Feature); 4] = [
    ("secrets", Feature::Secrets),
    ("resourceReferences", Feature::ResourceReferences),
    ("aliasSpecs", Feature::AliasSpecs),
    ("deletedWith", Feature::DeletedWith),
];

pub(crate) struct MonitorService {
    pub monitor: Arc<dyn Monitor>,
    pub program: ProgramInfo,
}

impl MonitorService {
    /// A request that cannot be honoured ends the run: a program that caught the error would go on
    /// without the resource, which would then be deleted.
    async fn require<T>(&self, what: &str, decoded: Result<T, Diagnostic>) -> T {
        match decoded {
            Ok(decoded) => decoded,
            Err(error) => {
                self.monitor
                    .abort(Diagnostic { message: format!("{what}: {}", error.message), ..error });
                std::future::pending().await
            }
        }
    }

    async fn refuse<T>(&self, what: &str) -> T {
        self.monitor.abort(Diagnostic::unsupported(what));
        std::future::pending().await
    }
}

/// Once the run has stopped the program is killed. An error would only make it print a stack trace.
async fn unless_stopped<T>(answer: Result<T, MonitorError>) -> Result<T, Status> {
    match answer {
        Ok(answer) => Ok(answer),
        Err(MonitorError::Stopped) => std::future::pending().await,
        Err(MonitorError::Function(reason)) => Err(Status::unknown(reason)),
    }
}

fn result_of(outcome: Outcome) -> i32 {
    if outcome == Outcome::Failed { proto::Result::Fail } else { proto::Result::Success }.into()
}

#[tonic::async_trait]
impl proto::resource_monitor_server::ResourceMonitor for MonitorService {
    async fn get_deployment_info(&self, _: Request<()>) -> Answer<proto::DeploymentInfo> {
        let program = &self.program;
        Ok(Response::new(proto::DeploymentInfo {
            project: program.project.clone(),
            stack: program.stack.clone(),
            organization: program.organization.clone(),
            config: program.config_texts(),
            config_secret_keys: program.secret_config_keys(),
            dry_run: program.preview,
            parallel: program.parallel.try_into().unwrap_or(i32::MAX),
            supported_features: FEATURES.iter().map(|(_, feature)| (*feature).into()).collect(),
        }))
    }

    async fn supports_feature(
        &self,
        request: Request<proto::SupportsFeatureRequest>,
    ) -> Answer<proto::SupportsFeatureResponse> {
        let has_support = FEATURES.iter().any(|(id, _)| *id == request.get_ref().id);
        Ok(Response::new(proto::SupportsFeatureResponse { has_support }))
    }

    async fn register_resource(
        &self,
        request: Request<proto::RegisterResourceRequest>,
    ) -> Answer<proto::RegisterResourceResponse> {
        let request = request.into_inner();
        let accepts =
            Accepts { secrets: request.accept_secrets, resources: request.accept_resources };
        let (partial_values, reports_results) =
            (request.supports_partial_values, request.supports_result_reporting);
        let goal = self
            .require(&format!("the resource `{}`", request.name), goal::from_registration(request))
            .await;
        let mut registered = unless_stopped(self.monitor.register_resource(goal).await).await?;
        if registered.outcome == Outcome::Failed && !reports_results {
            return Err(Status::unknown(format!("{} was not deployed", registered.urn)));
        }
        if !partial_values {
            registered.outputs.retain(|_, value| !value.contains_unknowns());
        }
        Ok(Response::new(proto::RegisterResourceResponse {
            urn: registered.urn.to_string(),
            id: registered.id,
            object: accepts.encode(&registered.outputs),
            result: result_of(registered.outcome),
            ..Default::default()
        }))
    }

    async fn read_resource(
        &self,
        request: Request<proto::ReadResourceRequest>,
    ) -> Answer<proto::ReadResourceResponse> {
        let request = request.into_inner();
        let accepts =
            Accepts { secrets: request.accept_secrets, resources: request.accept_resources };
        let id = Some(request.id.clone()).filter(|id| !id.is_empty() && id != tagged::UNKNOWN);
        let goal = self
            .require(&format!("the resource `{}`", request.name), goal::from_read(request))
            .await;
        let read = unless_stopped(self.monitor.read_resource(goal, id).await).await?;
        Ok(Response::new(proto::ReadResourceResponse {
            urn: read.urn.to_string(),
            properties: accepts.encode(&read.outputs),
            result: result_of(read.outcome),
            unknown: read.outcome == Outcome::Planned,
            id: read.id,
        }))
    }

    async fn register_resource_outputs(
        &self,
        request: Request<proto::RegisterResourceOutputsRequest>,
    ) -> Answer<()> {
        let request = request.into_inner();
        let decoded = goal::parse(&request.urn).and_then(|urn| Ok((urn, decode(request.outputs)?)));
        let (urn, outputs) =
            self.require(&format!("the outputs of {}", request.urn), decoded).await;
        unless_stopped(self.monitor.register_outputs(urn, outputs).await).await.map(Response::new)
    }

    async fn invoke(
        &self,
        request: Request<proto::ResourceInvokeRequest>,
    ) -> Answer<proto::ResourceInvokeResponse> {
        let request = request.into_inner();
        let accepts = Accepts { secrets: true, resources: request.accept_resources };
        let invocation = self
            .require(&format!("the function `{}`", request.tok), goal::from_invoke(request))
            .await;
        let (mut result, unknown) =
            match unless_stopped(self.monitor.invoke(invocation).await).await? {
                InvocationResult::Known(result) => (result, false),
                InvocationResult::Unknown => (PropertyMap::new(), true),
            };
        result.retain(|_, value| *value != Value::Unknown);
        Ok(Response::new(proto::ResourceInvokeResponse {
            r#return: accepts.encode(&result),
            failures: Vec::new(),
            unknown,
        }))
    }

    async fn call(&self, _: Request<proto::ResourceCallRequest>) -> Answer<proto::CallResponse> {
        self.refuse("a method call on a component").await
    }

    async fn exists_resource(
        &self,
        _: Request<proto::ExistsResourceRequest>,
    ) -> Answer<proto::ExistsResourceResponse> {
        self.refuse("asking whether a resource exists").await
    }

    async fn register_package(
        &self,
        _: Request<proto::RegisterPackageRequest>,
    ) -> Answer<proto::RegisterPackageResponse> {
        self.refuse("a parameterized package").await
    }

    async fn register_stack_transform(&self, _: Request<proto::Callback>) -> Answer<()> {
        self.refuse("a stack transform").await
    }

    async fn register_stack_invoke_transform(&self, _: Request<proto::Callback>) -> Answer<()> {
        self.refuse("an invoke transform").await
    }

    async fn register_resource_hook(
        &self,
        _: Request<proto::RegisterResourceHookRequest>,
    ) -> Answer<()> {
        self.refuse("a resource hook").await
    }

    async fn register_error_hook(&self, _: Request<proto::RegisterErrorHookRequest>) -> Answer<()> {
        self.refuse("an error hook").await
    }

    async fn signal_and_wait_for_shutdown(&self, _: Request<()>) -> Answer<()> {
        Ok(Response::new(()))
    }
}

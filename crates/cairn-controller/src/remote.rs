//! What the command line asks of a controller, through its Application objects.

use std::pin::pin;

use cairn_cluster::Client;
use cairn_model::Diagnostic;
use futures::StreamExt;
use kube::ResourceExt;
use kube::api::{Api, ListParams, Patch, PatchParams};
use kube_runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};

use crate::object::PAUSED;
use crate::{Application, OperationState, Result, SyncRequest};

pub(crate) fn cause(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        // Its own text may repeat what a credential program printed.
        kube::Error::Auth(_) => "there are no credentials for the cluster".into(),
        kube::Error::Service(_) | kube::Error::HyperError(_) => {
            "the cluster cannot be reached".into()
        }
        other => other.to_string(),
    }
}

pub(crate) fn failure(error: kube::Error) -> Diagnostic {
    match &error {
        kube::Error::Api(status) if status.code == 404 => Diagnostic::error(
            "the cluster lacks the controller's namespace or its kind Application",
        )
        .help("apply the output of `cairn controller manifests`"),
        _ => Diagnostic::error(cause(&error)).help("check the kubeconfig and its permissions"),
    }
}

fn is_conflict<T>(outcome: &kube::Result<T>) -> bool {
    matches!(outcome, Err(kube::Error::Api(status)) if status.is_conflict())
}

/// One Application.
pub struct Remote {
    api: Api<Application>,
    name: String,
}

impl Remote {
    /// Without a namespace, those of every namespace or, if that is forbidden, of the client's.
    pub async fn list(
        client: &Client,
        namespace: Option<&str>,
        name: Option<&str>,
    ) -> Result<Vec<Application>> {
        let query = ListParams {
            field_selector: name.map(|name| format!("metadata.name={name}")),
            ..ListParams::default()
        };
        let within = |namespace| Api::<Application>::namespaced(client.kube(), namespace);
        let listed =
            match namespace.map_or_else(|| Api::all(client.kube()), within).list(&query).await {
                Err(kube::Error::Api(status)) if status.is_forbidden() && namespace.is_none() => {
                    within(client.default_namespace()).list(&query).await
                }
                other => other,
            };
        Ok(listed.map_err(failure)?.items)
    }

    pub async fn find(client: &Client, namespace: Option<&str>, name: &str) -> Result<Self> {
        match &Self::list(client, namespace, Some(name)).await?[..] {
            [only] => Ok(Self {
                api: Api::namespaced(client.kube(), &only.namespace().unwrap_or_default()),
                name: name.into(),
            }),
            [] => Err(Diagnostic::error(format!("the cluster has no Application `{name}`"))
                .help("see `cairn app list`; --namespace is the controller's")),
            _ => Err(Diagnostic::error(format!("several namespaces have an Application `{name}`"))
                .help("choose one with --namespace")),
        }
    }

    /// Makes the patch from the object as it is, and again if that has changed meanwhile.
    async fn change(
        &self,
        is_of_status: bool,
        patch: impl Fn(&Application) -> Result<Value>,
    ) -> Result<Application> {
        loop {
            let current = self.api.get(&self.name).await.map_err(failure)?;
            let (mut patch, how) = (patch(&current)?, PatchParams::default());
            patch["metadata"]["resourceVersion"] = current.resource_version().into();
            let written = match is_of_status {
                true => self.api.patch_status(&self.name, &how, &Patch::Merge(patch)).await,
                false => self.api.patch(&self.name, &how, &Patch::Merge(patch)).await,
            };
            if !is_conflict(&written) {
                return written.map_err(failure);
            }
        }
    }

    pub async fn set_paused(&self, is_paused: bool) -> Result<()> {
        self.change(false, |_| {
            Ok(json!({"metadata": {"annotations": {PAUSED: is_paused.then_some("true")}}}))
        })
        .await
        .map(drop)
    }

    /// Asks for the end of the running operation, or withdraws one that has not begun.
    pub async fn terminate(&self) -> Result<()> {
        let withdraw = |app: &Application| match app.status.active_operation() {
            None if app.operation.is_null() => {
                Err(Diagnostic::error(format!("`{}` has no operation to terminate", self.name))
                    .help("see `cairn app list`"))
            }
            _ => Ok(json!({"operation": null})),
        };
        self.change(false, withdraw).await?;
        let mark = |app: &Application| {
            Ok(app.status.active_operation().map_or(
                json!({}),
                |_| json!({"status": {"operationState": {"phase": "Terminating"}}}),
            ))
        };
        self.change(true, mark).await.map(drop)
    }

    /// Returns the operation, for [`Self::outcome`].
    pub async fn request_sync(
        &self,
        request: &SyncRequest,
        user: &str,
        retry_limit: i64,
    ) -> Result<Value> {
        let info = json!([{"name": "request", "value": uuid::Uuid::new_v4().to_string()}]);
        let operation = json!({"sync": request, "initiatedBy": {"username": user}, "retry": {"limit": retry_limit}, "info": info});
        let ask = |app: &Application| match app.operation.is_null()
            && app.status.active_operation().is_none()
            && !app.is_deleted()
        {
            true => Ok(json!({"operation": operation})),
            false => {
                Err(Diagnostic::error(format!("another operation of `{}` is under way", self.name))
                    .help(format!("wait for it, or run `cairn app terminate {}`", self.name)))
            }
        };
        Ok(self.change(false, ask).await?.operation)
    }

    /// Waits for an operation's end, and shows each new message on the way.
    pub async fn outcome(&self, operation: &Value, show: impl Fn(&str)) -> Result<OperationState> {
        let mut versions =
            pin!(watcher::watch_object(self.api.clone(), &self.name).default_backoff());
        let (mut shown, mut generation_without) = (String::new(), None);
        while let Some(version) = versions.next().await {
            let app = match version {
                Ok(Some(app)) => app,
                Ok(None) => break,
                Err(watcher::Error::WatchStartFailed(kube::Error::Api(status)))
                    if status.is_forbidden() =>
                {
                    return Err(failure(kube::Error::Api(status)));
                }
                Err(_) => continue,
            };
            match app.status.operation_state.filter(|state| state.operation == *operation) {
                Some(state) if !state.is_active() => return Ok(state),
                Some(state) if state.message != shown => {
                    shown = state.message;
                    show(&shown);
                }
                // The request goes a moment before a refusal of it is written.
                None if app.operation != *operation
                    && generation_without.replace(app.metadata.generation).is_some() =>
                {
                    break;
                }
                _ => {}
            }
        }
        Err(Diagnostic::error(format!(
            "the sync of `{}` was withdrawn, or its result replaced",
            self.name
        ))
        .help("see `cairn app list`"))
    }
}

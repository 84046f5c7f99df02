//! From arguments and an Application to an application in a cluster.

use std::path::PathBuf;
use std::sync::Arc;

use cairn_application::{Application, Destination, Rendered, Site};
use cairn_cluster::{Client, Kubeconfig, Limits, Selection};
use cairn_engine::Interrupt;
use cairn_model::Diagnostic;
use cairn_sync::{App, Options, Settings};

use crate::arguments::{AppPlace, AppRun, AppScope};
use crate::commands::Context;
use crate::commands::operation::listen_for_signals;
use crate::display::app_progress::Screen;
use crate::environment::variable;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

const IN_CLUSTER_SERVER: &str = "https://kubernetes.default.svc";
const IN_CLUSTER_NAME: &str = "in-cluster";
const USUAL_HISTORY: usize = 10;

pub(super) struct Opened {
    pub app: App,
    pub screen: Arc<Screen>,
    pub interrupt: Interrupt,
    pub context_name: String,
    /// For charts that look things up.
    kubeconfig: String,
}

pub(super) fn settings(
    context: &Context,
    application: Option<&Application>,
    scope: AppScope,
    run: &AppRun,
) -> Result<Settings> {
    let mut sync_options = Vec::new();
    for (option, location) in application.iter().flat_map(|application| &application.sync_options) {
        Options::default().set(option).map_err(|error| error.at(location))?;
        sync_options.push(option.clone());
    }
    sync_options.extend(scope.sync_option);
    let automated = application.and_then(|application| application.automated.as_ref());
    let mut retry = application.map(|application| application.retry.clone()).unwrap_or_default();
    (retry.limit, retry.duration) = (
        run.retry_limit.unwrap_or(retry.limit),
        run.retry_backoff_duration.unwrap_or(retry.duration),
    );
    let host = context
        .environment
        .variables
        .get("HOSTNAME")
        .map(|host| format!("@{host}"))
        .unwrap_or_default();
    Ok(Settings {
        is_named: true,
        prune: scope.prune || automated.is_some_and(|automated| automated.prune),
        allow_empty: scope.allow_empty || automated.is_some_and(|automated| automated.allow_empty),
        confirm_deletion: run.confirm_deletion
            || application.is_some_and(|application| application.deletion_approved),
        dry_run: run.dry_run,
        preview_stacks: false,
        selectors: scope.resource,
        sync_options,
        continues_last_sync: true,
        allow_move: scope.allow_move,
        replace_immutable: scope.replace_immutable,
        timeout: run.timeout.filter(|timeout| !timeout.is_zero()),
        skip_last_wait: run.no_wait,
        wave_delay: run.wave_delay.unwrap_or_default(),
        retry,
        ignore: application.map(|application| application.ignore.clone()).unwrap_or_default(),
        namespace_metadata: application
            .and_then(|application| application.namespace_metadata.clone()),
        history_limit: application.map_or(USUAL_HISTORY, |application| application.history_limit),
        holder: format!("{}{host}", cairn_state::user_name()),
    })
}

/// Nothing stands for the current context, which is never a guess for another cluster.
fn context_for(
    kubeconfig: &Kubeconfig,
    Destination { server, name, .. }: &Destination,
) -> Result<Option<String>> {
    let (found, wanted) = match (server.trim_end_matches('/'), name.as_str()) {
        ("", "" | IN_CLUSTER_NAME) | (IN_CLUSTER_SERVER, _) => return Ok(None),
        ("", name) => (kubeconfig.context_for_name(name), name),
        (server, _) => (kubeconfig.context_for_server(server), server),
    };
    let missing = || {
        Failure::new(
            Exit::General,
            format!("no kubeconfig context matches the destination `{wanted}`"),
            "add one, or choose one with --context",
        )
    };
    Ok(Some(found.ok_or_else(missing)?.to_owned()))
}

fn unusable(error: cairn_cluster::Error) -> Failure {
    Diagnostic::error(error.to_string()).help("check KUBECONFIG and --context").into()
}

impl Opened {
    pub(super) async fn named(
        context: &Context,
        name: &str,
        place: &AppPlace,
        application: Option<&Application>,
        settings: Settings,
        json: bool,
    ) -> Result<Self> {
        let paths: Vec<PathBuf> = variable("KUBECONFIG").map_or_else(
            || vec![context.environment.user_folder.join(".kube/config")],
            |list| std::env::split_paths(&list).collect(),
        );
        let kubeconfig = Kubeconfig::from_paths(&paths).map_err(unusable)?;
        let destination = application.map(|application| &application.destination);
        let chosen = match (&place.context, destination) {
            (None, Some(destination)) => context_for(&kubeconfig, destination)?,
            (chosen, _) => chosen.clone(),
        };
        let target = kubeconfig
            .select(&Selection { context: chosen, ..Selection::default() })
            .map_err(unusable)?;
        let client =
            Client::connect(&target, Limits { requests_per_second: None, ..Limits::default() })
                .await
                .map_err(unusable)?;
        let namespace = place.namespace.as_deref().or(destination
            .map(|destination| destination.namespace.as_str())
            .filter(|namespace| !namespace.is_empty()));
        let screen =
            Arc::new(Screen::new(json, !context.global.non_interactive && terminal::can_redraw()));
        let (interrupt, shown) = (Interrupt::default(), screen.clone());
        let observer = Arc::new(move |progress| shown.show(progress));
        let app = App::open(
            client,
            (name, namespace),
            settings,
            context.environment.clone(),
            observer,
            interrupt.clone(),
        )
        .await?;
        listen_for_signals(&interrupt)?;
        Ok(Self {
            app,
            screen,
            interrupt,
            context_name: target.context().into(),
            kubeconfig: target.to_kubeconfig(),
        })
    }

    pub(super) async fn render(
        &self,
        context: &Context,
        application: &Application,
    ) -> Result<Rendered> {
        let environment = &context.environment;
        let site = Site {
            name: self.app.name().into(),
            namespace: self.app.namespace().into(),
            tools: cairn_manifests::Tools {
                search_path: environment.machine.search_path.clone(),
                working_folder: environment.current_folder.clone(),
                temporary_folder: environment.temporary_folder.clone(),
            },
            cache: environment.home.0.join("cairn/git"),
            kubeconfig: Some(self.kubeconfig.clone()),
            is_upgrade: self.app.record().is_some_and(|record| !record.history.is_empty()),
        };
        self.interruptible(application.render(&site)).await
    }

    /// For work that changes nothing.
    pub(super) async fn interruptible<T>(
        &self,
        work: impl Future<Output = std::result::Result<T, Diagnostic>>,
    ) -> Result<T> {
        tokio::select! {
            done = work => Ok(done?),
            () = self.interrupt.requested() => Err(crate::commands::context::declined()),
        }
    }
}

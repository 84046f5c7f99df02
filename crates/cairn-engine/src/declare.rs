//! From a goal to a named resource: its URN, what it inherits, and the entry that it continues.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cairn_model::{
    Diagnostic, MAX_DEPTH, PropertyMap, ProviderRef, ResourceState, Urn, Value, package_of, sealing,
};
use cairn_provider::{
    Alias, AliasParent, Goal, MonitorError, Outcome, PluginChoice, Registered, ResourceOptions,
};

use crate::failure::{Attempt, Halt};
use crate::ledger::{Claim, Declaration, Held, Ledger, Progress, Status};
use crate::providers::INTERNAL;
use crate::run::Run;

/// What a resource hands down to its children.
#[derive(Default)]
pub(crate) struct Heritage {
    protect: Option<bool>,
    retain_on_delete: Option<bool>,
    deleted_with: Option<Urn>,
    providers: BTreeMap<String, ProviderRef>,
    pub aliases: Vec<Urn>,
}

impl Heritage {
    pub(crate) fn provider_for(&self, token: &str) -> Option<ProviderRef> {
        self.providers.get(package_of(token)).cloned()
    }
}

/// A goal with its name, its provider and its claim on the old entry.
pub(crate) struct Declared {
    /// The state that the program asks for, with unchecked inputs and no ID or outputs.
    pub wanted: ResourceState,
    pub options: ResourceOptions,
    pub old: Option<Held>,
}

impl Run {
    pub(crate) fn heritage(&self, urn: &Urn) -> Option<Arc<Heritage>> {
        self.ledger().declarations.get(urn).map(|declaration| declaration.heritage.clone())
    }

    /// Names the goal, hands it to `deploy`, and records and answers with the outcome.
    pub(crate) async fn declare<F: Future<Output = Attempt<(Held, Outcome)>>>(
        &self,
        goal: Goal,
        deploy: impl FnOnce(Declared) -> F,
    ) -> Result<Registered, MonitorError> {
        let (urn, heritage) = self.name(&goal).map_err(|diagnostic| {
            self.abort(diagnostic);
            MonitorError::Stopped
        })?;
        let mut claimed = None;
        let deployed = async {
            let wanted = self.wanted(&urn, &goal, &heritage).await;
            // Even a resource that is skipped claims its entry, which keeps it from the sweep.
            let old = self.claim(&urn, &heritage.aliases).await?;
            claimed = old.as_ref().map(|old| old.entry);
            deploy(Declared { wanted: wanted?, options: goal.options, old }).await
        };
        let (progress, registered) = match deployed.await {
            Ok((Held { entry, state }, outcome)) => {
                let id = if state.id == cairn_model::tagged::UNKNOWN { "" } else { &state.id };
                let outputs = state.outputs.clone();
                (Progress::Done { entry }, Registered { urn, id: id.to_owned(), outputs, outcome })
            }
            Err(halt) => {
                self.report(&urn, halt);
                let (id, outputs) = Default::default();
                (Progress::Failed, Registered { urn, id, outputs, outcome: Outcome::Failed })
            }
        };
        self.release_claims(|ledger| {
            ledger.set_progress(&registered.urn, progress);
            if let Some(entry) = claimed.filter(|e| ledger.entries[*e].status == Status::Claimed) {
                ledger.set_status(entry, Status::Held);
            }
        });
        Ok(registered)
    }

    fn name(&self, goal: &Goal) -> Result<(Urn, Arc<Heritage>), Diagnostic> {
        let Goal { type_token, name, options, .. } = goal;
        if type_token.is_empty() || type_token.contains("::") || type_token.ends_with(':') {
            return Err(Diagnostic::error(format!("`{type_token}` is not a resource type"))
                .help(format!("give `{name}` a type of the form package:module:Name")));
        }
        let program = &self.settings.program;
        let urn =
            Urn::new(&program.stack, &program.project, options.parent.as_ref(), type_token, name);
        let parent = options.parent.as_ref().and_then(|urn| self.heritage(urn)).unwrap_or_default();
        let mut providers = parent.providers.clone();
        providers.extend(options.providers.clone());
        for provider in options.provider.iter() {
            providers.insert(package_of(provider.urn.type_token()).to_owned(), provider.clone());
        }
        let mut ledger = self.ledger();
        let heritage = Arc::new(Heritage {
            protect: options.protect.or(parent.protect),
            retain_on_delete: options.retain_on_delete.or(parent.retain_on_delete),
            deleted_with: options.deleted_with.clone().or_else(|| parent.deleted_with.clone()),
            providers,
            aliases: aliases(&ledger, &urn, options, &parent.aliases),
        });
        if ledger.declarations.contains_key(&urn) {
            return Err(Diagnostic::error(format!("duplicate resource URN '{urn}'"))
                .help("give each resource of a type its own name"));
        }
        let declaration = Declaration { heritage: heritage.clone(), progress: Progress::Running };
        ledger.declarations.insert(urn.clone(), declaration);
        Ok((urn, heritage))
    }

    async fn wanted(&self, urn: &Urn, goal: &Goal, heritage: &Heritage) -> Attempt<ResourceState> {
        let Goal { options, .. } = goal;
        self.reporter.conceal(goal.inputs.values());
        check_depth(&goal.inputs)?;
        let texts = |paths: &[_]| paths.iter().map(ToString::to_string).collect();
        let by_property = &goal.property_dependencies;
        let mut wanted = ResourceState {
            custom: goal.custom,
            parent: options.parent.clone(),
            protect: heritage.protect.unwrap_or_default(),
            retain_on_delete: heritage.retain_on_delete.unwrap_or_default(),
            deleted_with: heritage.deleted_with.clone(),
            dependencies: sorted(options.dependencies.iter().chain(by_property.values().flatten())),
            property_dependencies: by_property
                .iter()
                .map(|(key, urns)| (key.clone(), sorted(urns)))
                .collect(),
            additional_secret_outputs: options.additional_secret_outputs.clone(),
            custom_timeouts: options.timeouts,
            ignore_changes: texts(&options.ignore_changes),
            replace_on_changes: texts(&options.replace_on_changes),
            ..ResourceState::new(urn.clone())
        };
        self.require_declared(wanted.references())?;
        wanted.inputs = self.hash_assets(goal.inputs.clone()).await?;
        if !self.preview() && wanted.inputs.values().any(Value::contains_unknowns) {
            if goal.custom {
                return Err(self.unknown_input());
            }
            wanted.inputs.retain(|_, value| !value.contains_unknowns());
        }
        if urn.is_provider() {
            note_plugin(&mut wanted.inputs, &options.plugin);
        } else if goal.custom {
            let given =
                options.provider.clone().or_else(|| heritage.provider_for(&goal.type_token));
            wanted.provider =
                Some(self.resolve_provider(&goal.type_token, given, &options.plugin).await?);
        }
        Ok(wanted)
    }

    /// Outside a preview, only a failure leaves a value unknown.
    pub(crate) fn unknown_input(&self) -> Halt {
        if self.is_clean() {
            Diagnostic::error("an input is unknown although this is not a preview").into()
        } else {
            Halt::Skipped
        }
    }

    /// Refuses a reference to a resource that this run has not finished, which state could not
    /// hold. Skips if one of them failed.
    pub(crate) fn require_declared<'a>(&self, urns: impl IntoIterator<Item = &'a Urn>) -> Attempt {
        let ledger = self.ledger();
        for urn in urns {
            match ledger.declarations.get(urn).map(|declaration| declaration.progress) {
                Some(Progress::Done { .. }) => {}
                Some(Progress::Failed) => return Err(Halt::Skipped),
                _ => {
                    let message = format!("it refers to {urn}, which the program has not declared");
                    return Err(Diagnostic::error(message).help("declare that first").into());
                }
            }
        }
        Ok(())
    }

    async fn claim(&self, urn: &Urn, aliases: &[Urn]) -> Attempt<Option<Held>> {
        self.claim_when_free(|ledger| match ledger.claim(urn, aliases)? {
            Claim::Granted(old) => Ok(Some(old)),
            Claim::Busy => Ok(None),
        })
        .await
    }
}

pub(crate) fn check_depth(properties: &PropertyMap) -> Attempt {
    match properties.iter().find(|(_, value)| value.depth() > MAX_DEPTH) {
        Some((key, _)) => {
            Err(Diagnostic::error(format!("`{key}`: {}", sealing::SealError::TooDeep)).into())
        }
        None => Ok(()),
    }
}

fn sorted<'a>(urns: impl IntoIterator<Item = &'a Urn>) -> Vec<Urn> {
    urns.into_iter().cloned().collect::<BTreeSet<_>>().into_iter().collect()
}

/// A provider resource remembers its plugin, so that it can be started from state alone.
fn note_plugin(inputs: &mut PropertyMap, plugin: &PluginChoice) {
    if !plugin.version.is_empty() {
        inputs.insert("version".into(), plugin.version.trim_start_matches('v').into());
    }
    if !plugin.download_url.is_empty() {
        let notes = [("pluginDownloadURL".to_owned(), plugin.download_url.as_str().into())];
        inputs.insert(INTERNAL.into(), Value::Object(notes.into()));
    }
}

/// Every earlier URN that the resource may have had: its own aliases, then each of its names
/// under each alias of its parent. Those that the state cannot hold are left out, which keeps
/// deep trees from multiplying them.
fn aliases(ledger: &Ledger, urn: &Urn, options: &ResourceOptions, of_parent: &[Urn]) -> Vec<Urn> {
    let parent = options.parent.as_ref();
    let mut aliases: Vec<Urn> =
        options.aliases.iter().map(|alias| spell(alias, urn, parent)).collect();
    let parent_name = parent.map_or("", Urn::name);
    let mut inherited = Vec::new();
    for old_parent in of_parent {
        for own in [urn].into_iter().chain(&aliases) {
            // By convention a child's name starts with its parent's, and is renamed with it.
            let renamed =
                own.name().strip_prefix(parent_name).map(|rest| [old_parent.name(), rest].concat());
            for name in renamed.as_deref().into_iter().chain([own.name()]) {
                let (stack, project) = (old_parent.stack(), old_parent.project());
                inherited.push(Urn::new(stack, project, Some(old_parent), own.type_token(), name));
            }
        }
    }
    aliases.extend(inherited);
    let mut seen = BTreeSet::from([urn.clone()]);
    aliases.retain(|alias| ledger.knows_lineage(alias) && seen.insert(alias.clone()));
    aliases
}

fn spell(alias: &Alias, urn: &Urn, parent: Option<&Urn>) -> Urn {
    fn or<'a>(given: &'a str, current: &'a str) -> &'a str {
        if given.is_empty() { current } else { given }
    }
    match alias {
        Alias::Urn(urn) => urn.clone(),
        Alias::Parts { name, type_token, stack, project, parent: old_parent } => Urn::new(
            or(stack, urn.stack()),
            or(project, urn.project()),
            match old_parent {
                AliasParent::Same => parent,
                AliasParent::None => None,
                AliasParent::Urn(urn) => Some(urn),
            },
            or(type_token, urn.type_token()),
            or(name, urn.name()),
        ),
    }
}

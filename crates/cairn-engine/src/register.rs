//! Registering a resource: gathers the providers' answers, has `plan` decide, and executes.

use std::sync::Arc;

use cairn_model::{Diagnostic, Diff, PropertyMap, ResourceState, Urn};
use cairn_provider::{
    CheckRequest, DiffRequest, Goal, MonitorError, Outcome, Provider, Registered, ResourceOptions,
};
use sha2::{Digest, Sha256};

use crate::declare::{Declared, check_depth};
use crate::failure::{Attempt, Halt, SETTLE_CREATE};
use crate::ledger::Held;
use crate::plan::{self, Action, Comparison, Plan};
use crate::providers::{INTERNAL, configuration};
use crate::run::Run;
use crate::secrecy;

/// Who is asked about a resource.
pub(crate) enum Manager {
    /// A component, or a resource whose provider's configuration is unknown.
    Nobody,
    /// The resource is a provider, and this is its own unconfigured process.
    Itself(Arc<dyn Provider>),
    Provider(Arc<dyn Provider>),
}

impl Run {
    pub(crate) async fn register(&self, goal: Goal) -> Result<Registered, MonitorError> {
        self.declare(goal, |declared| self.deploy(declared)).await
    }

    async fn deploy(&self, declared: Declared) -> Attempt<(Held, Outcome)> {
        let Declared { wanted, options, old } = declared;
        let manager = if wanted.urn.is_provider() {
            Manager::Itself(self.start(&wanted).await?)
        } else {
            self.provider_of(&wanted).await?.map_or(Manager::Nobody, Manager::Provider)
        };
        let old_state = old.as_ref().map(|old| &*old.state);
        let mut new = wanted.clone();
        let plan = match (plan::from_scratch(old_state, &wanted), old_state) {
            (None, Some(old)) => self.compare(&manager, old, &mut new, &options).await?,
            (plan, _) => plan.ok_or(Halt::Skipped)?,
        };
        if matches!(plan.action, Action::Create | Action::Replace { .. }) {
            self.allow_new_object(&plan, old_state, &new)?;
            // A new object must not inherit what the provider generated for the old one.
            new.inputs = self.check(&manager, &new.urn, &PropertyMap::new(), wanted.inputs).await?;
        }
        let planned = self.preview() && plan.action != Action::Same;
        let current = self.execute(plan, &manager, old, new).await?;
        if let Manager::Itself(provider) = manager {
            self.providers.insert(current.state.clone(), Some(provider));
        }
        Ok((current, if planned { Outcome::Planned } else { Outcome::Done }))
    }

    async fn compare(
        &self,
        manager: &Manager,
        old: &ResourceState,
        new: &mut ResourceState,
        options: &ResourceOptions,
    ) -> Attempt<Plan> {
        for path in &options.ignore_changes {
            if !path.restore(&old.inputs, &mut new.inputs) {
                let message =
                    format!("changes to `{path}` cannot all be ignored: its shape changed");
                self.tell(Diagnostic::warning(message).about(&new.urn));
            }
        }
        new.inputs = self.check(manager, &new.urn, &old.inputs, new.inputs.clone()).await?;
        let provider_replaced = self.provider_replaced(old, new).await?;
        // The new provider knows nothing of the old object.
        let manager = if provider_replaced { &Manager::Nobody } else { manager };
        let diff = self.diff(manager, old, new).await?;
        let delete_before_replace = options.delete_before_replace;
        let mut plan =
            plan::decide(Comparison { old, new, diff, provider_replaced, delete_before_replace });
        secrecy::hide_keys(&mut plan.diff, &[&old.inputs, &old.outputs, &new.inputs]);
        Ok(plan)
    }

    fn allow_new_object(
        &self,
        plan: &Plan,
        old: Option<&ResourceState>,
        new: &ResourceState,
    ) -> Attempt {
        if old.is_some_and(|old| plan::violates_protection(plan, old, new)) {
            return Err(Diagnostic::error("it is protected, and this change would replace it")
                .help(
                    "undo the change, or remove `protect` from the resource to let it be replaced",
                )
                .into());
        }
        let heritage = self.heritage(&new.urn).unwrap_or_default();
        let ledger = self.ledger();
        let old_name = old.map(|old| &old.urn);
        let mut names = [&new.urn].into_iter().chain(old_name).chain(&heritage.aliases);
        if names.any(|urn| ledger.has_pending_create(urn)) {
            let message = "it was not created, because an interrupted run may have created it";
            return Err(Halt::Blocked(Box::new(Diagnostic::error(message).help(SETTLE_CREATE))));
        }
        Ok(())
    }

    async fn check(
        &self,
        manager: &Manager,
        urn: &Urn,
        old_inputs: &PropertyMap,
        inputs: PropertyMap,
    ) -> Attempt<PropertyMap> {
        let request = |old_inputs, inputs| CheckRequest {
            urn: urn.clone(),
            old_inputs,
            inputs,
            random_seed: Sha256::digest([&self.settings.seed, urn.as_str().as_bytes()].concat())
                .to_vec(),
        };
        let _permit = self.permit().await?;
        let (answer, reserved): (_, &[&str]) = match manager {
            Manager::Nobody => return Ok(inputs),
            Manager::Itself(provider) => {
                let request = request(configuration(old_inputs), configuration(&inputs));
                (provider.check_config(request).await, &["version", INTERNAL])
            }
            Manager::Provider(provider) => {
                (provider.check(request(old_inputs.clone(), inputs.clone())).await, &[])
            }
        };
        let mut checked = answer.map_err(|error| self.provider_failure(urn, &error))?;
        if !checked.failures.is_empty() {
            return Err(Diagnostic::error(self.describe_failures(&checked.failures))
                .help("correct the resource's inputs")
                .into());
        }
        let kept = reserved.iter().filter_map(|key| inputs.get_key_value(*key));
        checked.inputs.extend(kept.map(|(key, value)| (key.clone(), value.clone())));
        secrecy::carry(&inputs, &mut checked.inputs);
        check_depth(&checked.inputs)?;
        Ok(checked.inputs)
    }

    /// Asks what it would take to give the object of `old` the inputs of `new`.
    pub(crate) async fn diff(
        &self,
        manager: &Manager,
        old: &ResourceState,
        new: &ResourceState,
    ) -> Attempt<Diff> {
        let _permit = self.permit().await?;
        let mut request = diff_request(old, new);
        let answer = match manager {
            Manager::Nobody => return Ok(Diff::default()),
            Manager::Provider(provider) => provider.diff(request).await,
            Manager::Itself(provider) => {
                request.old_inputs.remove(INTERNAL);
                request.inputs.remove(INTERNAL);
                provider.diff_config(request).await
            }
        };
        Ok(answer.map_err(|error| self.provider_failure(&new.urn, &error))?)
    }

    /// Whether the resource has moved to a provider that says it cannot manage the old one's objects.
    async fn provider_replaced(&self, old: &ResourceState, new: &ResourceState) -> Attempt<bool> {
        let (Some(before), Some(after)) = (&old.provider, &new.provider) else { return Ok(false) };
        if before.id == after.id || !new.custom {
            return Ok(false);
        }
        let (before, after) = (self.providers.slot(before)?, self.providers.slot(after)?);
        let manager = Manager::Itself(self.started(&after).await?);
        Ok(self.diff(&manager, &before.state, &after.state).await?.needs_replacement())
    }
}

pub(crate) fn diff_request(old: &ResourceState, new: &ResourceState) -> DiffRequest {
    DiffRequest {
        urn: new.urn.clone(),
        id: old.id.clone(),
        old_inputs: old.inputs.clone(),
        old_outputs: old.outputs.clone(),
        inputs: new.inputs.clone(),
        ignore_changes: new.ignore_changes.clone(),
    }
}

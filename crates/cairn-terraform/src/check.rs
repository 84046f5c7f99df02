//! Checking inputs, and filling in those that the program may leave out.

use cairn_model::{PropertyMap, Value};
use cairn_protocol::{Autonaming, CheckFailure, CheckRequest, Checked};

use crate::cty::Cty;
use crate::package::Package;
use crate::shape::Field;
use crate::to_terraform::{DEFAULTS, configuration};
use crate::types::Type;
use crate::wire::{self, Call};
use crate::{Result, autonaming, msgpack, secrets, state};

fn filled_in(inputs: &PropertyMap) -> impl Iterator<Item = &str> {
    let keys = if let Some(Value::Array(keys)) = inputs.get(DEFAULTS) { &keys[..] } else { &[] };
    keys.iter().filter_map(Value::as_str)
}

/// Whether the program chose the object's name, and keeps it.
pub(crate) fn keeps_chosen_name(kind: &Type, old: &PropertyMap, new: &PropertyMap) -> bool {
    let Some(Field { property, .. }) = autonaming::field(kind) else { return false };
    !filled_in(new).any(|key| key == property)
        && old.get(property).zip(new.get(property)).is_some_and(|(old, new)| old.same_content(new))
}

/// A name, and whatever was filled in for this object before, by Cairn or by one of Pulumi's providers.
fn defaults(kind: &Type, request: &CheckRequest) -> PropertyMap {
    let CheckRequest { urn, old_inputs, inputs, random_seed, old_outputs, autonaming: wish } =
        request;
    let earlier = filled_in(old_inputs)
        .filter_map(|key| Some((key.to_owned(), old_inputs.get(key)?.clone())));
    let name = autonaming::field(kind).and_then(|field| {
        let name = match (old_inputs.get(&field.property), wish) {
            (Some(old), _) => old.clone(),
            // The object exists, under a name that the provider chose.
            _ if !old_outputs.is_empty() && !field.required => return None,
            (_, Some(Autonaming::Disable)) => return None,
            (_, Some(Autonaming::Propose(name) | Autonaming::Enforce(name))) => {
                name.as_str().into()
            }
            (_, None) => autonaming::generate(kind, urn, random_seed).into(),
        };
        Some((field.property.clone(), name))
    });
    let is_wanted = |key: &str| {
        kind.shape.property(key).is_some_and(|field| field.is_input)
            && inputs.get(key).is_none_or(|given| *given.exposed() == Value::Null)
    };
    earlier.chain(name).filter(|(key, _)| is_wanted(key)).collect()
}

impl Package {
    pub(crate) async fn validate(
        &self,
        kind: &Type,
        inputs: &PropertyMap,
    ) -> Result<std::result::Result<Cty, Vec<CheckFailure>>> {
        let config = match configuration(self, kind, inputs) {
            Ok(config) => config,
            failures => return Ok(failures),
        };
        let request = wire::Configured {
            type_name: kind.name.clone(),
            config: msgpack::encode(&config),
            capabilities: wire::CAPABILITIES,
        };
        let verdict: wire::Verdict = self.call(Call::VALIDATE, request).await?;
        let failures = self.failures(kind, inputs, &verdict.diagnostics);
        Ok(if failures.is_empty() { Ok(config) } else { Err(failures) })
    }

    /// Also returns the configuration, which alone has the write-only values.
    pub(crate) async fn check(&self, kind: &Type, request: CheckRequest) -> Result<(Checked, Cty)> {
        state::require_same_type(kind, &request.old_outputs)?;
        let defaults = defaults(kind, &request);
        let is_enforced = matches!(request.autonaming, Some(Autonaming::Enforce(_)));
        let mut given = request.inputs;
        given.retain(|key, value| *value.exposed() != Value::Null && key != DEFAULTS);
        let mut inputs = given.clone();
        if !defaults.is_empty() {
            inputs.insert(
                DEFAULTS.into(),
                Value::Array(defaults.keys().map(|key| key.as_str().into()).collect()),
            );
            inputs.extend(defaults);
        }
        let mut verdict = self.validate(kind, &inputs).await?;
        // A name may conflict with another input, such as a prefix.
        if verdict.is_err()
            && !is_enforced
            && inputs != given
            && let Ok(config) = self.validate(kind, &given).await?
        {
            (inputs, verdict) = (given, Ok(config));
        }
        secrets::mark_sensitive(&kind.shape, &mut inputs);
        secrets::edit_fields(&kind.shape, &mut inputs, &|field, object| {
            if field.write_only {
                object.remove(&field.property);
            }
        });
        let (config, failures) =
            verdict.map_or_else(|failures| (Cty::Null, failures), |config| (config, Vec::new()));
        Ok((Checked { inputs, failures, ignored_autonaming: false }, config))
    }
}

//! A program's requests in model types.

use std::fmt::Display;
use std::str::FromStr;

use cairn_model::{Diagnostic, Timeouts};
use cairn_provider::{
    Alias, AliasParent, Goal, Invocation, PluginChoice, ResourceOptions, parse_timeout,
};

use crate::proto::{self, alias};
use crate::values::decode;

type Result<T> = std::result::Result<T, Diagnostic>;

pub(crate) fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T> {
    text.parse().map_err(|error| Diagnostic::error(format!("{error}")))
}

fn optional<T: FromStr<Err: Display>>(text: &str) -> Result<Option<T>> {
    (!text.is_empty()).then(|| parse(text)).transpose()
}

fn list<T: FromStr<Err: Display>>(texts: &[String]) -> Result<Vec<T>> {
    texts.iter().filter(|text| !text.is_empty()).map(|text| parse(text)).collect()
}

fn refuse<const N: usize>(options: [(bool, &str); N]) -> Result<()> {
    options
        .iter()
        .find(|(used, _)| *used)
        .map_or(Ok(()), |(_, name)| Err(Diagnostic::unsupported(name)))
}

pub(crate) fn from_registration(request: proto::RegisterResourceRequest) -> Result<Goal> {
    let has_trigger =
        request.replacement_trigger.as_ref().and_then(|trigger| trigger.kind.as_ref());
    refuse([
        (request.remote, "a remote component"),
        (!request.import_id.is_empty(), "the option `import`"),
        (!request.replace_with.is_empty(), "the option `replaceWith`"),
        (
            has_trigger.is_some_and(|kind| !matches!(kind, crate::wire::Kind::Null(_))),
            "the option `replacementTrigger`",
        ),
        (!request.hide_diffs.is_empty(), "the option `hideDiffs`"),
        (!request.env_var_mappings.is_empty(), "the option `envVarMappings`"),
        (!request.transforms.is_empty(), "the option `transforms`"),
        (
            request.hooks.as_ref().is_some_and(|hooks| *hooks != Default::default()),
            "the option `hooks`",
        ),
        (!request.state_migrations.is_empty(), "a state migration"),
    ])?;
    let mut aliases: Vec<Alias> = list(&request.alias_ur_ns)?.into_iter().map(Alias::Urn).collect();
    for alias in request.aliases.into_iter().filter_map(|alias| alias.alias) {
        aliases.push(from_alias(alias)?);
    }
    let timeouts = request.custom_timeouts.unwrap_or_default();
    let seconds = |text| parse_timeout(text).map_err(Diagnostic::error);
    let providers =
        request.providers.iter().map(|(package, provider)| Ok((package.clone(), parse(provider)?)));
    let options = ResourceOptions {
        parent: optional(&request.parent)?,
        dependencies: list(&request.dependencies)?,
        provider: optional(&request.provider)?,
        providers: providers.collect::<Result<_>>()?,
        plugin: PluginChoice {
            version: request.version,
            download_url: request.plugin_download_url,
        },
        aliases,
        protect: request.protect,
        retain_on_delete: request.retain_on_delete,
        deleted_with: optional(&request.deleted_with)?,
        delete_before_replace: Some(request.delete_before_replace)
            .filter(|set| *set || request.delete_before_replace_defined),
        ignore_changes: list(&request.ignore_changes)?,
        replace_on_changes: list(&request.replace_on_changes)?,
        additional_secret_outputs: request.additional_secret_outputs,
        timeouts: Timeouts {
            create: seconds(&timeouts.create)?,
            update: seconds(&timeouts.update)?,
            delete: seconds(&timeouts.delete)?,
            read: seconds(&timeouts.read)?,
        },
    };
    let by_property =
        request.property_dependencies.into_iter().map(|(key, on)| Ok((key, list(&on.urns)?)));
    Ok(Goal {
        type_token: request.r#type,
        name: request.name,
        custom: request.custom,
        inputs: decode(request.object)?,
        property_dependencies: by_property.collect::<Result<_>>()?,
        options,
    })
}

fn from_alias(alias: alias::Alias) -> Result<Alias> {
    let spec = match alias {
        alias::Alias::Urn(urn) => return parse(&urn).map(Alias::Urn),
        alias::Alias::Spec(spec) => spec,
    };
    let parent = match spec.parent {
        Some(alias::spec::Parent::NoParent(true)) => AliasParent::None,
        Some(alias::spec::Parent::ParentUrn(urn)) => {
            optional(&urn)?.map_or(AliasParent::Same, AliasParent::Urn)
        }
        _ => AliasParent::Same,
    };
    Ok(Alias::Parts {
        name: spec.name,
        type_token: spec.r#type,
        stack: spec.stack,
        project: spec.project,
        parent,
    })
}

pub(crate) fn from_read(request: proto::ReadResourceRequest) -> Result<Goal> {
    Ok(Goal {
        type_token: request.r#type,
        name: request.name,
        custom: true,
        inputs: decode(request.properties)?,
        options: ResourceOptions {
            parent: optional(&request.parent)?,
            dependencies: list(&request.dependencies)?,
            provider: optional(&request.provider)?,
            plugin: PluginChoice {
                version: request.version,
                download_url: request.plugin_download_url,
            },
            additional_secret_outputs: request.additional_secret_outputs,
            ..ResourceOptions::default()
        },
        ..Goal::default()
    })
}

pub(crate) fn from_invoke(request: proto::ResourceInvokeRequest) -> Result<Invocation> {
    Ok(Invocation {
        token: request.tok,
        arguments: decode(request.args)?,
        provider: optional(&request.provider)?,
        parent: optional(&request.parent)?,
        plugin: PluginChoice {
            version: request.version,
            download_url: request.plugin_download_url,
        },
    })
}

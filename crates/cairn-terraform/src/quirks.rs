//! What particular providers need beyond the protocol.

use cairn_model::{Diff, PropertyMap, PropertyPath, Value};
use cairn_protocol::DiffRequest;

use crate::cty::Cty;
use crate::shape::Field;
use crate::types::Type;

const VOLUME_ATTACHMENT: &str = "openstack_compute_volume_attach_v2";

/// Nova may choose another device than the one asked for, and cannot change it.
const DEVICE: &str = "device";

/// Settings of Pulumi's own providers that mean nothing to the plain binary.
pub(crate) fn pulumi_settings(package: &str) -> &'static [&'static str] {
    if package == "gcp" {
        &[
            "skipRegionValidation",
            "disableGlobalProjectWarning",
            "disableGooglePartnerName",
            "googlePartnerName",
        ]
    } else {
        &[]
    }
}

pub(crate) fn is_pulumi_setting(package: &str, key: &str) -> bool {
    ["version", "pluginDownloadURL"].contains(&key) || pulumi_settings(package).contains(&key)
}

/// As Pulumi's AWS provider has it, another region means other objects.
pub(crate) fn diff_settings(package: &str, old: &PropertyMap, new: &PropertyMap) -> Diff {
    let mut diff = Diff::of_inputs(old, new);
    let has_region = |settings: &PropertyMap| {
        settings.get("region").is_some_and(|region| region.exposed().as_str().is_some())
    };
    if package == "aws" && has_region(old) && has_region(new) {
        diff.replace_on("region");
    }
    diff
}

/// Google's provider sends these whole, so they must be fresh or other people's keys are erased.
pub(crate) fn is_shared_with_others(field: &Field) -> bool {
    !field.is_input
        && ["effective_labels", "effective_annotations", "label_fingerprint"]
            .contains(&field.name.as_str())
}

/// The published SDK keeps these secret, because they hold every label, secret or not.
pub(crate) fn is_always_secret(package: &str, attribute: &str) -> bool {
    package == "gcp" && ["terraform_labels", "effective_labels"].contains(&attribute)
}

/// To the plain binary, the label that Pulumi's build adds is someone else's, and so it stays.
pub(crate) fn adjust_stored(kind: &Type, state: &mut Cty) {
    state.edit_fields(&kind.shape, &Cty::Null, &mut |field, value, _| {
        if let ("terraform_labels", Cty::Members(labels)) = (field.name.as_str(), value) {
            labels.remove("goog-pulumi-provisioned");
        }
    });
}

/// Google's provider takes a label with an empty value for an unknown one, and would never send it.
pub(crate) fn adjust_plan(config: &Cty, planned: &mut Cty) {
    let (Cty::Members(labels), Cty::Members(planned)) = (config.get("labels"), planned) else {
        return;
    };
    for (_, all) in planned
        .iter_mut()
        .filter(|(name, _)| ["terraform_labels", "effective_labels"].contains(&name.as_str()))
    {
        let Cty::Members(all) = all else { continue };
        all.extend(
            labels
                .iter()
                .filter(|(_, value)| value.as_text() == Some(""))
                .map(|(key, value)| (key.clone(), value.clone())),
        );
    }
}

/// Returns the properties whose change needs a new object although the provider would update.
pub(crate) fn adjust_change(
    kind: &Type,
    change: &DiffRequest,
    prior: &Cty,
    config: &mut Cty,
) -> Vec<PropertyPath> {
    if kind.name != VOLUME_ATTACHMENT {
        return Vec::new();
    }
    let [before, after] = [&change.old_inputs, &change.inputs]
        .map(|inputs| inputs.get(DEVICE).unwrap_or(&Value::Null));
    let wanted = config.get(DEVICE);
    if !(wanted.is_null() || wanted == prior.get(DEVICE) || before.same_content(after)) {
        return vec![PropertyPath::key(DEVICE)];
    }
    config.set(DEVICE, Cty::Null);
    Vec::new()
}

/// An input that the object is not expected to match.
pub(crate) fn is_only_a_wish(kind: &Type, field: &Field) -> bool {
    kind.name == VOLUME_ATTACHMENT && field.name == DEVICE
}

/// A volume can have only one attachment. For the others, the old one's delete would undo the new.
pub(crate) fn must_delete_first(kind: &Type) -> bool {
    const TYPES: [&str; 8] = [
        VOLUME_ATTACHMENT,
        "google_bigquery_table",
        "local_file",
        "local_sensitive_file",
        "postgresql_default_privileges",
        "postgresql_extension",
        "postgresql_grant",
        "postgresql_grant_role",
    ];
    const LINKS: [&str; 7] = [
        "_association",
        "_attachment",
        "_iam_audit_config",
        "_iam_binding",
        "_iam_member",
        "_iam_policy",
        "_membership",
    ];
    // Here the ending names an object of its own, which others are attached to.
    let is_link =
        LINKS.iter().any(|ending| kind.name.ends_with(ending)) && kind.name != "aws_iam_policy";
    is_link || TYPES.contains(&kind.name.as_str())
}

/// Terraform never stores a provider's settings, so schemas often do not call these sensitive.
pub(crate) fn is_credential(setting: &str) -> bool {
    let setting = setting.to_lowercase();
    ["token", "password", "secret", "secretkey", "apikey", "privatekey", "clientkey", "credentials"]
        .iter()
        .any(|ending| setting.ends_with(ending))
}

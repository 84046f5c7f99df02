//! The name that an object gets when the program gives none.

use cairn_model::Urn;

use crate::shape::{Field, Shape};
use crate::types::Type;

const SUFFIX_DIGITS: usize = 7;

#[derive(Clone, Copy)]
struct Rule {
    attribute: &'static str,
    longest: usize,
    separator: char,
}

const USUAL: Rule = Rule { attribute: "name", longest: 255, separator: '-' };

/// As in the published SDKs, for types that have their name elsewhere or allow little in it. Such
/// names are in lower case.
const RULES: [(&str, Rule); 7] = [
    ("aws_s3_bucket", Rule { attribute: "bucket", longest: 63, ..USUAL }),
    ("google_cloud_run_v2_service", Rule { longest: 50, ..USUAL }),
    ("google_dataproc_metastore_service", Rule { attribute: "service_id", longest: 63, ..USUAL }),
    (
        "google_organization_iam_custom_role",
        Rule { attribute: "role_id", longest: 64, separator: '_' },
    ),
    ("google_project_iam_custom_role", Rule { attribute: "role_id", longest: 64, separator: '_' }),
    ("google_service_account", Rule { attribute: "account_id", longest: 30, ..USUAL }),
    ("google_storage_bucket", Rule { longest: 63, ..USUAL }),
];

/// Their names are single labels of a DNS name.
const LABEL_PREFIXES: [&str; 4] =
    ["google_cloud_run_", "google_cloudfunctions_", "google_compute_", "google_firestore_database"];

/// Their names mean something, so a made-up one would be wrong.
const NEVER: [&str; 3] = ["aws_route53_record", "google_dns_record_set", "postgresql_extension"];

fn special_rule(kind: &Type) -> Option<Rule> {
    let listed = RULES.iter().find(|(name, _)| *name == kind.name).map(|(_, rule)| *rule);
    let is_label = LABEL_PREFIXES.iter().any(|prefix| kind.name.starts_with(prefix));
    listed.or(is_label.then_some(Rule { longest: 63, ..USUAL })).filter(|_| kind.is_published)
}

/// The input that takes the name.
pub(crate) fn field(kind: &Type) -> Option<&Field> {
    let field = kind.shape.field(special_rule(kind).unwrap_or(USUAL).attribute)?;
    (field.is_input && matches!(field.shape, Shape::String) && !NEVER.contains(&kind.name.as_str()))
        .then_some(field)
}

pub(crate) fn generate(kind: &Type, urn: &Urn, seed: &[u8]) -> String {
    let Rule { longest, separator, .. } = special_rule(kind).unwrap_or(USUAL);
    let name = if special_rule(kind).is_some() {
        urn.name().to_lowercase()
    } else {
        urn.name().to_owned()
    };
    let name = &name[..name.floor_char_boundary(longest - 1 - SUFFIX_DIGITS)];
    format!("{name}{separator}{:.SUFFIX_DIGITS$}", hex::encode(seed))
}

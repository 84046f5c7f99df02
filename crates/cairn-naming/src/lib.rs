//! Says what Pulumi calls a Terraform provider's types and properties, either as its dynamic
//! bridge does or as the published SDKs do.

mod dynamic;
mod help;
mod plural;
mod properties;
mod published;
mod tables;
mod words;

use std::collections::BTreeMap;

use cairn_model::Diagnostic;

use crate::dynamic::Dynamic;
pub use crate::help::override_help;
use crate::published::Published;
pub use crate::tables::terraform_source;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Resource,
    DataSource,
}

impl Kind {
    fn noun(self) -> &'static str {
        match self {
            Self::Resource => "resource",
            Self::DataSource => "data source",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldOverride {
    pub name: Option<String>,
    pub single: Option<bool>,
}

/// A user's corrections, which outrank every rule and table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides {
    /// From Pulumi token to Terraform type.
    pub types: BTreeMap<String, String>,
    /// By `TYPE.attribute.nested_attribute`, or `provider.attribute` for a setting. A type's name
    /// covers its resource and its data source.
    pub fields: BTreeMap<String, FieldOverride>,
}

/// Whose schema a field is part of.
#[derive(Clone, Copy, Debug)]
pub enum Owner<'a> {
    Provider,
    /// The type behind a Pulumi token. Two tokens of one type may differ in their properties, as
    /// `aws.s3.Bucket` and `aws.s3.BucketV2` do.
    Token(Kind, &'a str),
}

/// An attribute or a block in a Terraform schema.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub name: &'a str,
    pub shape: Shape,
    /// A block or a nested attribute of protocol 6.
    pub is_block: bool,
    pub is_input: bool,
    pub is_string: bool,
    pub has_object_elements: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Anything but a list or a set, so also a map.
    Single,
    List,
    Set,
    /// A list or set block with `max_items` 1.
    AtMostOne,
}

/// A field as programs see it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Property {
    pub name: String,
    /// A list or set that is shown as its only item.
    pub single: bool,
}

/// The Pulumi names for one Terraform provider.
#[derive(Debug)]
pub struct Names(Scheme);

#[derive(Debug)]
enum Scheme {
    Dynamic(Dynamic),
    Published(Box<Published>),
}

impl Names {
    /// Names as Pulumi's dynamic bridge gives them.
    pub fn dynamic(package: &str, resources: Vec<String>, data_sources: Vec<String>) -> Self {
        Self(Scheme::Dynamic(Dynamic::new(package, resources, data_sources)))
    }

    /// Names as the published SDK has them. A package that [`terraform_source`] does not know gets
    /// the general rules and the overrides.
    pub fn published(
        package: &str,
        resources: Vec<String>,
        data_sources: Vec<String>,
        overrides: Overrides,
    ) -> Self {
        Self(Scheme::Published(Box::new(Published::new(
            package,
            resources,
            data_sources,
            overrides,
        ))))
    }

    /// The Terraform type behind a token such as `gcp:storage/bucket:Bucket`.
    pub fn type_of(&self, kind: Kind, token: &str) -> Result<&str, Diagnostic> {
        match &self.0 {
            Scheme::Dynamic(names) => names.type_of(kind, token),
            Scheme::Published(names) => names.type_of(kind, token),
        }
    }

    /// A token that [`Self::type_of`] maps to this type. With published names it may differ from
    /// the SDK's, because a type's name does not say where the module's name ends.
    pub fn token_of(&self, kind: Kind, terraform_type: &str) -> Option<String> {
        match &self.0 {
            Scheme::Dynamic(names) => names.token_of(kind, terraform_type),
            Scheme::Published(names) => names.token_of(kind, terraform_type),
        }
    }

    /// One property per field, in the same order, no two with the same name. `path` holds the
    /// Terraform names that lead from the owner to the object with these fields.
    pub fn properties(
        &self,
        owner: Owner<'_>,
        path: &[&str],
        fields: &[Field<'_>],
    ) -> Vec<Property> {
        let (of_type, token) = match owner {
            Owner::Provider => (None, None),
            Owner::Token(kind, token) => {
                (Some((kind, self.type_of(kind, token).unwrap_or_default())), Some(token))
            }
        };
        let choices = match &self.0 {
            Scheme::Dynamic(names) => names.choices(of_type, path, fields),
            Scheme::Published(names) => names.choices(of_type, token, path, fields),
        };
        properties::name(fields, &choices)
    }
}

/// One value for resources and one for data sources.
#[derive(Debug)]
struct ByKind<T> {
    resources: T,
    data_sources: T,
}

impl<T> std::ops::Index<Kind> for ByKind<T> {
    type Output = T;

    fn index(&self, kind: Kind) -> &T {
        match kind {
            Kind::Resource => &self.resources,
            Kind::DataSource => &self.data_sources,
        }
    }
}

//! Code that declares resources as the state has them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cairn_model::{
    ArchiveSource, AssetSource, PropertyMap, ResourceState, Urn, Value, package_of, sealing,
};

use crate::names::{Scope, lower_first, pascal, snake};
use crate::package::{Body, Property, Type};
use crate::text::{emit, quoted};
use crate::{Language, Package, nodejs, python, rust};

/// Nothing if a resource's type is in none of the packages. A secret becomes a reference to
/// configuration, which fails until it is set.
pub fn declarations(
    language: Language,
    packages: &[Package],
    resources: &[&ResourceState],
) -> Option<String> {
    let keywords = match language {
        Language::Nodejs => nodejs::KEYWORDS,
        Language::Python => python::KEYWORDS,
        Language::Rust => rust::KEYWORDS,
    };
    let mut scope = Scope::new(&[keywords, "config ctx exports module pulumi require"]);
    let mut imports = BTreeSet::new();
    let mut sdks = BTreeMap::new();
    for package in packages {
        let source = language.import_name(package);
        let alias = scope.claim(&if language == Language::Rust {
            source.clone()
        } else {
            snake(&package.name)
        });
        imports.insert(match language {
            Language::Nodejs => format!("import * as pulumi from \"@pulumi/pulumi\";\nimport * as {alias} from \"{source}\";\n"),
            Language::Python => format!("import pulumi\nimport {source} as {alias}\n"),
            Language::Rust => String::new(),
        });
        sdks.insert(package.name.as_str(), Sdk::new(language, package, alias));
    }
    let imports: BTreeSet<_> = imports.iter().flat_map(|lines| lines.lines()).collect();
    let mut out: String = imports.into_iter().flat_map(|line| [line, "\n"]).collect();
    let mut variables: HashMap<Urn, String> = HashMap::new();
    let mut variable = |urn: &Urn| {
        let wanted = if language == Language::Nodejs {
            lower_first(&pascal(urn.name()))
        } else {
            snake(urn.name())
        };
        variables.entry(urn.clone()).or_insert_with(|| scope.claim(&wanted)).clone()
    };
    for resource in resources {
        let parent = resource.parent.as_ref().filter(|parent| !parent.is_stack());
        let provider =
            resource.provider.as_ref().map(|it| &it.urn).filter(|urn| !urn.is_default_provider());
        let links = [("parent", parent), ("provider", provider)];
        let links: Vec<_> =
            links.into_iter().filter_map(|(option, urn)| Some((option, variable(urn?)))).collect();
        let sdk = sdks.get(package_of(&resource.type_token))?;
        emit!(out, "\n{}", sdk.declare(resource, &variable(&resource.urn), &links)?);
    }
    Some(out.trim_start().into())
}

enum Names<'a> {
    Nodejs(nodejs::Generator<'a>),
    Python(python::Generator<'a>),
    Rust(rust::Generator<'a>),
}

struct Sdk<'a> {
    package: &'a Package,
    names: Names<'a>,
    alias: String,
}

fn block(open: &str, items: impl IntoIterator<Item = String>, close: &str) -> String {
    let inner: String =
        items.into_iter().map(|item| format!("\n{item},").replace('\n', "\n    ")).collect();
    format!("{open}{inner}{}{close}", if inner.is_empty() { "" } else { "\n" })
}

impl<'a> Sdk<'a> {
    fn new(language: Language, package: &'a Package, alias: String) -> Self {
        let names = match language {
            Language::Nodejs => Names::Nodejs(nodejs::Generator::new(package)),
            Language::Python => Names::Python(python::Generator::new(package)),
            Language::Rust => Names::Rust(rust::Generator::new(package)),
        };
        Self { package, names, alias }
    }

    fn declare(
        &self,
        resource: &ResourceState,
        variable: &str,
        links: &[(&str, String)],
    ) -> Option<String> {
        let (token, name, alias) = (&resource.type_token, resource.urn.name(), &self.alias);
        let inputs = &self.package.resources.get(token)?.inputs;
        let fields = self.fields(inputs, &resource.inputs, name, true);
        let options = |link: &dyn Fn(&str, &str) -> String| {
            links.iter().map(|(option, it)| link(option, it)).collect::<String>()
        };
        let protect = resource.protect;
        Some(match &self.names {
            Names::Nodejs(names) => {
                let inputs = block(
                    "{",
                    fields.into_iter().map(|(key, value)| format!("{key}: {value}")),
                    "}",
                );
                let (class, options) =
                    (names.class_of(token)?, options(&|option, it| format!(", {option}: {it}")));
                format!(
                    "const {variable} = new {alias}.{class}({}, {inputs}, {{ protect: {protect}{options} }});",
                    quoted(name)
                )
            }
            Names::Python(names) => {
                let inputs = fields.into_iter().map(|(key, value)| format!("{key}={value}"));
                let (protect, options) = (
                    python::literal(&protect.into()),
                    options(&|option, it| format!(", {option}={it}")),
                );
                let last = format!("opts=pulumi.ResourceOptions(protect={protect}{options})");
                let start = format!("{variable} = {alias}.{}(", names.class_of(token)?);
                block(&start, [quoted(name)].into_iter().chain(inputs).chain([last]), ")")
            }
            Names::Rust(names) => {
                let (create, options) = (
                    rust::ending("create", inputs),
                    options(&|option, it| format!(".{option}(&{it})")),
                );
                let context =
                    format!("&ctx.with(cairn_sdk::Options::new().protect({protect}){options})");
                let builder = chain(&format!("{alias}::{}", names.struct_of(token)?), fields);
                format!("let {variable} = {builder}\n    .{create}({context}, {name:?});")
            }
        })
    }

    /// Each as the language spells its name, and its value. `path` names a secret's setting.
    fn fields(
        &self,
        properties: &[Property],
        values: &PropertyMap,
        path: &str,
        is_resource: bool,
    ) -> Vec<(String, String)> {
        let names = match &self.names {
            Names::Nodejs(_) => {
                properties.iter().map(|it| (nodejs::types::key(&it.name), it)).collect()
            }
            Names::Python(_) if is_resource => {
                python::field_names(properties, &[python::PARAMETERS])
            }
            Names::Python(_) => python::field_names(properties, &[]),
            Names::Rust(_) => rust::setters(properties),
        };
        let field = |(name, property): (String, &Property)| {
            let value = values
                .get(&property.name)
                .filter(|it| **it != Value::Null && property.constant.is_none())?;
            Some((name, self.value(&property.kind, value, &format!("{path}-{}", property.name))))
        };
        names.into_iter().filter_map(field).collect()
    }

    fn value(&self, kind: &Type, value: &Value, path: &str) -> String {
        let rust = match &self.names {
            Names::Rust(names) => Some(names),
            _ => None,
        };
        let text = |text: &str| if rust.is_some() { format!("{text:?}") } else { quoted(text) };
        // The items of a Rust array must be of one type, which builders and secrets are not.
        let item = |kind: &Type, value: &Value, at: &str, is_simple: bool| match self.value(
            kind,
            value,
            &format!("{path}-{at}"),
        ) {
            code if rust.is_some() && !is_simple => {
                format!("cairn_sdk::Input::<{}>::new({code})", self.rust_kind(kind))
            }
            code => code,
        };
        let is_simple = |kind: &Type| {
            matches!(kind, Type::String | Type::Bool) && !sealing::contains_sealed(value)
        };
        let is_secret = value.as_object().and_then(cairn_model::tagged::signature).is_some()
            || value.is_secret();
        match (kind, value) {
            _ if is_secret => self.secret(kind, &text(&path.replace(':', "-"))),
            (Type::Named(token), Value::Object(members))
                if !self.package.types[token].is_enum() =>
            {
                let fields =
                    self.fields(self.package.types[token].properties(), members, path, false);
                match &self.names {
                    Names::Rust(names) => {
                        chain(&format!("{}::{}", self.alias, names.type_of(token)), fields)
                    }
                    Names::Python(_) => block(
                        "{",
                        fields.into_iter().map(|(key, it)| format!("\"{key}\": {it}")),
                        "}",
                    ),
                    Names::Nodejs(_) => {
                        block("{", fields.into_iter().map(|(key, it)| format!("{key}: {it}")), "}")
                    }
                }
            }
            (Type::Named(token), Value::Number(_) | Value::Bool(_)) if let Some(names) = rust => {
                let is_float =
                    matches!(self.package.types[token].body, Body::Enum { base: Type::Number, .. });
                let suffix = if is_float { "f64" } else { "" };
                format!(
                    "{}::{}({}{suffix})",
                    self.alias,
                    names.type_of(token),
                    value.to_exposed_json()
                )
            }
            (_, Value::Array(items)) => {
                let inner = if let Type::List(inner) = kind { inner } else { &Type::Any };
                match items.is_empty() && rust.is_some() {
                    true => format!("Vec::<cairn_sdk::Input<{}>>::new()", self.rust_kind(inner)),
                    false => block(
                        "[",
                        items
                            .iter()
                            .enumerate()
                            .map(|(at, it)| item(inner, it, &at.to_string(), is_simple(inner))),
                        "]",
                    ),
                }
            }
            (_, Value::Object(members)) => {
                let inner = if let Type::Map(inner) = kind { inner } else { &Type::Any };
                let members =
                    members.iter().filter(|(_, it)| **it != Value::Null || *inner == Type::Any);
                let members: Vec<_> = members
                    .map(|(key, it)| (text(key), item(inner, it, key, is_simple(inner))))
                    .collect();
                match rust {
                    Some(_) if members.is_empty() => {
                        format!(
                            "std::collections::BTreeMap::<String, cairn_sdk::Input<{}>>::new()",
                            self.rust_kind(inner)
                        )
                    }
                    Some(_) => block(
                        "[",
                        members.into_iter().map(|(key, it)| format!("({key}, {it})")),
                        "]",
                    ),
                    None => {
                        block("{", members.into_iter().map(|(key, it)| format!("{key}: {it}")), "}")
                    }
                }
            }
            (_, Value::String(string)) => text(string),
            (_, Value::Asset(asset)) => match &asset.source {
                AssetSource::Text(content) => {
                    self.asset(["StringAsset", "Asset::text"], &text(content))
                }
                AssetSource::Path(file) => self.asset(["FileAsset", "Asset::file"], &text(file)),
                AssetSource::Uri(url) => self.asset(["RemoteAsset", "Asset::remote"], &text(url)),
            },
            (_, Value::Archive(archive)) => match &archive.source {
                ArchiveSource::Uri(url) => {
                    self.asset(["RemoteArchive", "Archive::remote"], &text(url))
                }
                ArchiveSource::Path(file) => {
                    self.asset(["FileArchive", "Archive::file"], &text(file))
                }
                ArchiveSource::Members(_) => self.asset(
                    ["FileArchive", "Archive::file"],
                    &text(&format!("REPLACE-WITH-THE-ARCHIVE-OF-{path}")),
                ),
            },
            (_, Value::Number(number)) if rust.is_some() && number.abs() > f64::from(i32::MAX) => {
                format!("{number}{}", if *kind == Type::Integer { "i64" } else { "f64" })
            }
            (_, Value::Null) if rust.is_some() => "cairn_sdk::Value::Null".into(),
            _ if matches!(self.names, Names::Python(_)) => {
                python::literal(&serde_json::to_value(value).unwrap_or_default())
            }
            _ => value.to_exposed_json(),
        }
    }

    fn rust_kind(&self, kind: &Type) -> String {
        let Names::Rust(names) = &self.names else { return String::new() };
        let replacements = [
            ("crate::", &*format!("{}::", self.alias)),
            ("sdk::String", "String"),
            ("sdk::Vec", "Vec"),
            ("sdk::Map<", "std::collections::BTreeMap<String, "),
            ("sdk::A", "cairn_sdk::A"),
        ];
        replacements
            .into_iter()
            .fold(names.input_kind(kind), |kind, (from, to)| kind.replace(from, to))
    }

    fn secret(&self, kind: &Type, key: &str) -> String {
        let is_text = *kind == Type::String;
        match &self.names {
            Names::Nodejs(_) => format!(
                "new pulumi.Config().requireSecret{}({key})",
                if is_text { "" } else { "Object<any>" }
            ),
            Names::Python(_) => format!(
                "pulumi.Config().require_secret{}({key})",
                if is_text { "" } else { "_object" }
            ),
            Names::Rust(_) => format!(
                "ctx.config().require_secret::<{}>({key})?",
                self.rust_kind(kind).replace("::Any", "::Value")
            ),
        }
    }

    fn asset(&self, [class, function]: [&str; 2], argument: &str) -> String {
        match &self.names {
            Names::Nodejs(_) => format!("new pulumi.asset.{class}({argument})"),
            Names::Python(_) => format!("pulumi.{class}({argument})"),
            Names::Rust(_) => format!("cairn_sdk::{function}({argument})"),
        }
    }
}

fn chain(owner: &str, fields: Vec<(String, String)>) -> String {
    let calls = fields
        .into_iter()
        .map(|(setter, value)| format!("\n.{setter}({value})").replace('\n', "\n    "));
    format!("{owner}::builder(){}", calls.collect::<String>())
}

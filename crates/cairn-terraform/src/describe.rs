//! A provider's schemas as a Pulumi package schema.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use cairn_naming::Kind;
use serde_json::{Map, Value as Json, json};

use crate::package::{Naming, Package, Type};
use crate::shape::{Field, Shape};
use crate::{BRIDGE, Result, autonaming};

/// The inputs for which published SDKs take an asset or an archive in place of a path.
const FILE_INPUTS: [&str; 3] = ["filename", "source", "zip_file"];

/// Collects the named types that descriptions refer to.
#[derive(Default)]
struct Describer {
    types: Map<String, Json>,
}

fn capitalized(word: &str) -> String {
    word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect()
}

/// Such as `pkg:module/ThingRule:ThingRule`, for the property `rule` of `pkg:module/thing:Thing`.
fn nested_token(owner: &str, property: &str) -> String {
    let (path, name) = owner.rsplit_once(':').unwrap_or_default();
    let name = format!("{name}{}", capitalized(property));
    format!("{}/{name}:{name}", path.rsplit_once('/').map_or(path, |(module, _)| module))
}

fn names<'a>(fields: impl Iterator<Item = &'a Field>) -> Json {
    fields.map(|field| field.property.as_str()).collect()
}

impl Describer {
    fn properties<'a>(&mut self, owner: &str, fields: impl Iterator<Item = &'a Field>) -> Json {
        let property = |field: &Field| {
            let shape = if field.single { field.shape.item(0) } else { &field.shape };
            let mut schema = self.shape(shape, nested_token(owner, &field.property));
            if field.is_input
                && matches!(shape, Shape::String)
                && FILE_INPUTS.contains(&field.name.as_str())
            {
                schema["oneOf"] = json!([{"type": "string"}, {"$ref": "pulumi.json#/Asset"}, {"$ref": "pulumi.json#/Archive"}]);
            }
            if !field.description.is_empty() {
                schema["description"] = json!(field.description);
            }
            if field.sensitive || field.write_only {
                schema["secret"] = json!(true);
            }
            (field.property.clone(), schema)
        };
        Json::Object(fields.map(property).collect())
    }

    fn shape(&mut self, shape: &Shape, mut token: String) -> Json {
        match shape {
            Shape::String => json!({"type": "string"}),
            Shape::Number => json!({"type": "number"}),
            Shape::Bool => json!({"type": "boolean"}),
            Shape::Dynamic => json!({"$ref": "pulumi.json#/Any"}),
            Shape::List(_) | Shape::Set(_) => {
                json!({"type": "array", "items": self.shape(shape.item(0), token)})
            }
            Shape::Tuple(_) => json!({"type": "array", "items": {"$ref": "pulumi.json#/Any"}}),
            Shape::Map(item) => {
                json!({"type": "object", "additionalProperties": self.shape(item, token)})
            }
            Shape::Object(fields) => {
                let required = names(fields.iter().filter(|field| field.required));
                let schema = json!({"type": "object", "properties": self.properties(&token, fields.iter()), "required": required});
                while self.types.get(&token).is_some_and(|other| *other != schema) {
                    token = nested_token(&token, "type");
                }
                self.types.insert(token.clone(), schema);
                json!({"$ref": format!("#/types/{token}")})
            }
        }
    }

    fn resource(&mut self, token: &str, kind: &Type) -> Json {
        let fields = kind.shape.fields().iter().filter(|field| field.property != "id");
        let is_generated =
            |field: &Field| autonaming::field(kind).is_some_and(|name| name.name == field.name);
        json!({
            "description": kind.description,
            "inputProperties": self.properties(token, fields.clone().filter(|field| field.is_input)),
            "requiredInputs": names(fields.clone().filter(|field| field.required && !is_generated(field))),
            "properties": self.properties(token, fields.clone()),
            "required": names(fields.filter(|field| (field.required || field.computed) && !field.write_only)),
        })
    }

    fn function(&mut self, token: &str, kind: &Type) -> Json {
        let fields = kind.shape.fields().iter();
        let inputs = self.properties(token, fields.clone().filter(|field| field.is_input));
        let required = names(fields.clone().filter(|field| field.required));
        json!({
            "description": kind.description,
            "inputs": {"type": "object", "properties": inputs, "required": required},
            "outputs": {"type": "object", "properties": self.properties(token, fields)},
        })
    }
}

/// The full token for one that a YAML program may write as `package:module:Name` or `package:Name`.
fn full_token(written: &str) -> String {
    let (package, rest) = written.split_once(':').unwrap_or_default();
    let (module, name) = rest.split_once(':').unwrap_or(("index", rest));
    let file: String =
        name.chars().take(1).flat_map(char::to_lowercase).chain(name.chars().skip(1)).collect();
    if module.contains('/') { written.into() } else { format!("{package}:{module}/{file}:{name}") }
}

impl Package {
    fn tokens(&self) -> impl Iterator<Item = (Kind, String)> {
        let index = &self.schemas.index;
        let kinds = [(Kind::Resource, &index.resources), (Kind::DataSource, &index.data_sources)];
        kinds.into_iter().flat_map(move |(kind, types)| {
            types.keys().filter_map(move |name| Some((kind, self.names.token_of(kind, name)?)))
        })
    }

    /// With `only`, the types of those tokens and no others.
    pub(crate) fn describe(&self, only: Option<&[String]>) -> Result<String> {
        let wanted = |written: &String| {
            let is_function =
                written.rsplit(':').next().is_some_and(|name| name.starts_with(char::is_lowercase));
            (if is_function { Kind::DataSource } else { Kind::Resource }, written.clone())
        };
        let tokens: Vec<_> = only
            .map_or_else(|| self.tokens().collect(), |tokens| tokens.iter().map(wanted).collect());
        let (mut describer, mut resources, mut functions) =
            (Describer::default(), Map::new(), Map::new());
        let mut refused = Map::new();
        for (kind, written) in tokens {
            let token = full_token(&written);
            if let Err(error) = self.names.type_of(kind, &token) {
                refused.insert(written, json!(error.to_string()));
                continue;
            }
            let described = self.type_of(kind, &token)?;
            match kind {
                Kind::Resource => {
                    resources.insert(token.clone(), describer.resource(&token, &described))
                }
                Kind::DataSource => {
                    functions.insert(token.clone(), describer.function(&token, &described))
                }
            };
        }
        let (name, version) = (&self.setup.package, &self.setup.version);
        let settings = self.load_type(None)?;
        let mut settings = describer
            .properties(&format!("{name}:index/provider:Provider"), settings.shape.fields().iter());
        for key in crate::quirks::pulumi_settings(name) {
            settings[key] = json!({"$ref": "pulumi.json#/Any"});
        }
        let mut schema = json!({
            "name": name,
            "version": version,
            "meta": {"moduleFormat": "(.*)(?:/[^/]*)"},
            "config": {"variables": settings},
            "provider": {"inputProperties": settings},
            "resources": resources,
            "functions": functions,
            "types": describer.types,
        });
        if only.is_some() {
            schema["refusedTokens"] = Json::Object(refused);
        }
        if let Naming::Dynamic(recipe, bridge_version) = &self.setup.naming {
            let base = json!({"name": BRIDGE, "version": bridge_version});
            schema["parameterization"] =
                json!({"baseProvider": base, "parameter": BASE64.encode(recipe.to_value())});
        }
        Ok(schema.to_string())
    }
}

//! A whole provider plugin: notes, kept as files in a folder that its configuration names.
//!
//! Build it with `cargo build --example pulumi-resource-notes` and put it on `PATH`. Cairn and
//! Pulumi can then both deploy `notes:index:Note`.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use cairn_provider::{
    CheckFailure, CheckRequest, Checked, ConfigureRequest, CreateRequest, DeleteRequest, Diff,
    DiffRequest, Object, Package, PropertyMap, Provider, ProviderError, ReadRequest, UpdateRequest,
    Value, async_trait,
};

type Result<T> = std::result::Result<T, ProviderError>;

#[derive(Default)]
struct Notes {
    folder: OnceLock<PathBuf>,
}

/// Values may be secret, so reading one is explicit.
fn text<'a>(properties: &'a PropertyMap, key: &str) -> &'a str {
    properties.get(key).and_then(|value| value.exposed().as_str()).unwrap_or_default()
}

impl Notes {
    fn path(&self, title: &str) -> PathBuf {
        self.folder.get().cloned().unwrap_or_default().join(format!("{title}.note"))
    }

    fn write(&self, inputs: PropertyMap, preview: bool) -> Result<Object> {
        let title = text(&inputs, "title").to_owned();
        if preview {
            return Ok(Object::new("", inputs));
        }
        std::fs::write(self.path(&title), text(&inputs, "body")).map_err(ProviderError::failed)?;
        Ok(Object::new(title, inputs))
    }
}

#[async_trait]
impl Provider for Notes {
    async fn schema(&self, _: Option<Package>) -> Result<String> {
        let properties =
            serde_json::json!({"title": {"type": "string"}, "body": {"type": "string"}});
        let note = serde_json::json!({"inputProperties": properties, "requiredInputs": ["title"], "properties": properties});
        Ok(serde_json::json!({"name": "notes", "resources": {"notes:index:Note": note}})
            .to_string())
    }

    async fn configure(&self, request: ConfigureRequest) -> Result<()> {
        if !request.inputs.contains_key("folder") {
            return Err(ProviderError::MissingKeys(vec![(
                "notes:folder".into(),
                "Where notes are kept".into(),
            )]));
        }
        self.folder.get_or_init(|| text(&request.inputs, "folder").into());
        Ok(())
    }

    async fn check(&self, request: CheckRequest) -> Result<Checked> {
        let mut checked = Checked { inputs: request.inputs, ..Checked::default() };
        if text(&checked.inputs, "title").contains('/') {
            checked.failures.push(CheckFailure {
                property: "title".into(),
                reason: "it cannot hold a slash".into(),
            });
        }
        Ok(checked)
    }

    async fn diff(&self, request: DiffRequest) -> Result<Diff> {
        let mut diff = Diff::of_inputs(&request.old_inputs, &request.inputs);
        diff.replace_on("title");
        Ok(diff)
    }

    async fn create(&self, request: CreateRequest) -> Result<Object> {
        self.write(request.inputs, request.preview)
    }

    async fn update(&self, request: UpdateRequest) -> Result<Object> {
        self.write(request.change.inputs, request.preview)
    }

    async fn read(&self, request: ReadRequest) -> Result<Option<Object>> {
        let body = match std::fs::read_to_string(self.path(&request.id)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other.map_err(ProviderError::failed)?,
        };
        let found = PropertyMap::from([
            ("title".into(), Value::from(request.id.as_str())),
            ("body".into(), body.into()),
        ]);
        Ok(Some(Object { inputs: Some(found.clone()), ..Object::new(request.id, found) }))
    }

    async fn delete(&self, request: DeleteRequest) -> Result<()> {
        match std::fs::remove_file(self.path(&request.id)) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(ProviderError::failed(error)),
            _ => Ok(()),
        }
    }
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    cairn_provider::serve_plugin(Arc::new(Notes::default())).await
}

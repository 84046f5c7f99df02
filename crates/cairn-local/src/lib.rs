//! The package `cairn`, which needs no download.

mod command;
mod file;
mod inputs;
mod password;

use std::path::PathBuf;

use cairn_model::{Diff, PropertyMap, Urn};
use cairn_protocol::{
    CheckRequest, Checked, CreateRequest, DeleteRequest, DiffRequest, Object, Provider,
    ProviderError, ReadRequest, UpdateRequest, async_trait,
};

use crate::command::Shell;
use crate::inputs::Checker;

pub const PACKAGE: &str = "cairn";
pub const SCHEMA: &str = include_str!("schema.json");

type Result<T> = std::result::Result<T, ProviderError>;

pub struct LocalProvider {
    folder: PathBuf,
    shell: Shell,
}

enum Kind {
    File,
    Command,
    Password,
}

fn kind(urn: &Urn) -> Result<Kind> {
    match urn.type_token() {
        "cairn:local:File" => Ok(Kind::File),
        "cairn:local:Command" => Ok(Kind::Command),
        "cairn:local:Password" => Ok(Kind::Password),
        other => Err(ProviderError::Failed(format!(
            "there is no type {other}; use cairn:local:File, cairn:local:Command or cairn:local:Password"
        ))),
    }
}

impl LocalProvider {
    /// Commands run in `folder`, and relative paths start from it.
    pub fn new(folder: PathBuf) -> Self {
        Self { shell: Shell::new(folder.clone()), folder }
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&std::path::Path) -> std::io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.folder.clone();
        let done = tokio::task::spawn_blocking(move || work(&folder)).await;
        done.map_err(|error| ProviderError::Lost(error.to_string()))?.map_err(ProviderError::failed)
    }

    async fn write_file(&self, inputs: PropertyMap, preview: bool) -> Result<PropertyMap> {
        if preview {
            return Ok(inputs);
        }
        self.on_disk(move |folder| file::write(folder, &inputs).map(|()| inputs)).await
    }
}

#[async_trait]
impl Provider for LocalProvider {
    async fn version(&self) -> Result<String> {
        Ok(env!("CARGO_PKG_VERSION").into())
    }

    async fn schema(&self, _: Option<cairn_protocol::Package>) -> Result<String> {
        Ok(SCHEMA.into())
    }

    async fn check(&self, request: CheckRequest) -> Result<Checked> {
        let mut checker = Checker::new(request.inputs);
        match kind(&request.urn)? {
            Kind::File => file::check(&mut checker, &request.old_inputs),
            Kind::Command => command::check(&mut checker),
            Kind::Password => password::check(&mut checker),
        }
        Ok(checker.finish())
    }

    async fn diff(&self, request: DiffRequest) -> Result<Diff> {
        let mut diff = Diff::of_inputs(&request.old_inputs, &request.inputs);
        match kind(&request.urn)? {
            Kind::File if file::is_same_file(&self.folder, &request.id, &request.inputs) => {
                // A forced replacement writes to the same place.
                diff.delete_before_replace = true;
            }
            Kind::File => {
                // The same path leads elsewhere once a link in it is changed.
                diff.changes = cairn_model::Changes::Some;
                diff.changed.insert("path".into());
                diff.replace_on("path");
            }
            Kind::Command => {
                // The old `delete` would otherwise undo what the new `create` did.
                diff.delete_before_replace = true;
                diff.replace_on("triggers");
            }
            Kind::Password => diff.replace_on("length"),
        }
        Ok(diff)
    }

    async fn create(&self, request: CreateRequest) -> Result<Object> {
        let CreateRequest { urn, inputs, timeout, preview } = request;
        let random_id = || uuid::Uuid::new_v4().to_string();
        let (id, outputs) = match kind(&urn)? {
            Kind::File => {
                (file::id(&self.folder, &inputs), self.write_file(inputs, preview).await?)
            }
            Kind::Command => (random_id(), self.shell.create(inputs, timeout, preview).await?),
            Kind::Password => (random_id(), password::create(inputs, preview)),
        };
        Ok(Object::new(if preview { String::new() } else { id }, outputs))
    }

    async fn read(&self, request: ReadRequest) -> Result<Option<Object>> {
        let ReadRequest { urn, id, inputs, outputs, .. } = request;
        match kind(&urn)? {
            Kind::File => self.on_disk(move |folder| file::read(folder, id, &inputs)).await,
            Kind::Command | Kind::Password => Ok(Some(Object::new(id, outputs))),
        }
    }

    async fn update(&self, request: UpdateRequest) -> Result<Object> {
        let UpdateRequest { change, timeout, preview } = request;
        let id = change.id.clone();
        let outputs = match kind(&change.urn)? {
            Kind::File => self.write_file(change.inputs, preview).await,
            Kind::Command => self.shell.update(change, timeout, preview).await,
            Kind::Password => Ok(change.old_outputs),
        };
        Ok(Object::new(id, outputs?))
    }

    async fn delete(&self, request: DeleteRequest) -> Result<()> {
        match kind(&request.urn)? {
            Kind::File => self.on_disk(move |folder| file::delete(folder, &request.id)).await,
            Kind::Command => self.shell.delete(&request.outputs, request.timeout).await,
            Kind::Password => Ok(()),
        }
    }
}

//! Resource options.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use crate::{Any, Input, IntoInput, Output, Resource};

/// How resources are managed. Give them to [`Context::with`](crate::Context::with).
#[derive(Clone, Default)]
#[must_use]
pub struct Options {
    pub(crate) parent: Option<Resource>,
    dependencies: Vec<Resource>,
    lists: BTreeMap<&'static str, Vec<Output<Value>>>,
    values: BTreeMap<&'static str, Output<Value>>,
}

impl Options {
    /// No options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Places resources under another, whose providers and protection they inherit.
    pub fn parent(self, parent: &Resource) -> Self {
        Self { parent: Some(parent.clone()), ..self }
    }

    /// Waits for a resource, or for all that a component holds.
    pub fn depends_on(mut self, resource: &Resource) -> Self {
        self.dependencies.push(resource.clone());
        self
    }

    /// Uses this provider for its package, in place of the default one.
    pub fn provider(self, provider: &Resource) -> Self {
        self.push("providers", provider.reference())
    }

    /// Refuses to delete.
    pub fn protect(self, protect: bool) -> Self {
        self.set("protect", Output::new(protect.into()))
    }

    /// A delete only forgets the object.
    pub fn retain_on_delete(self, retain: bool) -> Self {
        self.set("retainOnDelete", Output::new(retain.into()))
    }

    /// A replacement deletes the old object first.
    pub fn delete_before_replace(self, first: bool) -> Self {
        self.set("deleteBeforeReplace", Output::new(first.into()))
    }

    /// No delete is sent when that resource is deleted too.
    pub fn deleted_with(self, resource: &Resource) -> Self {
        self.set("deletedWith", resource.urn().map(Value::from))
    }

    /// Replaces whenever that resource is replaced.
    pub fn replace_with(self, resource: &Resource) -> Self {
        self.push("replaceWith", resource.urn().map(Value::from))
    }

    /// Replaces whenever this value changes.
    pub fn replacement_trigger(self, value: impl IntoInput<Any>) -> Self {
        self.set("replacementTrigger", value.into_input().wire)
    }

    /// Adopts the existing object with this ID.
    pub fn import(self, id: &str) -> Self {
        self.set("import", Output::new(id.into()))
    }

    /// An earlier name, or an earlier URN.
    pub fn alias(self, name_or_urn: &str) -> Self {
        self.push("aliases", Output::new(name_or_urn.into()))
    }

    /// Keeps the deployed value at a path, which is spelled as in the schema: `tags.owner`.
    pub fn ignore_changes(self, path: &str) -> Self {
        self.push("ignoreChanges", Output::new(path.into()))
    }

    /// Replaces when the value at a path changes.
    pub fn replace_on_changes(self, path: &str) -> Self {
        self.push("replaceOnChanges", Output::new(path.into()))
    }

    /// Leaves the value at a path out of diffs.
    pub fn hide_diff(self, path: &str) -> Self {
        self.push("hideDiffs", Output::new(path.into()))
    }

    /// Makes an output secret.
    pub fn secret_output(self, property: &str) -> Self {
        self.push("secretOutputs", Output::new(property.into()))
    }

    /// How long a create may take.
    pub fn create_timeout(self, limit: Duration) -> Self {
        self.set("createTimeout", Output::new(limit.as_secs_f64().into()))
    }

    /// How long an update may take.
    pub fn update_timeout(self, limit: Duration) -> Self {
        self.set("updateTimeout", Output::new(limit.as_secs_f64().into()))
    }

    /// How long a delete may take.
    pub fn delete_timeout(self, limit: Duration) -> Self {
        self.set("deleteTimeout", Output::new(limit.as_secs_f64().into()))
    }

    fn set(mut self, key: &'static str, value: Output<Value>) -> Self {
        self.values.insert(key, value);
        self
    }

    fn push(mut self, key: &'static str, value: Output<Value>) -> Self {
        self.lists.entry(key).or_default().push(value);
        self
    }

    pub(crate) fn only_dependencies(&self) -> Self {
        Self { dependencies: self.dependencies.clone(), ..Self::default() }
    }

    pub(crate) fn merge(&mut self, later: Self) {
        self.parent = later.parent.or(self.parent.take());
        self.dependencies.extend(later.dependencies);
        self.values.extend(later.values);
        for (key, items) in later.lists {
            self.lists.entry(key).or_default().extend(items);
        }
    }

    /// Its sources are the resources to depend on.
    pub(crate) fn encode(&self) -> Output<Value> {
        let list = |items: &Vec<_>| Output::from_iter(items.clone()).map(Value::Array);
        let lists = self.lists.iter().map(|(key, items)| (*key, list(items)));
        let parent = self.parent.iter().map(|parent| ("parent", parent.urn().map(Value::from)));
        let named = lists.chain(parent).chain(self.values.clone()).map(|(key, value)| {
            // Naming a resource in an option is no dependency on it.
            let value = value.convert(move |mut settled| {
                settled.marks.sources.retain(|_| key == "replacementTrigger");
                settled
            });
            (key, Input::<Any>::of_wire(value))
        });
        let waits = self.dependencies.iter().flat_map(Resource::with_descendants);
        let waits: Output<Vec<_>> = waits.map(|resource| resource.urn()).collect();
        let options = Input::<Any>::of_members(named).wire;
        crate::join((options, waits)).map(|(options, _)| options)
    }
}

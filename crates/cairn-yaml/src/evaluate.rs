//! Evaluates expressions, keeping track of the resources that each part of a value came from.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use cairn_model::{Diagnostic, Location, PropertyMap, Segment, Urn, Value};
use cairn_protocol::{
    Dependencies, Monitor, MonitorError, Outcome, ProgramError, ProgramInfo, Registered,
};
use futures::future::BoxFuture;

use crate::expr::{Expr, Kind};
use crate::functions::{Function, interpolate, join};
use crate::order::Order;

pub(crate) type Evaluation<T> = Result<T, ProgramError>;

#[derive(Clone, Default)]
pub(crate) struct Evaluated {
    pub value: Value,
    pub sources: Sources,
}

/// Kept part by part, so that using one member of a variable depends on that member alone.
#[derive(Clone, Default)]
pub(crate) struct Sources {
    own: BTreeSet<Urn>,
    parts: BTreeMap<String, Sources>,
}

impl Sources {
    pub(crate) fn of(urns: impl IntoIterator<Item = Urn>) -> Self {
        Self { own: urns.into_iter().collect(), parts: BTreeMap::new() }
    }

    pub(crate) fn all(&self) -> BTreeSet<Urn> {
        self.parts.values().flat_map(Self::all).chain(self.own.iter().cloned()).collect()
    }

    pub(crate) fn part(&self, name: &str) -> Self {
        let mut part = self.parts.get(name).cloned().unwrap_or_default();
        part.own.extend(self.own.iter().cloned());
        part
    }

    fn with_part(&mut self, name: String, part: Self) {
        if !part.own.is_empty() || !part.parts.is_empty() {
            self.parts.insert(name, part);
        }
    }
}

/// What is kept of each resource to the end of the run.
pub(crate) struct Outputs {
    /// By name. A map would take ten times the room for a small resource.
    values: Box<[(String, Value)]>,
    dependencies: Dependencies,
    is_complete: bool,
}

impl From<Registered> for Outputs {
    fn from(Registered { outputs, dependencies, outcome, .. }: Registered) -> Self {
        Self {
            values: outputs.into_iter().collect(),
            dependencies,
            is_complete: outcome == Outcome::Done,
        }
    }
}

impl Outputs {
    fn get(&self, key: &str) -> Value {
        match self.values.binary_search_by(|(name, _)| name.as_str().cmp(key)) {
            Ok(position) => self.values[position].1.clone(),
            Err(_) if self.is_complete => Value::Null,
            Err(_) => Value::Unknown,
        }
    }
}

pub(crate) struct Scope<'a> {
    pub order: &'a Order,
    pub program: &'a ProgramInfo,
    pub monitor: &'a dyn Monitor,
    /// The parent of resources that name none.
    pub root: Urn,
    /// In a component, the names of its resources as written.
    pub siblings: Option<BTreeSet<&'a str>>,
    /// By declaration.
    pub values: Vec<OnceLock<Evaluated>>,
    pub registered: Mutex<HashMap<Urn, Outputs>>,
    pub stack_references: futures::lock::Mutex<HashMap<String, Evaluated>>,
}

/// A stopped run has said why already.
pub(crate) fn monitor_failure(error: MonitorError, at: &Location) -> ProgramError {
    match error {
        MonitorError::Stopped => ProgramError::AlreadyReported,
        MonitorError::Function(reason) => at.error(reason).into(),
    }
}

impl Scope<'_> {
    pub(crate) fn registered(&self) -> MutexGuard<'_, HashMap<Urn, Outputs>> {
        self.registered.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn evaluate<'a>(&'a self, expr: &'a Expr) -> BoxFuture<'a, Evaluation<Evaluated>> {
        Box::pin(async move {
            let at = &expr.location;
            match &expr.kind {
                Kind::Literal(literal) => {
                    let value = literal.wanted_text().unwrap_or_else(|| literal.value.clone());
                    Ok(Evaluated { value, ..Evaluated::default() })
                }
                Kind::Reference(reference) => {
                    let whole = self.values[self.order.find(&reference.name, at)?]
                        .get()
                        .expect("declarations are evaluated in order");
                    let mut found = self.access(whole, &reference.path, at)?;
                    if let Some(text) = reference.literal.get().and_then(|it| it.wanted_text()) {
                        found.value = text.secret_if(found.value.is_secret());
                    }
                    Ok(found)
                }
                Kind::Interpolation(parts) => self.interpolation(parts, at).await,
                Kind::List(items) => self.list(items).await,
                Kind::Map(entries) => self.map(entries).await,
                Kind::Call(Function::StackReference, argument) => {
                    self.stack_output(self.evaluate(argument).await?, at).await
                }
                Kind::Call(function, argument) => {
                    let Evaluated { value, sources } = self.evaluate(argument).await?;
                    let value = function.apply(value, &self.program.working_directory, at)?;
                    Ok(Evaluated { value, sources: Sources::of(sources.all()) })
                }
                Kind::Invoke(invoke) => self.invoke(invoke, at).await,
            }
        })
    }

    async fn interpolation(&self, parts: &[Expr], at: &Location) -> Evaluation<Evaluated> {
        let Evaluated { value: list, sources } = self.list(parts).await?;
        let text = match &list {
            Value::Array(parts) if !list.contains_unknowns() => {
                join(&parts.iter().map(interpolate).collect::<Vec<_>>(), "")
                    .map_err(|cause| at.error(cause))?
            }
            _ => Value::Unknown,
        };
        Ok(Evaluated {
            value: text.secret_if(list.contains_secrets()),
            sources: Sources::of(sources.all()),
        })
    }

    async fn list(&self, items: &[Expr]) -> Evaluation<Evaluated> {
        let (mut values, mut sources) = (Vec::new(), Sources::default());
        for (index, item) in items.iter().enumerate() {
            let item = self.evaluate(item).await?;
            values.push(item.value);
            sources.with_part(index.to_string(), item.sources);
        }
        Ok(Evaluated { value: Value::Array(values), sources })
    }

    async fn map(&self, entries: &[(Expr, Expr)]) -> Evaluation<Evaluated> {
        let (mut members, mut sources) = (PropertyMap::new(), Sources::default());
        let (mut secret, mut unknown) = (false, false);
        for (key, member) in entries {
            let (key, member) = (self.evaluate(key).await?, self.evaluate(member).await?);
            secret |= key.value.is_secret();
            unknown |= key.value.contains_unknowns();
            sources.own.extend(key.sources.all());
            let name = interpolate(&key.value);
            sources.with_part(name.clone(), member.sources);
            members.insert(name, member.value);
        }
        let value = if unknown { Value::Unknown } else { Value::Object(members) };
        Ok(Evaluated { value: value.secret_if(secret), sources })
    }

    pub(crate) fn access(
        &self,
        whole: &Evaluated,
        path: &[Segment],
        at: &Location,
    ) -> Result<Evaluated, Diagnostic> {
        let (mut value, mut secret) = (&whole.value, false);
        let mut sources = std::borrow::Cow::Borrowed(&whole.sources);
        for (position, segment) in path.iter().enumerate() {
            secret |= value.is_secret();
            let (name, part) = match (value.exposed(), segment) {
                (Value::Unknown | Value::Null, _) => break,
                (Value::Resource(resource), Segment::Key(key)) => {
                    let behind = self
                        .registered()
                        .get(&resource.urn)
                        .and_then(|registered| registered.dependencies.get(key).cloned());
                    sources.to_mut().own.extend(behind.into_iter().flatten());
                    let output = Evaluated {
                        value: self.output(resource, key).secret_if(secret),
                        sources: sources.into_owned(),
                    };
                    return self.access(&output, &path[position + 1..], at);
                }
                (Value::Object(members), Segment::Key(key)) => {
                    (key.clone(), members.get(key).unwrap_or(&Value::Null))
                }
                (Value::Array(items), Segment::Index(index)) => {
                    let past_end = || {
                        at.error(format!("the list has {} items, so no item {index}", items.len()))
                            .help("items count from 0")
                    };
                    (index.to_string(), items.get(*index).ok_or_else(past_end)?)
                }
                (other, _) => {
                    return Err(at
                        .error(format!("the reference leads into {}", other.kind()))
                        .help("shorten it"));
                }
            };
            sources = std::borrow::Cow::Owned(sources.part(&name));
            value = part;
        }
        Ok(Evaluated { value: value.clone().secret_if(secret), sources: sources.into_owned() })
    }

    fn output(&self, resource: &cairn_model::ResourceRef, key: &str) -> Value {
        match key {
            "urn" => resource.urn.as_str().into(),
            "id" => resource
                .id
                .as_deref()
                .filter(|id| !id.is_empty())
                .map_or(Value::Unknown, Value::from),
            _ => {
                self.registered().get(&resource.urn).map_or(Value::Null, |outputs| outputs.get(key))
            }
        }
    }
}

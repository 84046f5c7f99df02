//! Where resources are declared.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::Location;
use std::rc::Rc;

use serde_json::{Value, json};

use crate::engine::Engine;
use crate::output::{Marks, Settled};
use crate::resource::text;
use crate::{Any, Config, Input, IntoInput, Options, Output, Resource, Result, StackReference};
use crate::{join, queue};

pub(crate) type Properties = BTreeMap<String, Output<Value>>;

/// The stack or a component, and the options for what is declared in it. Cloning is cheap.
#[derive(Clone)]
pub struct Context {
    engine: Rc<Engine>,
    options: Options,
    exports: Rc<RefCell<Exports>>,
}

#[derive(Default)]
struct Exports {
    owner: Option<Resource>,
    values: Properties,
    components: Vec<Context>,
}

impl Context {
    pub(crate) fn root(engine: Rc<Engine>) -> Self {
        let name = format!("{}-{}", engine.start.project, engine.start.stack);
        let outside = Self { engine, options: Options::new(), exports: Rc::default() };
        outside.open("pulumi:pulumi:Stack", &name).1
    }

    /// The project's name.
    pub fn project(&self) -> &str {
        &self.engine.start.project
    }

    /// The stack's name.
    pub fn stack(&self) -> &str {
        &self.engine.start.stack
    }

    /// Whether this run changes nothing.
    pub fn is_preview(&self) -> bool {
        self.engine.start.preview
    }

    /// The stack's configuration.
    pub fn config(&self) -> Config<'_> {
        Config(&self.engine.start)
    }

    /// A context in which resources, components and functions get these options too.
    #[must_use]
    pub fn with(&self, options: Options) -> Self {
        let mut context = self.clone();
        context.options.merge(options);
        context
    }

    /// Gives the stack an output or, inside a component, the component.
    pub fn export(&self, name: &str, value: impl IntoInput<Any>) {
        let value = value.into_input().wire;
        self.exports.borrow_mut().values.insert(name.into(), value);
    }

    /// Groups what `build` declares under a component with a type such as `shop:index:Site`.
    ///
    /// Returns the component, and what `build` returned.
    #[track_caller]
    pub fn component<T>(
        &self,
        type_token: &str,
        name: &str,
        build: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<(Resource, T)> {
        let (component, inner) = self.open(type_token, name);
        // After a failure, the outputs of the last run are better than a part of the new ones.
        let built = build(&inner)?;
        self.exports.borrow_mut().components.push(inner);
        Ok((component, built))
    }

    /// Another stack, as `organization/PROJECT/STACK`. Ask for each only once.
    #[track_caller]
    pub fn stack_reference(&self, name: &str) -> StackReference {
        let inputs = [("name".into(), Output::new(name.into()))].into();
        let kind = json!({"type": "pulumi:pulumi:StackReference", "custom": true});
        StackReference(self.declare(kind, name, inputs, Some(Input::new(name))))
    }

    #[track_caller]
    fn open(&self, type_token: &str, name: &str) -> (Resource, Self) {
        let owner = self.declare(json!({"type": type_token}), name, Properties::new(), None);
        // What a component waits for, its children wait for.
        let options = self.options.only_dependencies().parent(&owner);
        let exports = RefCell::new(Exports { owner: Some(owner.clone()), ..Exports::default() });
        (owner, Self { engine: self.engine.clone(), options, exports: Rc::new(exports) })
    }

    /// With an `id`, the object is only read.
    #[track_caller]
    pub(crate) fn declare(
        &self,
        kind: Value,
        name: &str,
        inputs: Properties,
        id: Option<Input<String>>,
    ) -> Resource {
        let is_local = kind["custom"] != true && kind["remote"] != true;
        let request = json!({"do": "resource", "kind": kind, "name": name});
        let id = id.map_or_else(|| Output::new(Value::Null), |id| id.wire);
        let answer = self.send(request, inputs, id).convert(|Settled { value, marks }| {
            let sources = value.iter().map(|answer| text(&answer["urn"])).collect();
            Settled { value, marks: Marks { sources, ..marks } }
        });
        let resource = Resource { answer, children: is_local.then(Rc::default) };
        if let Some(children) = self.options.parent.as_ref().and_then(|it| it.children.as_ref()) {
            children.borrow_mut().push(resource.clone());
        }
        resource
    }

    #[track_caller]
    pub(crate) fn invoke(&self, kind: Value, arguments: Properties) -> Output<Rc<Value>> {
        self.send(json!({"do": "invoke", "kind": kind}), arguments, Output::new(Value::Null))
    }

    /// Asks once all parts of the request are settled. The answer has their sources.
    #[track_caller]
    fn send(&self, mut request: Value, inputs: Properties, id: Output<Value>) -> Output<Rc<Value>> {
        let place = Location::caller();
        request["place"] = json!([place.file(), place.line(), place.column()]);
        let with_sources = |(key, input): (String, Output<Value>)| {
            input.convert(|Settled { value, marks }| Settled {
                value: value.map(|value| (key, value, marks.sources.clone())),
                marks,
            })
        };
        let inputs: Output<Vec<_>> = inputs.into_iter().map(with_sources).collect();
        let (engine, answer) = (self.engine.clone(), Output::pending());
        let target = answer.clone();
        join((inputs, self.options.encode(), id)).when_settled(move |Settled { value, marks }| {
            let Some((inputs, options, id)) = value.filter(|_| !marks.failed) else {
                return target.settle(Settled::failed());
            };
            for (key, value, sources) in inputs.into_iter().filter(|input| !input.1.is_null()) {
                request["inputs"][&key] = value;
                request["inputSources"][key] = json!(sources);
            }
            (request["options"], request["id"]) = (options, id);
            request["sources"] = json!(marks.sources);
            let asker = engine.clone();
            engine.ask(request, move |answer| {
                answer["error"].as_str().inspect(|error| queue::fail(format!("{place}: {error}")));
                asker.has_failed.set(asker.has_failed.get() || answer["failed"] == true);
                target.settle(match answer["failed"] == true {
                    true => Settled::failed(),
                    false => Settled { value: Some(Rc::new(answer)), marks },
                });
            });
        });
        answer
    }

    /// Done last, because a closure may export something as long as any is still to run.
    pub(crate) fn register_exports(&self) {
        let Exports { owner, mut values, components } = self.exports.take();
        components.iter().for_each(Self::register_exports);
        let Some(owner) = owner else { return };
        // One that failed is unknown, for which Cairn keeps the last value.
        for value in values.values_mut() {
            *value = value.convert(|Settled { value, marks }| Settled {
                value: value.filter(|_| !marks.failed).or(Some(crate::wire::UNKNOWN.into())),
                marks,
            });
        }
        let values = values.into_iter().map(|(key, value)| (key, Input::<Any>::of_wire(value)));
        let engine = self.engine.clone();
        join((owner.urn(), Input::<Any>::of_members(values).wire)).map(move |(urn, outputs)| {
            engine.ask(json!({"do": "outputs", "urn": urn, "outputs": outputs}), drop);
        });
    }
}

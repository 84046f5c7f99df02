//! What generated crates are made of. Those of any release must still compile against it.

// A resource may be called `String` or `Option`, so generated code names these through here.
pub use std::{
    boxed::Box, clone::Clone, default::Default, option::Option, string::String, vec::Vec,
};

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde_json::json;

use crate::context::Properties;
use crate::output::Settled;
pub use crate::{__object as object, __resource as resource, __value as value};
pub use crate::{Any, Archive, Context, IntoInput, Output, Resource, Value};
use crate::{Input, wire};

pub type Map<T> = std::collections::BTreeMap<String, T>;

/// The state of a required input that has been set.
#[derive(Clone)]
pub struct Set;

#[diagnostic::on_unimplemented(
    message = "a required input is not set: `{Self}`",
    label = "call the builder's method of that name first"
)]
pub trait Given {}

impl Given for Set {}

/// What a builder holds. `State` tells which required inputs are set.
pub struct Inputs<State>(Properties, PhantomData<State>);

impl<State> Clone for Inputs<State> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<State> Default for Inputs<State> {
    fn default() -> Self {
        Self(Properties::new(), PhantomData)
    }
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).expect("the generator writes JSON")
}

fn kind(package: &str, kind: &str) -> Value {
    let mut kind = parse(kind);
    kind["plugin"] = parse(package);
    kind
}

impl<State> Inputs<State> {
    pub fn set<T, Next>(mut self, key: &str, value: impl IntoInput<T>) -> Inputs<Next> {
        self.0.insert(key.into(), value.into_input().wire);
        Inputs(self.0, PhantomData)
    }

    pub fn secret(mut self, key: &str) -> Self {
        if let Some(value) = self.0.get_mut(key) {
            *value = value.map(|value| wire::secret_if(value, true));
        }
        self
    }

    pub fn preset(self, key: &str, json: &str) -> Self {
        self.set::<Any, _>(key, parse(json))
    }

    /// From the first of these variables that is set.
    pub fn preset_from(self, key: &str, variables: &[&str], is_text: bool) -> Self {
        let mut texts = variables.iter().filter_map(|name| std::env::var(name).ok());
        let Some(text) = texts.find(|text| !text.is_empty()) else { return self };
        let parsed = serde_json::from_str(&text.to_lowercase()).ok().filter(|_| !is_text);
        self.set::<Any, _>(key, parsed.unwrap_or(Value::String(text)))
    }

    pub fn finish<T>(self) -> Input<T> {
        let members = self.0.into_iter();
        Input::of_members(members.map(|(key, value)| (key, Input::<Any>::of_wire(value))))
    }

    #[track_caller]
    pub fn create(self, context: &Context, package: &str, of: &str, name: &str) -> Resource {
        context.declare(kind(package, of), name, self.0, None)
    }

    #[track_caller]
    pub fn invoke<T: DeserializeOwned + Default + Clone + 'static>(
        self,
        context: &Context,
        package: &str,
        of: &str,
    ) -> Output<T> {
        let kind = kind(package, of);
        let (what, single) = (format!("the result of {}", kind["type"]), kind["single"] == true);
        let secret_outputs = kind["secretOutputs"].as_array().is_some_and(|keys| !keys.is_empty());
        context.invoke(kind, self.0).convert(move |Settled { value, mut marks }| {
            let Some(answer) = value else { return Settled { value: None, marks } };
            marks.secret |= secret_outputs || answer["secret"] == true;
            let result = match answer["outputs"].as_object() {
                Some(members) if single => members.values().next().cloned().unwrap_or_default(),
                Some(members) => json!(members),
                None => wire::UNKNOWN.into(),
            };
            wire::decode(result, marks, &what, || Some(T::default()))
        })
    }
}

#[track_caller]
pub fn read(context: &Context, package: &str, of: &str, name: &str, id: Input<String>) -> Resource {
    context.declare(kind(package, of), name, Properties::new(), Some(id))
}

pub fn plain<T>(value: impl serde::Serialize + Clone + 'static) -> Input<T> {
    Input::of_output(&Output::new(value))
}

#[doc(hidden)]
#[macro_export]
macro_rules! __resource {
    ($name:ident) => {
        impl ::std::ops::Deref for $name {
            type Target = $crate::Resource;

            fn deref(&self) -> &$crate::Resource {
                &self.0
            }
        }

        impl $crate::IntoInput<$crate::Any> for &$name {
            fn into_input(self) -> $crate::Input<$crate::Any> {
                $crate::IntoInput::into_input(&self.0)
            }
        }
    };
}

/// Lets a plain value be an input of its own type, and of any.
#[doc(hidden)]
#[macro_export]
macro_rules! __value {
    ($name:ident) => {
        $crate::generated::value!($name => $name);
        $crate::generated::value!($name => $crate::Any);
    };
    ($source:ty => $target:ty) => {
        impl $crate::IntoInput<$target> for $source {
            fn into_input(self) -> $crate::Input<$target> {
                $crate::generated::plain($crate::json!(self))
            }
        }
    };
}

/// Lets a builder that has its required inputs be an input.
#[doc(hidden)]
#[macro_export]
macro_rules! __object {
    ($builder:ident [$($state:ident)*] => $target:ty) => {
        impl<$($state: $crate::generated::Given),*> $crate::IntoInput<$target> for $builder<$($state),*> {
            fn into_input(self) -> $crate::Input<$target> {
                self.0.finish()
            }
        }
    };
}

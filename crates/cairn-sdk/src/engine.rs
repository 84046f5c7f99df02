//! The program's side of its conversation with Cairn.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::Value;

use crate::{Result, queue};

/// What a program is told before it starts.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Start {
    pub project: String,
    pub stack: String,
    pub preview: bool,
    pub config: BTreeMap<String, String>,
    pub secret_keys: BTreeSet<String>,
}

/// Answers come in any order, and carry the `call` of their request.
pub(crate) trait Transport {
    fn send(&mut self, request: Value) -> Result;

    fn receive(&mut self) -> Result<Value>;
}

type Continuation = Box<dyn FnOnce(Value)>;

pub(crate) struct Engine {
    pub start: Start,
    /// A resource failed, and Cairn has said so.
    pub has_failed: Cell<bool>,
    transport: RefCell<Box<dyn Transport>>,
    calls: Cell<u64>,
    open: RefCell<HashMap<u64, Continuation>>,
}

impl Engine {
    pub(crate) fn new(start: Start, transport: impl Transport + 'static) -> Self {
        Self {
            start,
            has_failed: Cell::new(false),
            transport: RefCell::new(Box::new(transport)),
            calls: Cell::new(0),
            open: RefCell::default(),
        }
    }

    pub(crate) fn ask(&self, mut request: Value, then: impl FnOnce(Value) + 'static) {
        let call = self.calls.replace(self.calls.get() + 1);
        request["call"] = call.into();
        match self.transport.borrow_mut().send(request) {
            Ok(()) => drop(self.open.borrow_mut().insert(call, Box::new(then))),
            Err(error) => queue::fail(error.to_string()),
        }
    }

    /// Returns once every request is answered and nothing is left to run.
    pub(crate) fn settle(&self) -> Result {
        loop {
            queue::drain();
            if self.open.borrow().is_empty() {
                return Ok(());
            }
            let answer = self.transport.borrow_mut().receive()?;
            let then =
                answer["call"].as_u64().and_then(|call| self.open.borrow_mut().remove(&call));
            then.ok_or("Cairn answered a question that was not asked")?(answer);
        }
    }
}

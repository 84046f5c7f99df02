//! Work that is ready, and the errors that it met. A queue keeps long chains off the call stack.

use std::cell::RefCell;
use std::collections::VecDeque;

thread_local! {
    static READY: RefCell<VecDeque<Box<dyn FnOnce()>>> = RefCell::default();
    static ERRORS: RefCell<Vec<String>> = RefCell::default();
}

pub(crate) fn push(work: impl FnOnce() + 'static) {
    READY.with_borrow_mut(|ready| ready.push_back(Box::new(work)));
}

pub(crate) fn drain() {
    while let Some(work) = READY.with_borrow_mut(VecDeque::pop_front) {
        work();
    }
}

/// Fails the program, whether or not anything uses the value that could not be made.
pub(crate) fn fail(message: String) {
    ERRORS.with_borrow_mut(|errors| errors.push(message));
}

pub(crate) fn take_errors() -> Vec<String> {
    ERRORS.take()
}

pub(crate) fn describe(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

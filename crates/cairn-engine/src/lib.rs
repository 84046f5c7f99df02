//! The engine: turns what a program declares into provider calls and journal records.
//!
//! It reaches the world only through [`Journal`] and [`Host`], and tells it through [`Event`]s.

mod builtin;
mod cascade;
mod declare;
mod deployment;
mod event;
mod execute;
mod failure;
mod ledger;
mod monitor;
mod plan;
mod providers;
mod read;
mod refresh;
mod register;
mod reporter;
mod run;
mod seams;
mod secrecy;
mod sweep;
mod teardown;

pub use deployment::Deployment;
pub use event::{Ending, Event, Op, Reason, Step, Summary};
pub use refresh::PendingCreates;
pub use reporter::Reporter;
pub use seams::{Host, Interrupt, Journal, JournalError, NoJournal, Settings};

//! State in folders, buckets and PostgreSQL, and what is done to it.

mod contract;
mod crashes;
mod credentials;
mod faults;
mod formats;
mod history;
mod keys;
mod servers;
mod surgery;

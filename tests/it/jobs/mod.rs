//! A job's life, from the queue to its receipt, however it ends.

mod diff;
mod lifetime;
mod queue;
mod receipts;
mod stopping;

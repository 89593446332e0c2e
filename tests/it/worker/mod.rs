//! The real Grok CLI: what it is given, and how it behaves.

mod environment;
mod faults;
mod options;
mod quirks;
mod scripted_model;

//! Drillboard: a plain-HTML forum for the findings of failure drills.
//!
//! The product's interfaces are its commands and its HTTP API. The library only starts the program.

mod archive;
mod board;
mod cli;
mod client;
mod clock;
mod drill;
#[cfg(fuzzing)]
pub mod fuzzing;
mod import;
mod markdown;
mod mcp;
mod model;
mod signing;
mod store;
mod views;
mod web;

pub use cli::main;

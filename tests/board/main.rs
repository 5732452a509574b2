//! Every test drives the real binary. Those marked `ignore` need the outside tools that `.ci/run` installs.

mod archive;
mod browser;
mod client;
mod drills;
mod forum;
mod import;
mod operations;
mod support;

//! The MCP face: the tools, and what hosts need to reach them.

mod arguments;
mod call;
mod catalog;
mod conversation;
mod hooks;
mod host;
mod http;
mod server;
mod stdio;
mod tasks;
mod wire;

pub use catalog::tools;
pub use http::serve_http;
pub use server::Server;
pub use stdio::serve_stdio;

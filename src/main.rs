//! Joins the two faces: the command line, and the server that it can start.

use grok_delegate::{cli, mcp};

fn main() -> std::process::ExitCode {
    cli::main(|_| mcp::serve_stdio())
}

//! Joins the two faces: the command line, and the server that it can start.

use grok_delegate::{cli, mcp};

fn main() -> std::process::ExitCode {
    cli::main(|args| match args.http {
        Some(address) => mcp::serve_http(&address, args.allow_host),
        None => mcp::serve_stdio(),
    })
}

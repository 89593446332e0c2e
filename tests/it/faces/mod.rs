//! What hosts and people send, and what they get back: the MCP tools and the command line.

mod cli;
mod delivery;
mod fanout;
mod guided_loop;
mod limits;
mod refusals;
mod result_size;

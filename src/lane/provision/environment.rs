//! The variables that keep a job's tools inside its lane. They follow from the checkout, so the worker can start with
//! them while the lane is still being prepared.

use std::env;
use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use super::{Site, cargo, files, node, python};
use crate::ecosystem::{ALL, LaneValue};

/// Below the ports that Linux, macOS and Windows hand to outgoing connections.
const FIRST_PORT: u64 = 20_000;
/// Each lane has a block, as suites often count up from `PORT`.
const PORTS_PER_LANE: u64 = 10;
const PORT_BLOCKS: u64 = 1_270;

pub fn environment(site: &Site) -> Vec<(OsString, OsString)> {
    let lane = files::digest(&site.lane);
    let port = free_port(lane);
    let mut variables: Vec<(&str, OsString)> = vec![
        ("GROK_DELEGATE_LANE", format!("lane_{:08x}", lane >> 32).into()),
        ("PORT", port.to_string().into()),
        ("SCCACHE_SERVER_PORT", (port + PORTS_PER_LANE - 1).to_string().into()),
    ];
    if env::var_os("SCCACHE_SERVER_UDS").is_some() {
        variables.push(("SCCACHE_SERVER_UDS", site.private.join("sccache.sock").into()));
    }
    for (name, value) in ALL.iter().flat_map(|ecosystem| ecosystem.variables) {
        let value = match value {
            LaneValue::Fixed(value) => value.into(),
            LaneValue::Appended(rest) => [env::var_os(name).unwrap_or_default(), rest.into()].into_iter().collect(),
            LaneValue::PrivateFolder(folder) => site.private.join(folder).into(),
        };
        variables.push((name, value));
    }
    variables.extend(cargo::environment(site));

    let python = python::Paths::of(site);
    variables.extend(python.virtual_env.map(|layer| ("VIRTUAL_ENV", layer.into())));
    if let Some(layer) = env::var_os("UV_PROJECT_ENVIRONMENT").and(python.layer.clone()) {
        variables.push(("UV_PROJECT_ENVIRONMENT", layer.into()));
    }
    variables.extend(search_path(
        site,
        "PATH",
        python.layer.map(|layer| layer.join(python::SCRIPTS)).into_iter().collect(),
    ));
    variables.extend(search_path(site, "PYTHONPATH", python.sources));
    variables.extend(search_path(site, "NODE_PATH", Vec::new()));

    let variables = variables.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(node::environment(site));
    variables.map(|(name, value)| (name.into(), value)).collect()
}

/// The same for each job in a lane, unless something else has taken it.
fn free_port(lane: u64) -> u64 {
    let block = |offset| FIRST_PORT + (lane % PORT_BLOCKS + offset) % PORT_BLOCKS * PORTS_PER_LANE;
    let is_free =
        |port: u64| u16::try_from(port).is_ok_and(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok());
    (0..PORT_BLOCKS).map(block).find(|port| is_free(*port) && is_free(port + PORTS_PER_LANE - 1)).unwrap_or(block(0))
}

/// The user's value with `first` in front, and with the lane in place of the checkout.
fn search_path<'a>(site: &Site, name: &'a str, first: Vec<PathBuf>) -> Option<(&'a str, OsString)> {
    let mut folders = first;
    for folder in env::var_os(name).iter().flat_map(env::split_paths) {
        let moved = site.in_lane(&folder);
        // Programs in an ignored folder exist only in the checkout; what cargo built there is the checkout's code.
        let holds_tools = name == "PATH" && !folder.join(".fingerprint").exists();
        let original = (moved.is_none() || holds_tools).then_some(folder);
        folders.extend(moved.into_iter().chain(original));
    }
    Some((name, env::join_paths(folders).ok().filter(|joined| !joined.is_empty())?))
}

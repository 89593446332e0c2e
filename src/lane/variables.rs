//! The variables that keep a job's tools inside its lane.

use std::env;
use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use crate::deps::{LaneEnvironment, Provider, Site};
use crate::ecosystem::{ALL, LaneValue};
use crate::fs as files;

/// Below the ports that Linux, macOS and Windows hand to outgoing connections.
const FIRST_PORT: u64 = 20_000;
/// Each lane has a block, as suites often count up from `PORT`.
const PORTS_PER_LANE: u64 = 10;
const PORT_BLOCKS: u64 = 1_270;

pub fn of_lane<'a>(site: &Site, providers: impl Iterator<Item = &'a dyn Provider>) -> Vec<(OsString, OsString)> {
    let lane = files::digest(&site.lane);
    let (name, port) = (format!("lane_{:08x}", lane >> 32), free_port(lane));
    let mut environment = LaneEnvironment::default();
    environment.set("GROK_DELEGATE_LANE", &name);
    environment.set("PORT", port.to_string());
    environment.search_first("PATH", []);
    for (variable, value) in ALL.iter().flat_map(|ecosystem| ecosystem.variables) {
        let value = match value {
            LaneValue::Fixed(value) => value.into(),
            LaneValue::Appended(rest) => {
                (site.relocation().text(&env::var(variable).unwrap_or_default()) + rest).into()
            }
            LaneValue::PrivateFolder(folder) => site.private.join(folder).into(),
            LaneValue::LaneName => OsString::from(&name),
            LaneValue::LastPort => (port + PORTS_PER_LANE - 1).to_string().into(),
        };
        environment.set(*variable, value);
    }
    providers.for_each(|provider| provider.environment(site, &mut environment));

    let LaneEnvironment { values, search_paths, built_programs } = environment;
    let lists = search_paths
        .into_iter()
        .filter_map(|(name, first)| Some((name.into(), search_path(site, name, first, &built_programs)?)));
    values.into_iter().map(|(name, value)| (name.into(), value)).chain(lists).collect()
}

/// The same for each job in a lane, unless something else has taken it.
fn free_port(lane: u64) -> u64 {
    let block = |offset| FIRST_PORT + (lane % PORT_BLOCKS + offset) % PORT_BLOCKS * PORTS_PER_LANE;
    let is_free =
        |port: u64| u16::try_from(port).is_ok_and(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok());
    (0..PORT_BLOCKS).map(block).find(|port| is_free(*port) && is_free(port + PORTS_PER_LANE - 1)).unwrap_or(block(0))
}

/// The user's value with `first` in front, and with the lane in place of the checkout.
fn search_path(site: &Site, name: &str, first: Vec<PathBuf>, built_programs: &[PathBuf]) -> Option<OsString> {
    let mut folders = first;
    for folder in env::var_os(name).iter().flat_map(env::split_paths) {
        let moved = site.relocation().path(&folder);
        // Programs in an ignored folder exist only in the checkout, so its entry stays as a fallback.
        let holds_tools = name == "PATH" && !built_programs.contains(&folder);
        let original = (moved.is_none() || holds_tools).then_some(folder);
        folders.extend(moved.into_iter().chain(original));
    }
    env::join_paths(folders).ok().filter(|joined| !joined.is_empty())
}

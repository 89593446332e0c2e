//! What the server costs its host.

use serde_json::json;

use crate::measure::*;
use crate::support::*;

pub fn table() {
    let world = World::new();
    let project = world.project(fixtures::PYTEST);
    world.model().script("", [fixtures::fix("calc.py"), say("Fixed the sign.")]);
    let list = |mcp: &Mcp| mcp.request("tools/list", json!({}));
    let mut servers = Vec::new();
    let start = median_of(31, || {
        servers.push(project.mcp());
        servers.last().map(list);
    });
    let mcp = &servers[0];
    let resident = || memory(mcp.pid(), "VmRSS").map_or("not measured".to_owned(), |size| format!("{size:.1} MiB"));

    heading(&["Cost", "Measured"]);
    row("Start to `tools/list`", [shown(start)]);
    row("Idle server", [resident()]);
    row("`tools/list`", [format!("{} B", list(mcp).to_string().len())]);
    let result = mcp.execute(task());
    row("Result for a one-line fix", [format!("{} B", result.bytes)]);
    ok(result.json);
    row("Idle server after that job", [resident()]);
}

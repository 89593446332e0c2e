//! A raw MCP client over stdio that behaves as the real hosts were seen to, with no SDK between it and the wire.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use serde_json::{Value, json};

use super::run::Stream;
use super::{PATIENCE, World};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Revision {
    /// 2026-07-28: no handshake, capabilities in each request, roots by `input_required`.
    Stateless,
    /// 2025-11-25: `initialize` first, roots by `roots/list`.
    Handshake,
}

/// Who connects. Change a field with struct update syntax.
#[derive(Clone)]
pub struct Host {
    pub name: &'static str,
    pub revision: Revision,
    pub capabilities: Value,
    pub roots: Vec<PathBuf>,
    /// Added to the `_meta` of every request.
    pub meta: Value,
}

impl Host {
    pub fn claude(roots: &[&Path]) -> Self {
        let roots = roots.iter().map(PathBuf::from).collect();
        let capabilities = json!({"roots": {"listChanged": true}});
        Self { name: "claude-code", revision: Revision::Stateless, capabilities, roots, meta: json!({}) }
    }

    pub fn cursor(roots: &[&Path]) -> Self {
        Self { name: "cursor", revision: Revision::Handshake, ..Self::claude(roots) }
    }

    pub fn codex(directory: &Path) -> Self {
        let meta = json!({"threadId": "thread-1", "codex/sandbox-state-meta": {"sandboxCwd": uri(directory)}});
        Self { name: "codex-mcp-client", revision: Revision::Stateless, meta, ..Self::rootless() }
    }

    /// A host that says nothing of where it works.
    pub fn rootless() -> Self {
        Self { name: "rootless", capabilities: json!({}), ..Self::cursor(&[]) }
    }
}

/// A running server. Dropping it kills the server, and leaves its jobs alone.
pub struct Mcp {
    /// The answer to `initialize` or `server/discover`.
    pub greeting: Value,
    child: Child,
    stderr: Stream,
    wire: Arc<Wire>,
    next_id: AtomicU64,
    _world: World,
}

struct Wire {
    host: Mutex<Host>,
    stdin: Mutex<Option<ChildStdin>>,
    /// `None` once the server has closed its output.
    waiting: Mutex<Option<HashMap<u64, mpsc::Sender<Value>>>>,
    unasked: Mutex<Vec<Value>>,
}

impl Mcp {
    pub(super) fn connect(world: &World, host: Host) -> Self {
        let mut command = world.bridge(&["serve"]).into_command();
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let wire = Arc::new(Wire {
            host: Mutex::new(host.clone()),
            stdin: Mutex::new(child.stdin.take()),
            waiting: Mutex::new(Some(HashMap::new())),
            unasked: Mutex::default(),
        });
        let (reader, stdout) = (wire.clone(), BufReader::new(child.stdout.take().unwrap()));
        std::thread::spawn(move || reader.listen(stdout));
        let stderr = Stream::read(child.stderr.take().unwrap());
        let mut mcp = Self { greeting: Value::Null, child, stderr, wire, next_id: 1.into(), _world: world.clone() };
        mcp.greeting = mcp.greet(&host)["result"].take();
        mcp
    }

    fn greet(&self, host: &Host) -> Value {
        if host.revision == Revision::Stateless {
            return self.request("server/discover", json!({}));
        }
        let client = json!({"name": host.name, "version": "1"});
        let offer = json!({"protocolVersion": "2025-11-25", "capabilities": host.capabilities, "clientInfo": client});
        let answer = self.request("initialize", offer);
        self.notify("notifications/initialized", json!({}));
        answer
    }

    /// Calls `grok_agent_<tool>` and waits for its result.
    pub fn call(&self, tool: &str, arguments: Value) -> ToolResult {
        self.start(tool, arguments).wait()
    }

    pub fn execute(&self, task: Value) -> ToolResult {
        self.call("execute", json!({"task": task, "wait_seconds": PATIENCE.as_secs()}))
    }

    /// Calls `grok_agent_<tool>` without waiting; a request for roots is answered in the background.
    pub fn start(&self, tool: &str, arguments: Value) -> Pending<'_> {
        self.send("tools/call", json!({"name": format!("grok_agent_{tool}"), "arguments": arguments}))
    }

    /// Any request; gives the whole JSON-RPC response.
    pub fn request(&self, method: &str, params: Value) -> Value {
        self.send(method, params).response()
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.wire.send(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    pub fn send_raw(&self, bytes: &[u8]) {
        self.wire.write(bytes);
    }

    /// Changes the roots or `_meta` of later calls.
    pub fn change_host(&self, change: impl FnOnce(&mut Host)) {
        change(&mut self.wire.host.lock().unwrap());
    }

    /// All that the server sent and that answers no request of ours: progress, for one.
    pub fn notifications(&self) -> Vec<Value> {
        self.wire.unasked.lock().unwrap().clone()
    }

    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// SIGKILL.
    pub fn kill(self) {}

    /// Closes the server's input and gives its exit code.
    pub fn close(mut self) -> Option<i32> {
        self.wire.stdin.lock().unwrap().take();
        super::wait_until("the server exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    fn send(&self, method: &str, mut params: Value) -> Pending<'_> {
        // The id after this one is for the repeat that answers `input_required`.
        let id = self.next_id.fetch_add(2, Ordering::Relaxed);
        let host = self.wire.host.lock().unwrap().clone();
        params["_meta"] = host.meta;
        params["_meta"]["progressToken"] = id.into();
        if host.revision == Revision::Stateless {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
            params["_meta"]["io.modelcontextprotocol/clientInfo"] = json!({"name": host.name, "version": "1"});
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = host.capabilities;
        }
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let (wire, first) = (self.wire.clone(), self.wire.ask(&request));
        let (finish, response) = mpsc::channel();
        std::thread::spawn(move || finish.send(wire.supply_input(request, first.recv().ok()?)?).ok());
        Pending { mcp: self, id, response }
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl Wire {
    fn listen(&self, stdout: impl BufRead) {
        for line in stdout.lines().map_while(Result::ok) {
            let Ok(message) = serde_json::from_str::<Value>(&line) else {
                eprintln!("the server wrote a line that is not JSON: {line}");
                break;
            };
            let is_response = message.get("method").is_none();
            let id = message["id"].as_u64().filter(|_| is_response);
            if let Some(waiter) = id.and_then(|id| self.waiting.lock().unwrap().as_mut()?.remove(&id)) {
                waiter.send(message).ok();
            } else if message["method"] == "roots/list" && self.host.lock().unwrap().revision == Revision::Handshake {
                self.send(&json!({"jsonrpc": "2.0", "id": message["id"], "result": self.roots()}));
            } else {
                self.unasked.lock().unwrap().push(message);
            }
        }
        self.waiting.lock().unwrap().take();
    }

    fn ask(&self, request: &Value) -> mpsc::Receiver<Value> {
        let (sender, receiver) = mpsc::channel();
        if let Some(waiting) = self.waiting.lock().unwrap().as_mut() {
            waiting.insert(request["id"].as_u64().unwrap(), sender);
        }
        self.send(request);
        receiver
    }

    fn supply_input(&self, mut request: Value, response: Value) -> Option<Value> {
        let result = &response["result"];
        let Some(wanted) = result["inputRequests"].as_object() else { return Some(response) };
        request["id"] = (request["id"].as_u64()? + 1).into();
        request["params"]["inputResponses"] = wanted.keys().map(|key| (key.clone(), self.roots())).collect();
        if let Some(state) = result.get("requestState") {
            request["params"]["requestState"] = state.clone();
        }
        self.ask(&request).recv().ok()
    }

    fn roots(&self) -> Value {
        json!({"roots": self.host.lock().unwrap().roots.iter().map(|root| json!({"uri": uri(root)})).collect::<Value>()})
    }

    fn send(&self, message: &Value) {
        self.write(format!("{message}\n").as_bytes());
    }

    /// A server that has gone shows as a missing response.
    fn write(&self, bytes: &[u8]) {
        if let Some(stdin) = self.stdin.lock().unwrap().as_mut() {
            stdin.write_all(bytes).ok();
        }
    }
}

pub struct Pending<'a> {
    mcp: &'a Mcp,
    id: u64,
    response: mpsc::Receiver<Value>,
}

impl Pending<'_> {
    pub fn wait(self) -> ToolResult {
        let mut response = self.response();
        let Some(blocks) = response["result"]["content"].as_array() else { panic!("no tool result: {response:#}") };
        let texts: Vec<String> = blocks.iter().map(|block| block["text"].as_str().unwrap().into()).collect();
        let raw = response["result"].take();
        ToolResult {
            json: serde_json::from_str(&texts[0]).unwrap_or_else(|_| panic!("the first block is not JSON: {raw:#}")),
            text: texts[1..].concat(),
            is_error: raw["isError"] == true,
            bytes: raw.to_string().len(),
            raw,
        }
    }

    /// The whole JSON-RPC response.
    pub fn response(self) -> Value {
        let response = self.response.recv_timeout(PATIENCE);
        response.unwrap_or_else(|error| panic!("no response ({error}); the server said:\n{}", self.mcp.stderr()))
    }

    /// What a host does when its user presses Esc.
    pub fn cancel(self) {
        for id in [self.id, self.id + 1] {
            self.mcp.notify("notifications/cancelled", json!({"requestId": id}));
        }
    }
}

#[derive(Debug)]
pub struct ToolResult {
    /// The first block.
    pub json: Value,
    /// The second block, or nothing.
    pub text: String,
    pub is_error: bool,
    /// The size of the whole result as sent.
    pub bytes: usize,
    pub raw: Value,
}

impl ToolResult {
    /// The code of a refusal; fails if this is none.
    #[track_caller]
    pub fn refusal(&self) -> &str {
        assert!(self.is_error, "not a refusal: {:#}", self.json);
        self.json["error"]["code"].as_str().unwrap()
    }
}

fn uri(path: &Path) -> String {
    url::Url::from_file_path(path).unwrap().into()
}

//! A scripted stand-in for xAI's API on loopback, so that the real Grok CLI runs with no login and no spend.
//!
//! The model keeps no state per conversation. Each request carries the whole history, which says which script applies
//! and how far it has got. So one script serves any number of jobs at once, and goes on across repair rounds, resumes
//! and forks.

mod login;
mod responses;
mod script;

use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

pub use login::{ISSUER, Login};
pub use script::{Gate, Step, edit, fail, fail_once, fail_times, fail_with, hold, read, say, shell, tool, write};
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

pub struct Model {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

struct State {
    scripts: Vec<(String, Vec<Step>)>,
    requests: Vec<Request>,
    catalog: Value,
    reports_cost: bool,
    paths: Vec<String>,
    /// With a login, only its tokens are accepted.
    tokens: Option<Arc<Mutex<login::Tokens>>>,
}

impl Model {
    /// Input plus output tokens reported for each answer.
    pub const TOKENS_PER_CALL: u64 = 110;
    pub const USD_PER_CALL: f64 = 0.001;

    /// Offers `scripted` (the default; efforts low to xhigh) and `scripted-small` (low and high).
    pub fn start() -> Self {
        let server = Arc::new(Server::from_listener(listener(), None).unwrap());
        let catalog = json!([
            Self::entry("scripted", &["low", "medium", "high", "xhigh"]),
            Self::entry("scripted-small", &["low", "high"]),
        ]);
        let state = Arc::new(Mutex::new(State {
            scripts: vec![],
            requests: vec![],
            catalog,
            reports_cost: true,
            paths: vec![],
            tokens: None,
        }));
        let model = Self { server: server.clone(), state: state.clone() };
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let state = state.clone();
                thread::spawn(move || serve(request, &state));
            }
        });
        model
    }

    /// Plays `steps` in every conversation from the first prompt that contains `cue` on. A later prompt (a resume, a
    /// steering message) that brings a new cue switches scripts. The empty cue matches any conversation. Once the steps
    /// have run out the model says "Done."
    pub fn script(&self, cue: &str, steps: impl IntoIterator<Item = Step>) {
        self.state.lock().unwrap().scripts.push((cue.into(), steps.into_iter().collect()));
    }

    /// Replaces the catalog with these models and their efforts; the first is the default.
    pub fn offer(&self, models: &[(&str, &[&str])]) {
        self.state.lock().unwrap().catalog = models.iter().map(|(id, efforts)| Self::entry(id, efforts)).collect();
    }

    /// Has the default model ask for one of Grok's built-in agents, such as `codex`.
    pub fn require_agent(&self, agent_type: &str) {
        self.state.lock().unwrap().catalog[0]["agent_type"] = agent_type.into();
    }

    /// Leaves the cost out of answers, as the real service often does for a subscription.
    pub fn hide_cost(&self) {
        self.state.lock().unwrap().reports_cost = false;
    }

    /// Starts an issuer, and from now on serves only its tokens, over the Responses API and with no cost.
    pub fn require_login(&self) -> Login {
        let login = Login::start();
        let mut state = self.state.lock().unwrap();
        state.tokens = Some(login.tokens.clone());
        state.catalog.as_array_mut().unwrap().iter_mut().for_each(|model| model["api_backend"] = "responses".into());
        login
    }

    /// The path of every request so far, of any kind.
    pub fn paths(&self) -> Vec<String> {
        self.state.lock().unwrap().paths.clone()
    }

    /// Every request for a turn of a conversation so far.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn last_request(&self) -> Request {
        self.state.lock().unwrap().requests.last().cloned().expect("the model was never called")
    }

    /// The variables that keep all of Grok's traffic on this server, and log it in.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let address = self.server.server_addr();
        let api = format!("http://{address}/v1");
        vec![
            ("XAI_API_KEY", "scripted".into()),
            ("GROK_MODELS_BASE_URL", api.clone()),
            ("GROK_XAI_API_BASE_URL", api.clone()),
            ("GROK_CLI_CHAT_PROXY_BASE_URL", api),
            ("GROK_CODE_BACKEND_URL", format!("http://{address}")),
            ("GROK_WS_URL", format!("ws://{address}")),
            ("GROK_GATEWAY_URL", format!("ws://{address}")),
            ("GROK_OAUTH2_ISSUER", format!("http://{address}")),
            ("GROK_OAUTH2_CLIENT_ID", "scripted".into()),
            ("GROK_SESSION_SUMMARY_MODEL", "scripted".into()),
            ("GROK_DISABLE_AUTOUPDATER", "1".into()),
            ("GROK_TELEMETRY_ENABLED", "0".into()),
            ("GROK_TURN_SUMMARY", "0".into()),
            ("GROK_TITLE_REFRESH", "0".into()),
        ]
    }

    fn entry(id: &str, efforts: &[&str]) -> Value {
        let levels = efforts.iter().map(|&value| json!({"value": value, "label": value, "default": value == "high"}));
        json!({
            "id": id, "model": id, "context_window": 2_000_000, "api_backend": "chat_completions",
            "supports_reasoning_effort": !efforts.is_empty(),
            "reasoning_effort": efforts.iter().find(|&&value| value == "high").or(efforts.last()),
            "reasoning_efforts": levels.collect::<Vec<_>>(),
        })
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
        for step in self.state.lock().unwrap().scripts.iter().flat_map(|(_, steps)| steps) {
            if let Step::Hold(gate) = step {
                gate.release();
            }
        }
    }
}

/// One call of the model, as Grok sent it.
#[derive(Clone, Debug)]
pub struct Request {
    pub body: Value,
}

impl Request {
    /// The texts of the messages with this role: `system`, `user`, `assistant` or `tool`.
    pub fn texts(&self, role: &str) -> Vec<String> {
        self.messages().iter().filter(|message| message["role"] == role).map(text_of).collect()
    }

    /// The last user message.
    pub fn prompt(&self) -> String {
        self.texts("user").pop().unwrap_or_default()
    }

    /// Whether any message contains `text`.
    pub fn mentions(&self, text: &str) -> bool {
        self.messages().iter().any(|message| text_of(message).contains(text))
    }

    /// The names of the tools that the model was offered.
    pub fn tools(&self) -> Vec<&str> {
        self.body["tools"].as_array().into_iter().flatten().filter_map(|it| it["function"]["name"].as_str()).collect()
    }

    fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    /// What is left of the script whose cue came last; of two in one prompt, the longer cue wins.
    fn remaining_steps(&self, scripts: &[(String, Vec<Step>)]) -> Vec<Step> {
        let messages = self.messages();
        let cued = scripts.iter().filter_map(|(cue, steps)| {
            let at = messages.iter().position(|it| it["role"] == "user" && text_of(it).contains(cue))?;
            Some((at, cue.len(), steps))
        });
        let Some((at, _, steps)) = cued.max_by_key(|&(at, length, _)| (at, length)) else { return vec![] };
        let mut steps = steps.iter();
        for _ in messages[at..].iter().filter(|message| message["role"] == "assistant") {
            steps.find(|step| step.is_answer());
        }
        steps.cloned().collect()
    }
}

fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        content => content.as_str().unwrap_or_default().into(),
    }
}

fn listener() -> TcpListener {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    // Accepted sockets inherit the option; without it a long answer waits 40 ms for an acknowledgement.
    #[cfg(unix)]
    std::net::TcpStream::from(std::os::fd::OwnedFd::from(listener.try_clone().unwrap())).set_nodelay(true).unwrap();
    listener
}

fn serve(mut http: tiny_http::Request, state: &Mutex<State>) {
    // Grok's side calls, for a title say, lack this header.
    let is_turn = http.headers().iter().any(|header| header.field.equiv("x-grok-turn-idx"));
    state.lock().unwrap().paths.push(http.url().into());
    let (tokens, is_responses) = (state.lock().unwrap().tokens.clone(), http.url().ends_with("/responses"));
    let authorization = http.headers().iter().find(|header| header.field.equiv("authorization"));
    let is_accepted =
        tokens.map(|tokens| authorization.is_some_and(|it| tokens.lock().unwrap().accepts(it.value.as_str())));
    let (status, kind, text) = if is_accepted == Some(false) {
        (401, "application/json", json!({"error": {"message": "the token has expired"}}).to_string())
    } else if is_accepted.is_some() && (http.url().ends_with("/settings") || http.url().contains("/user")) {
        let account = json!({"userId": "user", "allow_access": true, "managed_mcps_enabled": true, "managed_mcp_gateway_tools_enabled": true});
        (200, "application/json", account.to_string())
    } else if http.url().ends_with("/models") {
        (200, "application/json", json!({"object": "list", "data": state.lock().unwrap().catalog}).to_string())
    } else if !http.url().ends_with("/chat/completions") && !is_responses {
        (404, "application/json", "{}".into())
    } else {
        let mut body = Vec::new();
        let body = http.as_reader().read_to_end(&mut body).ok().and_then(|_| serde_json::from_slice(&body).ok());
        let Some(body) = body else { return };
        let request = Request { body: if is_responses { responses::as_chat(body) } else { body } };
        let answer = if is_turn { play(&request, state) } else { Ok(json!({"content": "Scripted"})) };
        match answer {
            Ok(delta) if is_responses => (200, "text/event-stream", responses::stream(&request.body["model"], &delta)),
            Ok(delta) => (200, "text/event-stream", stream(&request, delta, state.lock().unwrap().reports_cost)),
            Err((status, words)) => (status, "application/json", json!({"error": {"message": words}}).to_string()),
        }
    };
    let response = Response::from_string(text)
        .with_status_code(status)
        .with_header(Header::from_bytes("Content-Type", kind).unwrap());
    // A job that was cancelled has hung up.
    http.respond(response).ok();
}

/// The next answer as a chat-completions delta, or an HTTP status and its words.
fn play(request: &Request, state: &Mutex<State>) -> Result<Value, (u16, String)> {
    let steps = {
        let mut state = state.lock().unwrap();
        state.requests.push(request.clone());
        request.remaining_steps(&state.scripts)
    };
    let failure = |status| Err((status, "scripted failure".to_owned()));
    for step in steps {
        match step {
            Step::Hold(gate) => gate.pass(),
            Step::Fail(status) => return failure(status),
            Step::FailWith(status, words) => return Err((status, words)),
            Step::FailTimes(status, times, gate) if gate.arrive() <= times => return failure(status),
            Step::FailTimes(..) => {}
            Step::Say(text) => return Ok(json!({"content": text})),
            Step::Tool { name, arguments } => {
                let id = format!("call_{}", request.messages().len());
                let function = json!({"name": name, "arguments": arguments.to_string()});
                return Ok(json!({"tool_calls": [{"index": 0, "id": id, "type": "function", "function": function}]}));
            }
        }
    }
    Ok(json!({"content": "Done."}))
}

fn stream(request: &Request, mut delta: Value, reports_cost: bool) -> String {
    let finish_reason = if delta.get("tool_calls").is_some() { "tool_calls" } else { "stop" };
    delta["role"] = "assistant".into();
    let mut usage = json!({
        "prompt_tokens": Model::TOKENS_PER_CALL - 10, "completion_tokens": 10, "total_tokens": Model::TOKENS_PER_CALL,
    });
    if reports_cost {
        usage["cost_in_usd_ticks"] = ((Model::USD_PER_CALL * 1e10).round() as u64).into();
    }
    let chunk = json!({
        "id": "scripted", "object": "chat.completion.chunk", "created": 0, "model": request.body["model"],
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}], "usage": usage,
    });
    format!("data: {chunk}\n\ndata: [DONE]\n\n")
}

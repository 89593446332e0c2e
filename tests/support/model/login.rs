//! A made-up login: an issuer that, like xAI's, revokes a refresh token when it is used.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tiny_http::{Response, Server};

use super::Gate;

/// Grok takes only this loopback address for xAI's own issuer, so tests with a login run in turn.
pub const ISSUER: &str = "http://localhost:22255";
const ADDRESS: &str = "127.0.0.1:22255";
const LIFETIME: i64 = 6 * 3600;

/// The issuer stops when this is dropped.
pub struct Login {
    server: Arc<Server>,
    pub(super) tokens: Arc<Mutex<Tokens>>,
}

#[derive(Default)]
pub(super) struct Tokens {
    /// Only the refresh token with this number is valid.
    renewals: usize,
    expiries: HashMap<String, i64>,
    reuses: usize,
    gate: Option<Gate>,
}

impl Tokens {
    pub(super) fn accepts(&self, authorization: &str) -> bool {
        self.expiries.get(authorization.trim_start_matches("Bearer ")).is_some_and(|expiry| *expiry > now())
    }
}

impl Login {
    pub(super) fn start() -> Self {
        let mut attempts =
            (0..9000).map(|_| Server::http(ADDRESS).map_err(|_| thread::sleep(Duration::from_millis(20))));
        let server = Arc::new(attempts.find_map(Result::ok).expect("the issuer's port never came free"));
        let login = Self { server: server.clone(), tokens: Arc::default() };
        let tokens = login.tokens.clone();
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let tokens = tokens.clone();
                thread::spawn(move || serve(request, &tokens));
            }
        });
        login
    }

    /// The text of an `auth.json` whose token has this many seconds left.
    pub fn file(&self, seconds_left: i64) -> String {
        let (mut tokens, expiry) = (self.tokens.lock().unwrap(), now() + seconds_left);
        let (key, refresh_token) = (format!("access-{}", tokens.renewals), format!("refresh-{}", tokens.renewals));
        tokens.expiries.insert(key.clone(), expiry);
        let time = |seconds| chrono::DateTime::from_timestamp(seconds, 0).unwrap().to_rfc3339();
        // A token that is about to expire is a short-lived one, which is not yet due.
        let created = if (1..60).contains(&seconds_left) { now() } else { expiry - LIFETIME };
        json!({format!("{ISSUER}::scripted"): {
            "key": key, "refresh_token": refresh_token, "auth_mode": "oidc",
            "user_id": "user", "email": "test@example.invalid", "create_time": time(created), "expires_at": time(expiry),
            "oidc_issuer": ISSUER, "oidc_client_id": "scripted",
        }})
        .to_string()
    }

    /// Holds each renewal's answer back, after its old token has been revoked.
    pub fn hold_renewals(&self, gate: &Gate) {
        self.tokens.lock().unwrap().gate = Some(gate.clone());
    }

    /// Refuses the first access token from now on, though its time is not over.
    pub fn revoke_first_token(&self) {
        self.tokens.lock().unwrap().expiries.remove("access-0");
    }

    pub fn renewals(&self) -> usize {
        self.tokens.lock().unwrap().renewals
    }

    /// Whether the first token has expired.
    pub fn has_outlived_first_token(&self) -> bool {
        !self.tokens.lock().unwrap().accepts("access-0")
    }

    /// Whether this `auth.json` holds the one refresh token that still works, and no revoked one was ever tried.
    pub fn is_kept_in(&self, file: &str) -> bool {
        let tokens = self.tokens.lock().unwrap();
        file.contains(&format!("\"refresh-{}\"", tokens.renewals)) && tokens.reuses == 0
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        self.tokens.lock().unwrap().gate.iter().for_each(Gate::release);
        self.server.unblock();
    }
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64
}

fn serve(mut http: tiny_http::Request, tokens: &Mutex<Tokens>) {
    let mut form = String::new();
    http.as_reader().read_to_string(&mut form).ok();
    let (status, body) = match http.url() {
        "/.well-known/openid-configuration" => {
            let at = |path| format!("{ISSUER}/{path}");
            (200, json!({"issuer": ISSUER, "authorization_endpoint": at("authorize"), "token_endpoint": at("token")}))
        }
        "/token" => renew(&form, tokens).map_or((400, json!({"error": "invalid_grant"})), |tokens| (200, tokens)),
        _ => (404, json!({})),
    };
    http.respond(Response::from_string(body.to_string()).with_status_code(status)).ok();
}

fn renew(form: &str, shared: &Mutex<Tokens>) -> Option<Value> {
    let mut tokens = shared.lock().unwrap();
    if !form.split('&').any(|field| field == format!("refresh_token=refresh-{}", tokens.renewals)) {
        tokens.reuses += 1;
        return None;
    }
    tokens.renewals += 1;
    let (access, refresh) = (format!("access-{}", tokens.renewals), format!("refresh-{}", tokens.renewals));
    tokens.expiries.insert(access.clone(), now() + LIFETIME);
    let gate = tokens.gate.clone();
    drop(tokens);
    gate.iter().for_each(Gate::pass);
    Some(json!({"access_token": access, "refresh_token": refresh, "expires_in": LIFETIME, "token_type": "Bearer"}))
}

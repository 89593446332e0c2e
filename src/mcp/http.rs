//! The server on Streamable HTTP, for a host on another machine.
//!
//! rmcp speaks the protocol, and checks `Host`, `Origin` and the body's size. The token is checked before any of that.

use std::io::Write;
use std::net::TcpListener;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;

use super::Server;
use crate::contract::{Refusal, RefusalCode, limits};
use crate::settings::{Home, Settings};

const SHORTEST_TOKEN: usize = 16;

/// Serves until the process is ended. `names` are further values of `Host` that clients may use.
pub fn serve_http(address: &str, names: Vec<String>) -> Result<()> {
    let token = require_token(Settings::load(&Home::locate()?)?)?;
    let listener = listen(address)?;
    let bound = listener.local_addr()?;

    let mut config = StreamableHttpServerConfig::default().enforce_origin_validation();
    config.max_request_body_bytes = limits::FRAME_BYTES;
    config.allowed_hosts.extend(names.into_iter().chain([address.to_owned(), bound.to_string()]));
    let server = Server::remote();
    let service = StreamableHttpService::new(move || Ok(server.clone()), Arc::<LocalSessionManager>::default(), config);
    let app = axum::Router::new().route_service("/mcp", service).layer(middleware::from_fn_with_state(token, admit));

    let _ = writeln!(std::io::stderr(), "Serving MCP at http://{bound}/mcp");
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, app).await })?)
}

/// Needed on loopback too, which every user and program on the machine can reach.
fn require_token(settings: Settings) -> Result<Arc<str>, Refusal> {
    let is_usable = |token: &&str| token.len() >= SHORTEST_TOKEN && token.bytes().all(|byte| byte.is_ascii_graphic());
    settings.http_token.as_deref().map(str::trim).filter(is_usable).map(Arc::from).ok_or_else(|| {
        Refusal::new(
            RefusalCode::SettingsInvalid,
            format!("serving HTTP needs a token of {SHORTEST_TOKEN} or more ASCII characters, without spaces"),
            "Set GROK_DELEGATE_HTTP_TOKEN, or `http_token` in the settings; `openssl rand -hex 32` makes one.",
        )
    })
}

fn listen(address: &str) -> Result<TcpListener, Refusal> {
    TcpListener::bind(address).map_err(|error| {
        let message = format!("cannot listen on {address}: {error}");
        Refusal::new(RefusalCode::SettingsInvalid, message, "Give a free HOST:PORT, such as 127.0.0.1:8765.")
    })
}

async fn admit(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let offered = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let is_valid = offered.is_some_and(|(scheme, offered)| {
        scheme.eq_ignore_ascii_case("bearer") && bool::from(offered.trim().as_bytes().ct_eq(token.as_bytes()))
    });
    if is_valid {
        return next.run(request).await;
    }
    let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
    (StatusCode::UNAUTHORIZED, challenge, "Send the server's token as `Authorization: Bearer TOKEN`.\n").into_response()
}

//! The server on Streamable HTTP, for a host on another machine.
//!
//! rmcp speaks the protocol, and checks `Host`, `Origin` and the body's size. The token is checked before any of that.

use std::collections::VecDeque;
use std::io::Write;
use std::net::TcpListener;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use super::Server;
use crate::contract::{Refusal, RefusalCode, limits};
use crate::settings::{Home, Settings};

const SHORTEST_TOKEN: usize = 16;
const STRANGER_TIME: Duration = Duration::from_secs(10);
const MOST_STRANGERS: usize = 64;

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
    runtime.block_on(accept(listener, app))
}

/// Marks a connection on which a request has shown the token.
#[derive(Clone, Default)]
struct Admitted(Arc<AtomicBool>);

/// A connection is a stranger's until it shows the token. Strangers get little time, and the oldest makes way for a
/// newcomer, so no number of them can use up the server's descriptors.
async fn accept(listener: TcpListener, app: axum::Router) -> Result<()> {
    let listener = tokio::net::TcpListener::from_std(listener)?;
    let mut strangers = VecDeque::<(Admitted, JoinHandle<()>)>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // The process is out of descriptors, or the peer has gone already.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        strangers.retain(|(admitted, task)| !admitted.0.load(Ordering::Relaxed) && !task.is_finished());
        if strangers.len() >= MOST_STRANGERS
            && let Some((_, oldest)) = strangers.pop_front()
        {
            oldest.abort();
        }
        let admitted = Admitted::default();
        let app = app.clone().layer(Extension(admitted.clone()));
        strangers.push_back((admitted.clone(), tokio::spawn(converse(stream, app, admitted))));
        // Lets the new connection be read, and the old one be closed, before the next is taken.
        tokio::task::yield_now().await;
    }
}

async fn converse(stream: TcpStream, app: axum::Router, admitted: Admitted) {
    let mut connection =
        pin!(http1::Builder::new().serve_connection(TokioIo::new(stream), TowerToHyperService::new(app)));
    if tokio::time::timeout(STRANGER_TIME, &mut connection).await.is_err() && admitted.0.load(Ordering::Relaxed) {
        let _ = connection.await;
    }
}

/// A token is needed even on loopback, which every user and program on the machine can reach.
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

async fn admit(
    State(token): State<Arc<str>>,
    Extension(admitted): Extension<Admitted>,
    request: Request,
    next: Next,
) -> Response {
    let offered = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let is_valid = offered.is_some_and(|(scheme, offered)| {
        scheme.eq_ignore_ascii_case("bearer") && bool::from(offered.trim().as_bytes().ct_eq(token.as_bytes()))
    });
    if is_valid {
        admitted.0.store(true, Ordering::Relaxed);
        return next.run(request).await;
    }
    let challenge = [(header::WWW_AUTHENTICATE, "Bearer"), (header::CONNECTION, "close")];
    (StatusCode::UNAUTHORIZED, challenge, "Send the server's token as `Authorization: Bearer TOKEN`.\n").into_response()
}

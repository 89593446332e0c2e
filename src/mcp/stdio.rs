//! The server on stdin and stdout.
//!
//! rmcp's own transport drops a line that is not JSON without a word, and stops at a stray response. This one answers
//! the first and ignores the second.

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::Server;
use crate::contract::limits;

/// Serves until the host closes stdin. Nothing is done at shutdown: hosts kill a server within moments, and jobs
/// have their own supervisors.
pub fn serve_stdio() -> Result<()> {
    let (sender, incoming) = mpsc::channel(16);
    let has_asked = Arc::new(AtomicBool::new(false));
    let transport = Stdio { incoming, has_asked: has_asked.clone() };
    std::thread::spawn(move || read_messages(&mut io::stdin().lock(), &sender, &has_asked));

    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let served = runtime.block_on(async {
        match Server::local().serve(transport).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            running => Ok(running?.waiting().await.map(drop)?),
        }
    });
    runtime.shutdown_background();
    served
}

struct Stdio {
    incoming: mpsc::Receiver<ClientJsonRpcMessage>,
    has_asked: Arc<AtomicBool>,
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.has_asked.fetch_or(matches!(message, JsonRpcMessage::Request(_)), Ordering::SeqCst);
        std::future::ready(write_line(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn read_messages(
    input: &mut impl BufRead,
    sender: &mpsc::Sender<ClientJsonRpcMessage>,
    has_asked: &AtomicBool,
) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        if input.take(limits::FRAME_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if line.len() > limits::FRAME_BYTES && !line.ends_with(b"\n") {
            refuse(&line, ErrorCode::INVALID_REQUEST, format!("a message may have {} bytes", limits::FRAME_BYTES))?;
            input.skip_until(b'\n')?;
            continue;
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        match serde_json::from_slice(line) {
            Ok(JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)) if !has_asked.load(Ordering::SeqCst) => {}
            Ok(message) => sender.blocking_send(message).map_err(|_| io::ErrorKind::BrokenPipe)?,
            Err(_) if line.is_empty() => {}
            Err(error) if error.is_data() => refuse(line, ErrorCode::INVALID_REQUEST, "not a JSON-RPC message".into())?,
            Err(error) => refuse(line, ErrorCode::PARSE_ERROR, format!("not a line of JSON: {error}"))?,
        }
    }
}

/// Answers under the line's id where that can be read, or its sender would wait for ever.
fn refuse(line: &[u8], code: ErrorCode, message: String) -> io::Result<()> {
    write_line(&json!({"jsonrpc": "2.0", "id": request_id(line), "error": {"code": code, "message": message}}))
}

/// The id of a message that may be cut short or nested too deeply to parse.
fn request_id(line: &[u8]) -> Value {
    struct Finder<'a>(&'a mut Value);

    impl<'de> serde::de::Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: serde::de::MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
            while let Some(key) = fields.next_key::<String>()? {
                match key.as_str() {
                    "id" => *self.0 = json!(fields.next_value::<rmcp::model::RequestId>()?),
                    _ => drop(fields.next_value::<serde::de::IgnoredAny>()?),
                }
            }
            Ok(())
        }
    }

    let mut id = Value::Null;
    let _ = serde::Deserializer::deserialize_map(&mut serde_json::Deserializer::from_slice(line), Finder(&mut id));
    id
}

fn write_line(message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    io::stdout().write_all(&line)
}

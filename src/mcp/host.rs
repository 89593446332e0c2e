//! What differs from host to host: how it names its project, and how long it lets a call wait.
#![expect(deprecated, reason = "revision 2026-07-28 deprecates roots, but they are how hosts name a project")]

use std::path::PathBuf;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, InputRequest, InputRequiredResult, ListRootsResult};
use rmcp::service::RequestContext;

use crate::bridge::DeclaredRoots;
use crate::contract::limits;

/// Codex has no roots. A server that declares this capability gets the thread's folder in each call's `_meta`.
pub(super) const CODEX_SANDBOX_META: &str = "codex/sandbox-state-meta";
const ROOTS_KEY: &str = "roots";
const ROOTS_PATIENCE: Duration = Duration::from_secs(5);

/// Asked afresh for each call, as Claude Code changes its roots without notice. `None` means: answer with
/// [`request_for_roots`], and the host will call again.
pub(super) async fn declared_roots(
    request: &CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> Option<DeclaredRoots> {
    if let Some(uri) = context.meta.get(CODEX_SANDBOX_META).and_then(|state| state["sandboxCwd"].as_str()) {
        return Some(DeclaredRoots::Folders(vec![folder(uri)]));
    }
    if context.client_capabilities().is_none_or(|capabilities| capabilities.roots.is_none()) {
        return Some(DeclaredRoots::Unsupported);
    }
    // From revision 2026-07-28 on, Claude Code never answers a request from the server.
    let answer: Option<ListRootsResult> = if context.protocol_version().is_none_or(|version| version.has_initialize()) {
        tokio::time::timeout(ROOTS_PATIENCE, context.peer.list_roots()).await.ok().and_then(Result::ok)
    } else {
        let responses = request.input_responses.as_ref()?;
        responses.get(ROOTS_KEY).and_then(|answer| serde_json::from_value(answer.clone()).ok())
    };
    Some(answer.map_or(DeclaredRoots::Unanswered, |answer| {
        DeclaredRoots::Folders(answer.roots.iter().take(limits::LIST_ENTRIES).map(|root| folder(&root.uri)).collect())
    }))
}

pub(super) fn request_for_roots() -> InputRequiredResult {
    InputRequiredResult::from_input_requests(
        [(ROOTS_KEY.to_owned(), InputRequest::ListRoots(Default::default()))].into(),
    )
}

/// Empty, and so never granted, for a URI that names no local path.
fn folder(uri: &str) -> PathBuf {
    let url = url::Url::parse(uri).ok().filter(|url| url.scheme() == "file");
    url.and_then(|url| url.to_file_path().ok()).unwrap_or_default()
}

/// One call should be enough, so wait as long as the host will: Codex gives up at 300 s, and most others at 60 s.
pub(super) fn default_wait(context: &RequestContext<RoleServer>) -> u64 {
    match context.client_info().as_ref().map(|client| client.name.as_str()) {
        Some("claude-code") => limits::SECONDS,
        Some("codex-mcp-client") => 280,
        _ => 50,
    }
}

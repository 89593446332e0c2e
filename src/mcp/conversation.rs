//! Which conversation a call belongs to.
//!
//! Codex names its thread in every call. Claude Code names its session only to hooks, and keeps its server across
//! `/clear`. So a job goes to the session last heard of, and the hook that follows the tool call corrects that.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rmcp::model::RequestMetaObject;

use crate::contract::JobId;

#[derive(Default)]
pub(super) struct Conversations(Mutex<KnownConversation>);

struct KnownConversation {
    session: Option<String>,
    /// A name for this server, used as the owner of jobs when the host names no conversation.
    server: String,
    /// Jobs and guided sessions started since the last hook.
    unconfirmed: Vec<String>,
}

impl Default for KnownConversation {
    fn default() -> Self {
        let session = std::env::var("CLAUDE_CODE_SESSION_ID").ok().filter(|id| !id.is_empty());
        Self { session, server: format!("server-{}", JobId::random()), unconfirmed: Vec::new() }
    }
}

impl Conversations {
    pub fn owner(&self, meta: &RequestMetaObject) -> String {
        let state = self.state();
        thread(meta).or(state.session.as_deref()).unwrap_or(&state.server).to_owned()
    }

    pub fn started(&self, meta: &RequestMetaObject, id: &str) {
        if thread(meta).is_none() {
            self.state().unconfirmed.push(id.to_owned());
        }
    }

    /// Notes the session that a hook has named, and returns the jobs and guided sessions that belong to it.
    pub fn hear(&self, session: String, is_new_prompt: bool) -> Vec<String> {
        let mut state = self.state();
        let unconfirmed = std::mem::take(&mut state.unconfirmed);
        let earlier = state.session.replace(session);
        // A new prompt may open a new conversation, so what was started before it stays with the earlier one.
        if is_new_prompt && earlier.is_some() { Vec::new() } else { unconfirmed }
    }

    fn state(&self) -> MutexGuard<'_, KnownConversation> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn thread(meta: &RequestMetaObject) -> Option<&str> {
    meta.get("threadId")?.as_str()
}

//! The Agent Client Protocol over Grok's pipes, run on a thread of its own.
//!
//! Replies and notifications go into one queue in the order of their arrival. Messages are untyped, as nearly all
//! that matters travels in Grok's extensions.

use std::io::{self, Write};
use std::process::ChildStdin;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, Client, Error, Lines, UntypedMessage, on_receive_notification, on_receive_request};
use anyhow::{Context, Result};
use futures::{Sink, Stream};
use serde_json::{Value, json};
use tracing::subscriber::NoSubscriber;

use super::child::{Frames, GrokProcess, Launch};
use super::failure::{self, Halt};
use super::login_guard;
use super::update::{GrokUpdate, excerpt, text};
use super::watch::{Input, Reply, Seen, TurnWatch};
use crate::settings::ApprovalMode;

pub(super) struct Connection {
    agent: ConnectionTo<Agent>,
    inputs: SyncSender<Input>,
    process: GrokProcess,
    requests: u64,
    initialize: u64,
    is_closed: bool,
}

impl Connection {
    /// Starts Grok and sends `initialize`, without waiting for the answer.
    pub fn start(launch: &Launch, approval: ApprovalMode, inputs: SyncSender<Input>) -> Result<Self> {
        // A shared leader process would let one job cancel another's turn.
        let words = ["agent", "--no-leader"].into_iter();
        let words = words.chain((approval == ApprovalMode::All).then_some("--always-approve")).chain(["stdio"]);
        let (process, stdin, frames) = launch.spawn(|_| Ok(words.map(Into::into).collect()))?;
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        let (connected, agent) = mpsc::channel();
        let queue = inputs.clone();
        thread::spawn(move || {
            // The library warns of each frame that it cannot place, so a flood of them would fill the disk.
            let is_debugging = tracing::enabled!(tracing::Level::DEBUG);
            let _quiet = (!is_debugging).then(|| tracing::subscriber::set_default(NoSubscriber::default()));
            let ended = runtime.block_on(serve(stdin, frames, queue.clone(), connected));
            let broke = |error: Error| format!("the connection to Grok broke: {}", excerpt(&error.to_string()));
            let _ = queue.send(Input::Closed(ended.unwrap_or_else(broke)));
        });
        let agent = agent.recv().context("the connection to Grok did not open")?;
        let mut connection = Self { agent, inputs, process, requests: 0, initialize: 0, is_closed: false };
        connection.initialize = connection.send("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}));
        Ok(connection)
    }

    pub fn wait_until_initialized(&mut self, watch: &mut TurnWatch) -> Result<Value, Halt> {
        self.wait_for(self.initialize, watch)?.map_err(|error| failure::from_rpc(&error))
    }

    /// Sends a request, and gives the number that its reply will carry. A lost connection shows at the next wait.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.requests += 1;
        let (id, inputs) = (self.requests, self.inputs.clone());
        let request = self.agent.prepare_request(UntypedMessage { method: method.to_owned(), params });
        let _ = request.on_receiving_result(move |reply| async move {
            let is_local = reply.as_ref().is_err_and(|error| {
                agent_client_protocol::is_incoming_transport_closed(error)
                    || agent_client_protocol::is_connection_terminated(error)
            });
            if !is_local {
                let _ = inputs.send(Input::Reply(id, reply));
            }
            Ok(())
        });
        id
    }

    pub fn notify(&self, method: &str, params: Value) {
        let _ = self.agent.send_notification(UntypedMessage { method: method.to_owned(), params });
    }

    /// Sends a request and waits for its reply, which may be an error of Grok's.
    pub fn ask(&mut self, method: &str, params: Value, watch: &mut TurnWatch) -> Result<Reply, Halt> {
        let id = self.send(method, params);
        self.wait_for(id, watch)
    }

    pub fn require(&mut self, method: &str, params: Value, watch: &mut TurnWatch) -> Result<Value, Halt> {
        self.ask(method, params, watch)?.map_err(|error| failure::from_rpc(&error))
    }

    pub fn next(&mut self, watch: &mut TurnWatch) -> Result<Seen, Halt> {
        if self.is_closed {
            return Err(Halt::Cancelled);
        }
        match watch.next()? {
            Seen::Closed(cause) => {
                self.is_closed = true;
                Err(failure::worker_error(self.process.explain(&cause)))
            }
            seen => Ok(seen),
        }
    }

    fn wait_for(&mut self, request: u64, watch: &mut TurnWatch) -> Result<Reply, Halt> {
        loop {
            if let Seen::Reply(id, reply) = self.next(watch)?
                && id == request
            {
                return Ok(reply);
            }
        }
    }
}

/// Queues Grok's messages until its output ends, and then returns why it ended.
async fn serve(
    stdin: ChildStdin,
    frames: Frames,
    inputs: SyncSender<Input>,
    connected: mpsc::Sender<ConnectionTo<Agent>>,
) -> Result<String, Error> {
    let (of_notifications, of_requests) = (inputs.clone(), inputs);
    let (ended, cause) = mpsc::channel();
    Client
        .v1()
        .on_receive_notification(
            async move |message: UntypedMessage, _| {
                if let Some(update) = GrokUpdate::from_notification(&message.method, &message.params) {
                    let _ = of_notifications.send(Input::Update(Some(text(&message.params["sessionId"])), update));
                }
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: UntypedMessage, responder, _| answer(&request, responder, &of_requests),
            on_receive_request!(),
        )
        .connect_with(Lines::new(outgoing(stdin), incoming(frames, ended)), async move |agent: ConnectionTo<Agent>| {
            let _ = connected.send(agent.clone());
            agent.incoming_closed().await;
            Ok(cause.try_recv().unwrap_or_default())
        })
        .await
}

/// Answers every request, since one that is left open hangs Grok's turn.
///
/// Grok asks for permission only where the user's approval mode or rules want a person's word, so the answer is no.
fn answer(request: &UntypedMessage, responder: Responder, inputs: &SyncSender<Input>) -> Result<(), Error> {
    if request.method == login_guard::METHOD {
        return responder.respond(login_guard::answer(&request.params));
    }
    if request.method != "session/request_permission" {
        return responder.respond_with_error(Error::method_not_found());
    }
    let title = excerpt(&text(&request.params["toolCall"]["title"]));
    let _ = inputs.send(Input::Update(None, GrokUpdate::PermissionRefused(title)));
    let mut options = request.params["options"].as_array().into_iter().flatten();
    let outcome = match options.find(|option| option["kind"] == "reject_once") {
        Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
        None => json!({"outcome": "cancelled"}),
    };
    responder.respond(json!({"outcome": outcome}))
}

/// The write blocks, so that answers to a peer that does not read them cannot pile up.
fn outgoing(stdin: ChildStdin) -> impl Sink<String, Error = io::Error> + Send + 'static {
    futures::sink::unfold(stdin, async |mut stdin, line: String| {
        // If Grok is gone, the end of its output says so, after the frames that came before.
        let _ = stdin.write_all((line + "\n").as_bytes());
        Ok(stdin)
    })
}

fn incoming(
    mut frames: Frames,
    ended: mpsc::Sender<String>,
) -> impl Stream<Item = io::Result<String>> + Send + 'static {
    let (sender, receiver) = tokio::sync::mpsc::channel(1);
    thread::spawn(move || {
        while let Ok(frame) = frames.read().map_err(|cause| ended.send(cause))
            && sender.blocking_send(frame).is_ok()
        {}
    });
    futures::stream::unfold(receiver, async |mut receiver| {
        // The library queues frames without bound. This lets it handle one before it is given the next.
        tokio::task::yield_now().await;
        Some((Ok(receiver.recv().await?), receiver))
    })
}

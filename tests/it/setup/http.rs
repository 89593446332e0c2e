//! Both transports as the official TypeScript SDK sees them, and what the HTTP server turns away.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::{BINARY, buggy_repository};
use crate::support::{PATIENCE, Project, Run, Running, World, tools};

const TOKEN: &str = "0123456789abcdef0123456789abcdef";

/// Declares a root, runs one job, and prints the result's JSON or the HTTP status that stopped it.
const CLIENT: &str = r#"
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { pathToFileURL } from 'node:url';

const [root, server, token] = process.argv.slice(1);
const headers = token ? { Authorization: `Bearer ${token}` } : {};
const transport = server.startsWith('http')
  ? new StreamableHTTPClientTransport(new URL(server), { requestInit: { headers } })
  : new StdioClientTransport({ command: server, env: process.env });
const client = new Client({ name: 'sdk', version: '1' }, { capabilities: { roots: {} } });
client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
try {
  await client.connect(transport);
  await client.listTools();
  const call = { name: 'grok_agent_execute', arguments: { task: { objective: 'Fix add' }, wait_seconds: 170 } };
  console.log((await client.callTool(call, undefined, { timeout: 175000 })).content[0].text);
} catch (error) {
  console.log(JSON.stringify({ http_status: error.code, message: error.message }));
}
await client.close();
"#;

fn opted_in(world: &World) -> Project {
    let project = buggy_repository(world);
    project.configure(json!({"preset": "standard"}));
    project
}

fn sdk_job(world: &World, project: &Project, connection: &[&str]) -> Value {
    let node = world.command("node").dir(tools("node")).args(["--input-type=module", "--eval", CLIENT]);
    node.arg(project.path()).args(connection).output().success().json()
}

/// The server and its `host:port`.
fn serve(world: &World) -> (Running, String) {
    listening(world.bridge(&["serve", "--http", "127.0.0.1:0", "--allow-host", "builder.example"]))
}

fn listening(server: Run) -> (Running, String) {
    let server = server.env("GROK_DELEGATE_HTTP_TOKEN", TOKEN).spawn();
    let printed = server.wait_for("/mcp");
    let address = printed.split_once("http://").unwrap().1.split_once("/mcp").unwrap().0.to_owned();
    (server, address)
}

fn status_of_post(address: &str, headers: &[&str], body: &str) -> u16 {
    let mut stream = TcpStream::connect(address).unwrap();
    let common = "Content-Type: application/json\r\nAccept: application/json, text/event-stream";
    let head = format!("POST /mcp HTTP/1.1\r\n{}\r\n{common}\r\nContent-Length: {}", headers.join("\r\n"), body.len());
    // The server may answer and close before it has taken the whole body.
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).ok();
    let status_line = BufReader::new(stream).lines().next().unwrap().unwrap();
    status_line.split(' ').nth(1).unwrap().parse().unwrap()
}

#[test]
fn the_sdk_completes_a_job_over_stdio() {
    let world = World::new();
    let receipt = sdk_job(&world, &opted_in(&world), &[BINARY]);
    assert_eq!(receipt["status"], "ok", "{receipt:#}");
}

#[test]
fn the_sdk_completes_a_job_over_http_only_with_the_token() {
    let world = World::new();
    let project = opted_in(&world);
    world.set_env("GROK_DELEGATE_ALLOWED_ROOTS", project.path());
    let (_server, address) = serve(&world);
    let url = format!("http://{address}/mcp");

    assert_eq!(sdk_job(&world, &project, &[&url])["http_status"], 401);
    assert!(world.model().requests().is_empty());
    let receipt = sdk_job(&world, &project, &[&url, TOKEN]);
    assert_eq!(receipt["status"], "ok", "{receipt:#}");
}

#[test]
fn over_http_no_host_can_declare_a_root() {
    let world = World::new();
    let project = opted_in(&world);
    world.set_env("GROK_DELEGATE_TRUST_HOST_ROOTS", "true");
    world.set_env("CLAUDE_PROJECT_DIR", project.path());
    let (_server, address) = serve(&world);

    let refusal = sdk_job(&world, &project, &[&format!("http://{address}/mcp"), TOKEN]);

    assert_eq!(refusal["error"]["code"], "NO_ROOTS", "{refusal:#}");
    assert!(refusal["error"]["hint"].as_str().unwrap().contains("allowed_roots"), "{refusal:#}");
}

#[test]
fn requests_are_checked_for_token_host_origin_and_size() {
    let world = World::new();
    let (_server, address) = serve(&world);
    let (host, bearer) = (format!("Host: {address}"), format!("Authorization: Bearer {TOKEN}"));
    let offer =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": offer}).to_string();

    let cases: [(&[&str], u16); 7] = [
        (&[&host, &bearer], 200),
        (&["Host: builder.example", &bearer.to_lowercase()], 200),
        (&[&host], 401),
        (&[&host, &bearer[..bearer.len() - 1]], 401),
        (&[&host, &bearer.replace("Bearer", "Basic")], 401),
        (&["Host: elsewhere.example", &bearer], 403),
        (&[&host, &bearer, "Origin: http://localhost:3000"], 403),
    ];
    for (headers, status) in cases {
        assert_eq!(status_of_post(&address, headers, &hello), status, "{headers:?}");
    }
    assert_eq!(status_of_post(&address, &[&host, &bearer], &" ".repeat((4 << 20) + 1)), 413);
}

#[test]
fn idle_connections_without_the_token_are_closed_and_lock_nobody_out() {
    let world = World::new();
    let server = world.command("bash").args(["-c", r#"ulimit -n 128; exec "$0" serve --http 127.0.0.1:0"#, BINARY]);
    let (_server, address) = listening(server);
    let (host, bearer) = (format!("Host: {address}"), format!("Authorization: Bearer {TOKEN}"));
    let mut admitted = TcpStream::connect(&address).unwrap();
    let mut ask_on_admitted = || {
        admitted.write_all(format!("HEAD /other HTTP/1.1\r\n{host}\r\n{bearer}\r\n\r\n").as_bytes()).unwrap();
        let lines = BufReader::new(&admitted).lines().map(Result::unwrap);
        assert!(lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>()[0].contains("404"));
    };
    ask_on_admitted();

    let idle: Vec<_> = (0..200).map(|_| TcpStream::connect(&address).unwrap()).collect();
    assert_eq!(status_of_post(&address, &["Host: elsewhere.example", &bearer], "{}"), 403);
    let newest = &idle[199];
    newest.set_nonblocking(true).unwrap();
    assert!(newest.peek(&mut [0]).is_err(), "the answer came only once the idle connections had timed out");
    newest.set_nonblocking(false).unwrap();

    for mut connection in idle {
        connection.set_read_timeout(Some(PATIENCE)).unwrap();
        assert_eq!(connection.read(&mut [0]).unwrap(), 0);
    }
    ask_on_admitted();
}

#[test]
fn there_is_no_server_without_a_real_token() {
    let world = World::new();
    for token in ["", "short"] {
        let server = world.bridge(&["serve", "--http", "127.0.0.1:0"]).env("GROK_DELEGATE_HTTP_TOKEN", token);
        let output = server.output().exits(2);
        assert!(output.stderr.contains("GROK_DELEGATE_HTTP_TOKEN"), "{output}");
    }
}

//! The command line. Each command has a file with its arguments and one `run` function.
//!
//! Results go to stdout and progress to stderr, both only through [`output`].

mod apply;
mod ask;
mod cancel;
mod clean;
mod completions;
mod doctor;
mod exit;
mod fanout;
mod fanout_file;
mod follow;
mod init;
mod install;
mod jobs;
mod keep;
mod models;
mod output;
mod render;
mod review;
mod run;
mod setup;
mod show;
mod steer;
mod task;
mod update;
mod watch;

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use exit::ExitStatus;
use output::Output;
use tracing::level_filters::LevelFilter;

use crate::contract::{JobId, Refusal};
use crate::settings::{Home, Settings};

/// Hand a coding job to your own Grok CLI in a git worktree, and get back a receipt you can believe.
#[derive(Parser)]
#[command(name = "grok-delegate", version, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print results and errors as JSON
    #[arg(long, global = true, display_order = 900)]
    json: bool,
    /// The same as `doctor`
    #[arg(long)]
    self_test: bool,
}

#[derive(Subcommand)]
enum Command {
    Init(init::InitArgs),
    Run(run::RunArgs),
    Ask(ask::AskArgs),
    Review(review::ReviewArgs),
    Fanout(fanout::FanoutArgs),
    Jobs(jobs::JobsArgs),
    Show(show::ShowArgs),
    Watch(watch::WatchArgs),
    Steer(steer::SteerArgs),
    Cancel(cancel::CancelArgs),
    Apply(apply::ApplyArgs),
    Keep(keep::KeepArgs),
    Clean(clean::CleanArgs),
    Models(models::ModelsArgs),
    Doctor(doctor::DoctorArgs),
    Setup(setup::SetupArgs),
    Update(update::UpdateArgs),
    Completions(completions::CompletionsArgs),
    Serve(ServeArgs),
    /// Run one job; the bridge starts this itself
    #[command(hide = true)]
    Supervise,
    /// Wind up a job whose supervisor has died; the bridge starts this itself
    #[command(hide = true)]
    Recover {
        job: JobId,
        sessions: Vec<u32>,
    },
    /// Run one of the worker's commands under a stored confinement; the worker's shell starts this
    #[command(hide = true)]
    Confine {
        rules: std::path::PathBuf,
        command: Vec<std::ffi::OsString>,
    },
    /// Run one of the worker's commands when it is its turn at the tests; the worker's shell starts this
    #[command(hide = true)]
    TakeTurn {
        lock: std::path::PathBuf,
        tests: String,
        command: Vec<std::ffi::OsString>,
    },
    /// Redact the result of one of the worker's tool calls; Grok starts this as a hook
    #[command(hide = true)]
    RedactOutput {
        origins: String,
    },
    #[command(hide = true)]
    Install(install::InstallArgs),
}

/// Serve MCP on stdin and stdout, as with no command when stdin is not a terminal
#[derive(clap::Args, Default)]
pub struct ServeArgs {
    /// Serve Streamable HTTP at /mcp instead; it needs GROK_DELEGATE_HTTP_TOKEN
    #[arg(long, value_name = "HOST:PORT")]
    pub http: Option<String>,
    /// Accept this name in the Host header too, as behind a proxy
    #[arg(long, value_name = "NAME", requires = "http")]
    pub allow_host: Vec<String>,
}

/// Runs the command in the process's arguments. The server is passed in, as neither face imports the other.
pub fn main(serve: impl FnOnce(ServeArgs) -> Result<()>) -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return report_usage(&error).into(),
    };
    // Settings that cannot be read are reported by whichever command needs them.
    let settings = Home::locate().and_then(|home| Settings::load(&home)).unwrap_or_default();
    start_logging(&settings);
    crate::secrets::learn_variables(&settings.pass_env);
    let output = Output { json: cli.json };
    let command = cli.command.or(cli.self_test.then(|| Command::Doctor(doctor::DoctorArgs::default())));
    dispatch(command, output, serve).unwrap_or_else(|error| output.refuse(&error.into())).into()
}

fn dispatch(
    command: Option<Command>,
    output: Output,
    serve: impl FnOnce(ServeArgs) -> Result<()>,
) -> Result<ExitStatus> {
    match command {
        Some(Command::Init(args)) => init::run(args, output),
        Some(Command::Run(args)) => run::run(args, output),
        Some(Command::Ask(args)) => ask::run(args, output),
        Some(Command::Review(args)) => review::run(args, output),
        Some(Command::Fanout(args)) => fanout::run(args),
        Some(Command::Jobs(args)) => jobs::run(args, output),
        Some(Command::Show(args)) => show::run(args, output),
        Some(Command::Watch(args)) => watch::run(args, output),
        Some(Command::Steer(args)) => steer::run(args, output),
        Some(Command::Cancel(args)) => cancel::run(args, output),
        Some(Command::Apply(args)) => apply::run(args, output),
        Some(Command::Keep(args)) => keep::run(args, output),
        Some(Command::Clean(args)) => clean::run(args, output),
        Some(Command::Models(args)) => models::run(args, output),
        Some(Command::Doctor(args)) => doctor::run(args, output),
        Some(Command::Setup(args)) => setup::run(args, output),
        Some(Command::Update(args)) => update::run(args, output),
        Some(Command::Install(args)) => install::run(args, output),
        Some(Command::Completions(args)) => completions::run(args, Cli::command(), output),
        Some(Command::Serve(args)) => serve(args).map(|()| ExitStatus::Ok),
        Some(Command::Confine { rules, command }) => {
            crate::grok::run_command(&rules, &command).map(|()| ExitStatus::Ok)
        }
        Some(Command::TakeTurn { lock, tests, command }) => {
            std::process::exit(crate::job::run_in_turn(&lock, &tests, &command)?)
        }
        Some(Command::RedactOutput { origins }) => crate::grok::redact_output(&origins).map(|()| ExitStatus::Ok),
        Some(Command::Supervise) => crate::job::supervise().map(|()| ExitStatus::Ok),
        Some(Command::Recover { job, sessions }) => {
            crate::job::recover(&job, &sessions);
            Ok(ExitStatus::Ok)
        }
        None if std::io::stdin().is_terminal() => Ok(Cli::command().print_help().map(|()| ExitStatus::Ok)?),
        None => serve(ServeArgs::default()).map(|()| ExitStatus::Ok),
    }
}

/// Help, the version, or arguments that make no sense.
fn report_usage(error: &clap::Error) -> ExitStatus {
    if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") {
        let text = error.to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        return Output { json: true }.refuse(&Refusal::task_invalid(message, "See `grok-delegate --help`."));
    }
    let _ = error.print();
    if error.use_stderr() { ExitStatus::Refused } else { ExitStatus::Ok }
}

fn start_logging(settings: &Settings) {
    let level = settings.log.into_str().parse().unwrap_or(LevelFilter::WARN);
    let _ = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_max_level(level)
        .log_internal_errors(false)
        .try_init();
}

#[cfg(test)]
mod reference;

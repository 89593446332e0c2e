//! Which of Grok's tools a job is offered.
//!
//! Grok lifts the whole allow list for one name that it does not know, and some tools go by another name in these
//! lists than the model sees. So only the ids below are ever sent, and all that is not allowed is denied as well.

use super::Options;
use crate::contract::{JobKind, Refusal};

const SHELL: &str = "run_terminal_cmd";
const SUBAGENTS: &str = "Agent";

struct Tool {
    id: &'static str,
    /// What the model and Claude Code call it. The first is the one to show.
    aliases: &'static [&'static str],
    offered: Offered,
}

#[derive(Clone, Copy, PartialEq)]
enum Offered {
    Always,
    /// To write jobs, and to no other.
    ForWriting,
    /// To read jobs, and to a write job that names it.
    ForReading,
    /// To a write job that names it.
    OnRequest,
}

const TOOLS: &[Tool] = &[
    Tool { id: "read_file", aliases: &["read_file", "Read"], offered: Offered::Always },
    Tool { id: "list_dir", aliases: &["list_dir", "Glob"], offered: Offered::Always },
    Tool { id: "grep", aliases: &["grep"], offered: Offered::Always },
    Tool { id: SHELL, aliases: &["run_terminal_command", "Bash"], offered: Offered::Always },
    Tool { id: "search_replace", aliases: &["search_replace", "Edit"], offered: Offered::ForWriting },
    Tool { id: "write", aliases: &["write"], offered: Offered::ForWriting },
    Tool { id: "todo_write", aliases: &["todo_write", "TodoWrite"], offered: Offered::ForWriting },
    Tool { id: "web_search", aliases: &["web_search", "WebSearch"], offered: Offered::ForReading },
    Tool { id: "web_fetch", aliases: &["web_fetch", "WebFetch"], offered: Offered::ForReading },
    // These two reach the MCP servers in Grok's own configuration.
    Tool { id: "search_tool", aliases: &["search_tool"], offered: Offered::Always },
    Tool { id: "use_tool", aliases: &["use_tool"], offered: Offered::Always },
    Tool { id: SUBAGENTS, aliases: &["spawn_subagent", "Task"], offered: Offered::Always },
    Tool { id: "image_gen", aliases: &["image_gen"], offered: Offered::OnRequest },
    Tool { id: "image_edit", aliases: &["image_edit"], offered: Offered::OnRequest },
    Tool { id: "image_to_video", aliases: &["image_to_video"], offered: Offered::OnRequest },
    Tool { id: "reference_to_video", aliases: &["reference_to_video"], offered: Offered::OnRequest },
];

/// Under `file_toolset = "hashline"`, Grok has the second of each pair in place of the first. It knows both names always.
const HASHLINE_TWINS: [(&str, &str); 3] =
    [("read_file", "hashline_read"), ("search_replace", "hashline_edit"), ("grep", "hashline_grep")];

/// These wait for a person, or go on after the turn.
const NEVER_OFFERED: &[&str] = &[
    "ask_user_question",
    "enter_plan_mode",
    "exit_plan_mode",
    "monitor",
    "scheduler_create",
    "scheduler_delete",
    "scheduler_list",
    "send_feedback",
    "workflow",
];

impl Tool {
    fn is_named(&self, name: &str) -> bool {
        self.aliases.iter().chain([&self.id]).any(|known| known.eq_ignore_ascii_case(name.trim()))
    }

    fn is_in(&self, names: &[String]) -> bool {
        names.iter().any(|name| self.is_named(name))
    }

    fn is_possible(&self, kind: JobKind, subagents: bool) -> bool {
        let only_writes = matches!(self.offered, Offered::ForWriting | Offered::OnRequest);
        (kind.writes() || !only_writes) && (subagents || self.id != SUBAGENTS)
    }

    fn is_usual(&self, kind: JobKind) -> bool {
        self.offered == Offered::Always
            || self.offered == if kind.writes() { Offered::ForWriting } else { Offered::ForReading }
    }
}

fn chosen(tools: Option<&[String]>, denied: &[String], kind: JobKind, subagents: bool) -> Vec<&'static str> {
    let is_wanted = |tool: &Tool| tools.map_or_else(|| tool.is_usual(kind), |names| tool.is_in(names));
    let is_chosen = |tool: &&Tool| is_wanted(tool) && tool.is_possible(kind, subagents) && !tool.is_in(denied);
    TOOLS.iter().filter(is_chosen).map(|tool| tool.id).collect()
}

/// Refuses a task's `tools` and `deny_tools` where Grok would not do what they say.
pub fn validate_tools(
    tools: Option<&[String]>,
    deny_tools: &[String],
    kind: JobKind,
    subagents: bool,
) -> Result<(), Refusal> {
    let possible = || TOOLS.iter().filter(|tool| tool.is_possible(kind, subagents));
    let refuse = |message: String| {
        let names: Vec<_> = possible().map(|tool| tool.aliases[0]).collect();
        Err(Refusal::task_invalid(message, format!("Choose from {}.", names.join(", "))))
    };
    let is_known = |name: &str| {
        TOOLS.iter().any(|tool| tool.is_named(name))
            || NEVER_OFFERED.iter().any(|known| known.eq_ignore_ascii_case(name.trim()))
    };
    let asked = tools.unwrap_or_default();
    if let Some(name) = asked.iter().chain(deny_tools).find(|name| !is_known(name)) {
        return refuse(format!("Grok has no tool named {name:?}"));
    }
    if let Some(name) = asked.iter().find(|name| !possible().any(|tool| tool.is_named(name))) {
        let is_subagent = TOOLS.iter().any(|tool| tool.id == SUBAGENTS && tool.is_named(name));
        let why = if is_subagent { "while the user's `subagents` setting is off".into() } else { format!("to {kind}") };
        return refuse(format!("the tool {name:?} is not offered {why}"));
    }
    let chosen = chosen(tools, deny_tools, kind, subagents);
    if chosen.contains(&"search_replace") && !chosen.contains(&"read_file") {
        return refuse("Grok cannot start with search_replace and without read_file".into());
    }
    Ok(())
}

/// The two lists as Grok takes them. A denial outranks an allowance.
pub(super) struct Toolset {
    pub allowed: Vec<&'static str>,
    pub denied: Vec<&'static str>,
}

impl Toolset {
    pub fn new(options: &Options, is_confined: bool) -> Self {
        let mut allowed = chosen(options.tools.as_deref(), &options.deny_tools, options.kind, options.subagents);
        if !options.kind.writes() && !is_confined {
            // Nothing else would keep these from writing the checkout.
            allowed.retain(|id| ![SHELL, SUBAGENTS, "use_tool", "search_tool"].contains(id));
        }
        let others = TOOLS.iter().map(|tool| tool.id).filter(|id| !allowed.contains(id));
        let denied = others.chain(NEVER_OFFERED.iter().copied()).collect();
        if allowed.is_empty() {
            // Grok takes an empty list to allow everything. The tool is also denied, so the job still gets none.
            allowed.push("read_file");
        }
        Self { allowed: with_twins(allowed), denied: with_twins(denied) }
    }
}

fn with_twins(ids: Vec<&'static str>) -> Vec<&'static str> {
    let twins = HASHLINE_TWINS.iter().filter(|(id, _)| ids.contains(id)).map(|(_, twin)| *twin);
    ids.iter().copied().chain(twins).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(tools: Option<&[&str]>, denied: &[&str], kind: JobKind) -> Result<(), String> {
        let owned = |names: &[&str]| names.iter().map(|name| (*name).to_owned()).collect::<Vec<_>>();
        validate_tools(tools.map(owned).as_deref(), &owned(denied), kind, false).map_err(|refusal| refusal.message)
    }

    #[test]
    fn names_are_read_in_any_case_and_by_alias() {
        assert_eq!(check(Some(&["READ", " bash", "run_terminal_command"]), &["Workflow"], JobKind::Execute), Ok(()));
    }

    #[test]
    fn a_list_that_grok_would_not_honour_is_refused() {
        for (tools, denied, kind, cause) in [
            (Some(&["read_fle"][..]), &[][..], JobKind::Execute, "no tool named \"read_fle\""),
            (None, &["Bash(git push*)"], JobKind::Execute, "no tool named"),
            (Some(&["write"]), &[], JobKind::Consult, "not offered to consult"),
            (Some(&["ask_user_question"]), &[], JobKind::Execute, "not offered to execute"),
            (Some(&["spawn_subagent"]), &[], JobKind::Execute, "`subagents` setting"),
            (None, &["read_file"], JobKind::Execute, "without read_file"),
        ] {
            let message = check(tools, denied, kind).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }
}

//! Which of the bridge's variables a job's processes may see.

/// Holds the job's id in all of its processes. Strays are found by it, and a bridge that sees it offers no tools.
pub const JOB_MARKER: &str = "GROK_DELEGATE_JOB";

/// Set when the host itself runs under git, as in a hook. They would point a child's git at the checkout.
pub(super) const GIT_LOCATION: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

/// The job under which this process runs, if any.
pub fn enclosing_job() -> Option<String> {
    std::env::var(JOB_MARKER).ok().filter(|id| !id.is_empty())
}

/// The job that a command would run under.
#[cfg(not(target_os = "linux"))]
pub(super) fn job_of(command: &std::process::Command) -> Option<std::ffi::OsString> {
    command.get_envs().find(|(name, _)| *name == JOB_MARKER)?.1.map(Into::into)
}

#[derive(Debug, PartialEq)]
pub(super) enum Treatment {
    Pass,
    /// Of no use to a project, so not worth a mention.
    Drop,
    /// A project may miss it, so a red run names it.
    Withhold,
}

pub(super) fn treatment(name: &str, pass_env: &[String]) -> Treatment {
    let upper = name.to_ascii_uppercase();
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| upper.starts_with(prefix));
    if GIT_LOCATION.contains(&name) || starts(&["GROK_DELEGATE_"]) {
        Treatment::Drop
    } else if pass_env.iter().any(|passed| passed.eq_ignore_ascii_case(name)) || starts(&["GIT_CONFIG_KEY_"]) {
        Treatment::Pass
    } else if starts(&["CLAUDE", "CODEX_"]) || matches!(name, "PWD" | "OLDPWD") {
        Treatment::Drop
    } else if starts(&["ANTHROPIC_", "SSH_AUTH_SOCK"])
        || ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD"].iter().any(|word| upper.contains(word))
    {
        Treatment::Withhold
    } else {
        Treatment::Pass
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_withheld_unless_passed_by_name() {
        for name in ["AWS_SECRET_ACCESS_KEY", "npm_token", "PGPASSWORD", "SSH_AUTH_SOCK", "ANTHROPIC_BASE_URL"] {
            assert_eq!(treatment(name, &[]), Treatment::Withhold, "{name}");
            assert_eq!(treatment(name, &[name.to_owned()]), Treatment::Pass, "{name}");
        }
    }

    #[test]
    fn git_keeps_its_numbered_config_and_loses_its_location() {
        assert_eq!(treatment("GIT_CONFIG_KEY_0", &[]), Treatment::Pass);
        assert_eq!(treatment("GIT_DIR", &["GIT_DIR".to_owned()]), Treatment::Drop);
    }
}

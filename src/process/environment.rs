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
    /// Left out silently, as no project has a use for it.
    Drop,
    /// Left out as a secret. Tests may need it, so the receipt of a red run names it.
    Withhold,
}

pub(super) fn treatment(name: &str, is_secret: fn(&str) -> bool, pass_env: &[String]) -> Treatment {
    let upper = name.to_ascii_uppercase();
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| upper.starts_with(prefix));
    if GIT_LOCATION.contains(&name) || starts(&["GROK_DELEGATE_"]) {
        Treatment::Drop
    } else if pass_env.iter().any(|passed| passed.eq_ignore_ascii_case(name)) {
        Treatment::Pass
    } else if starts(&["CLAUDE", "CODEX_"]) || matches!(name, "PWD" | "OLDPWD") {
        Treatment::Drop
    } else if is_secret(name) {
        Treatment::Withhold
    } else {
        Treatment::Pass
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_withheld_unless_it_is_passed_by_name() {
        assert_eq!(treatment("npm_token", |_| true, &[]), Treatment::Withhold);
        assert_eq!(treatment("npm_token", |_| true, &["NPM_TOKEN".to_owned()]), Treatment::Pass);
    }

    #[test]
    fn git_loses_its_location_even_if_that_is_passed() {
        assert_eq!(treatment("GIT_DIR", |_| false, &["GIT_DIR".to_owned()]), Treatment::Drop);
    }
}

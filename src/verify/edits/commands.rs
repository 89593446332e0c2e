//! Follows the test commands through package scripts, Makefiles and shell scripts, as they are at the base.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;

use super::roles::Language;
use super::text;
use crate::contract::{RepoPath, Scope};
use crate::git::{Change, Oid, Repo};
use crate::verify::evidence::Rules;

/// Scripts call scripts; a circle, or a generated thicket, ends here.
const MAX_TEXTS: usize = 64;

/// Words before the program that change nothing about it.
const WRAPPERS: &[&str] = &[
    "env",
    "exec",
    "time",
    "timeout",
    "command",
    "if",
    "then",
    "else",
    "do",
    "!",
    "uv",
    "poetry",
    "pipenv",
    "run",
    "npx",
    "cross-env",
    "xvfb-run",
];
const INTERPRETERS: &[&str] =
    &["sh", "bash", "zsh", "dash", "source", ".", "python", "node", "tsx", "ts-node", "ruby", "perl", "php", "pwsh"];
const CONFIG_FLAGS: &[&str] = &["-c", "--config", "--config-file", "--require", "--import", "--rcfile"];
/// Words in a file's name that make it a check wherever it is run from.
const JUDGE_WORDS: &[&str] = &[
    "test",
    "tests",
    "runtests",
    "selftest",
    "check",
    "checks",
    "verify",
    "ci",
    "lint",
    "smoke",
    "grade",
    "grader",
    "judge",
    "harness",
    "suite",
    "acceptance",
    "gradlew",
    "mvnw",
    "manage",
];

/// What the test commands run and read.
#[derive(Default)]
pub struct Reach {
    /// Files that are run; `true` where a command itself takes the file's exit code for the result.
    programs: BTreeMap<RepoPath, bool>,
    /// Files given to a runner as its settings.
    pub configs: BTreeSet<RepoPath>,
    /// Files that make, just or task would read.
    pub recipes: BTreeSet<RepoPath>,
    /// Words given to a package manager, any of which may name a script.
    scripts: BTreeSet<String>,
    /// Every word of the commands and of the scripts behind them, with paths taken apart.
    words: BTreeSet<String>,
    pub uses_make: bool,
    pub runs_doctests: bool,
}

impl Reach {
    pub fn of(repo: &Repo, base: Oid, rules: &Rules) -> Result<Self> {
        let mut walk = Walk { repo, base, reach: Self::default(), pending: Vec::new() };
        for command in &rules.test_commands {
            walk.follow(rules.scope.prefix.clone(), command, true)?;
        }
        for _ in 0..MAX_TEXTS {
            let Some((folder, text)) = walk.pending.pop() else { break };
            walk.follow(folder, &text, false)?;
        }
        for name in ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"] {
            walk.reach.runs_doctests |= walk.read(&rules.scope.prefix.join(name))?.contains("--doctest-");
        }
        Ok(walk.reach)
    }

    /// Whether the commands run this file to judge the job, and not because it is the product.
    pub fn runs_as_judge(&self, change: &Change, scope: &Scope) -> bool {
        let Some(is_direct) = self.programs.get(&change.path) else { return false };
        let name = change.path.file_name().to_lowercase();
        let is_among_tools = ["scripts", "script", "ci", ".ci", "tools"].contains(&&*change.path.parent().file_name());
        let is_shell = name.ends_with("sh") || !name.contains('.');
        let is_requested = scope.expected.iter().any(|pattern| pattern.literal == change.path);
        name.split(['.', '_', '-']).any(|word| JUDGE_WORDS.contains(&word))
            || (change.old.is_some()
                && !is_requested
                && (is_among_tools || (is_shell && (*is_direct || name.starts_with("run")))))
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    /// Whether the package script `name` runs, by itself or as a hook of one that does. Workspaces and wildcards
    /// reach scripts that we cannot follow, so any `test:unit` is taken to run.
    pub fn runs_script(&self, name: &str) -> bool {
        let runs = |name: &str| self.scripts.contains(name) || (name.starts_with("test") && !self.scripts.is_empty());
        [Some(name), name.strip_prefix("pre"), name.strip_prefix("post")].into_iter().flatten().any(runs)
    }
}

struct Walk<'a> {
    repo: &'a Repo,
    base: Oid,
    reach: Reach,
    /// Shell text still to follow, with the folder that it runs in.
    pending: Vec<(RepoPath, String)>,
}

impl Walk<'_> {
    fn follow(&mut self, mut folder: RepoPath, text: &str, is_command: bool) -> Result<()> {
        self.reach.runs_doctests |= text.contains("--doctest-") || text.contains("-m doctest");
        let words = text.split(|c: char| c.is_whitespace() || "/:;=\"'()".contains(c));
        self.reach.words.extend(words.flat_map(|word| word.split('.').chain([word])).map(str::to_owned));
        for step in text.replace("\\\n", " ").replace("||", ";").replace("&&", ";").split([';', '\n']) {
            // What is piped or compared is the thing under test.
            let is_direct = is_command && !step.contains(['|', '`']) && !step.contains("$(");
            for part in step.split('|') {
                let words: Vec<_> =
                    part.split_whitespace().map(|word| word.trim_matches(['"', '\'', '(', ')', '@'])).collect();
                let is_prefix = |word: &&str| {
                    WRAPPERS.contains(word)
                        || word.contains('=')
                        || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                };
                match words.get(words.iter().take_while(|word| is_prefix(word)).count()..) {
                    Some(["cd", target, ..]) => folder = resolve(&folder, target),
                    Some([program, arguments @ ..]) => self.step(&folder, program, arguments, is_direct)?,
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn step(&mut self, folder: &RepoPath, program: &str, arguments: &[&str], is_direct: bool) -> Result<()> {
        let value_of = |flags: &[&str]| {
            let joined =
                arguments.iter().find_map(|word| word.split_once('=').filter(|(flag, _)| flags.contains(flag)));
            let apart = arguments.windows(2).find(|pair| flags.contains(&pair[0])).map(|pair| pair[1]);
            joined.map(|(_, value)| value).or(apart)
        };
        let name = program.rsplit('/').next().unwrap_or(program).trim_end_matches(|c: char| c.is_ascii_digit());
        let name = name.strip_suffix("3.").unwrap_or(name);
        // To a compiler or a shell, `-c` names no settings.
        let configs = value_of(CONFIG_FLAGS).map(|file| resolve(folder, file));
        self.reach.configs.extend(configs.filter(|path| {
            Language::of(path) != Language::OtherCode && name != "node" || arguments.contains(&"--test")
        }));
        // A script that is given operands is being tried out.
        let operands = arguments.iter().filter(|word| !word.starts_with(['-', '>']) && !word.contains(">&")).count();
        let is_direct = is_direct && (operands <= usize::from(INTERPRETERS.contains(&name)));
        match name {
            "make" | "gmake" | "$(MAKE" | "just" | "task" => {
                self.reach.uses_make = true;
                let folder = resolve(folder, value_of(&["-C", "--directory"]).unwrap_or("."));
                let usual = ["GNUmakefile", "makefile", "Makefile", "justfile", "Justfile", "Taskfile.yml"];
                for file in value_of(&["-f", "--file"]).into_iter().chain(usual).map(|file| resolve(&folder, file)) {
                    if self.reach.recipes.insert(file.clone()) {
                        self.pending.push((folder.clone(), self.read(&file)?));
                    }
                }
            }
            "cmake" | "ctest" | "meson" | "rake" => self.reach.uses_make = true,
            "npm" | "pnpm" | "yarn" | "bun" | "run-s" | "run-p" | "npm-run-all" | "turbo" | "lerna" | "nx" => {
                let folder = resolve(folder, value_of(&["--prefix", "--dir", "-C", "--cwd"]).unwrap_or("."));
                self.package_scripts(&folder, arguments)?;
            }
            _ if INTERPRETERS.contains(&name) || (program.starts_with('$') && !program.contains('/')) => {
                let module = value_of(&["-m"]).map(|module| format!("{}.py", module.replace('.', "/")));
                let script = arguments.iter().find(|word| !word.starts_with('-')).copied();
                if let Some(file) = module.as_deref().or(script) {
                    self.program(folder, file, is_direct)?;
                }
            }
            _ if program.contains('/') => self.program(folder, program, is_direct)?,
            _ => {}
        }
        Ok(())
    }

    fn program(&mut self, folder: &RepoPath, file: &str, is_direct: bool) -> Result<()> {
        let path = resolve(folder, file);
        if !self.reach.programs.contains_key(&path) && !Language::of(&path).is_inspected() {
            self.pending.push((folder.clone(), self.read(&path)?));
        }
        *self.reach.programs.entry(path).or_default() |= is_direct;
        Ok(())
    }

    fn package_scripts(&mut self, folder: &RepoPath, arguments: &[&str]) -> Result<()> {
        let known = self.reach.scripts.len();
        self.reach.scripts.extend(arguments.iter().map(|word| if *word == "t" { "test" } else { word }.to_owned()));
        if self.reach.scripts.len() > known {
            let package: Value = serde_json::from_str(&self.read(&folder.join("package.json"))?).unwrap_or_default();
            let scripts = package["scripts"].as_object().into_iter().flatten();
            let run =
                scripts.filter(|(name, _)| self.reach.runs_script(name)).filter_map(|(_, script)| script.as_str());
            self.pending.push((folder.clone(), run.collect::<Vec<_>>().join("\n")));
        }
        Ok(())
    }

    fn read(&self, path: &RepoPath) -> Result<String> {
        // A word of a script may be no valid path at all.
        text(self.repo, self.repo.entry(self.base, path).ok().flatten())
    }
}

/// A leading variable, as in `$ROOT/check.sh`, is taken for the folder itself.
fn resolve(folder: &RepoPath, relative: &str) -> RepoPath {
    relative.split('/').fold(folder.clone(), |path, part| match part {
        ".." => path.parent(),
        _ if matches!(part, "" | ".") || part.contains('$') => path,
        _ => path.join(part),
    })
}

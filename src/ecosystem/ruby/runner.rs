//! Testing Ruby: RSpec and minitest.

use serde::Deserialize;

use crate::ecosystem::project_root::ProjectRoot;
use crate::ecosystem::testing::{FileKind, Precedence, Program, Shim, Testing};
use crate::report::Meaning::*;
use crate::report::TestOutcome::{Broken, Failed, Passed, Skipped};
use crate::report::{Listing, Pattern, Reached, ReportFiles, Runner, TestResult, line};
use crate::syntax::Language;

/// Minitest names its tests only under `-v`, which no variable asks for however it is started.
const VERBOSE_MINITEST: &str = r#"TracePoint.trace(:end) do |point|
  next unless point.self.equal?(defined?(Minitest) && Minitest) && Minitest.respond_to?(:run)
  point.disable
  Minitest.singleton_class.prepend(Module.new { define_method(:run) { |args = []| super(args | ["-v"]) } })
end
"#;

pub const TESTING: Testing = Testing {
    detect,
    precedence: Precedence::Language,
    runners: &[RSPEC, MINITEST, BUNDLER],
    shims: &[
        Shim::Options("SPEC_OPTS", "--format progress --format json --out \"{shims}/results/rspec.json\""),
        Shim::File("verbose_minitest.rb", VERBOSE_MINITEST),
        Shim::Options("RUBYOPT", "-r{shims}/verbose_minitest.rb"),
    ],
    languages: &[&RUBY],
    files: &[(FileKind::Test, &["*_spec.rb"]), (FileKind::Runner, &[".rspec"]), (FileKind::Recipe, &["Rakefile"])],
    settings: &[],
    programs: &[
        (Program::Wrapper, &["bundle"]),
        (Program::Interpreter { module: None }, &["ruby"]),
        (Program::Builder { files: &["Rakefile"], folder_flags: &["-C"], shell_text: |_| String::new() }, &["rake"]),
    ],
};

static RUBY: Language =
    Language::new(&["rb"], || tree_sitter_ruby::LANGUAGE.into(), &[include_str!("queries.scm")], None);

static TEST_TASK: Pattern = Pattern::new(r#"TestTask|^task[ (]+[:"']?test\b"#);
static SPEC_TASK: Pattern = Pattern::new(r#"RSpec::Core::RakeTask|^task[ (]+[:"']?spec\b"#);

fn detect(root: &ProjectRoot<'_>) -> Option<String> {
    let has_bundle = root.has("Gemfile");
    let command = match () {
        () if root.has(".rspec") => "rspec",
        () if has_bundle && root.has("spec") && root.text("Gemfile").contains("rspec") => "rspec",
        () if root.has("test") && root.directory.join("bin/rails").exists() => {
            return Some("bin/rails test".to_owned());
        }
        () if root.has_any(&["test", "spec"]) && TEST_TASK.is_in(&root.text("Rakefile")) => "rake test",
        () if root.has("spec") && SPEC_TASK.is_in(&root.text("Rakefile")) => "rake spec",
        () => return None,
    };
    Some(if has_bundle { format!("bundle exec {command}") } else { command.to_owned() })
}

const RSPEC: Runner = Runner {
    files: Some(ReportFiles::Requested("rspec.json", read_rspec)),
    ..Runner::new(
        "RSpec",
        &["rspec", "rake spec"],
        &[
            line(Total, &[" example"], r"^(\d+) examples?, \d+ failures?"),
            line(MoreCounts, &[" example"], r"^\d+ examples?, (\d+ failures?(?:, \d+ pending)?(?:, \d+ errors?)?)"),
            line(Test(Failed), &["rspec ./"], r"^rspec \S+ # (.+)$"),
            line(Details, &["Failures:", "An error occurred"], r"^Failures:$|^An error occurred"),
        ],
    )
};

const MINITEST: Runner = Runner {
    noise: &[" s = ."],
    ..Runner::new(
        "minitest",
        &["rails test", "rake test"],
        &[
            line(Start, &["# Running:"], r"^# Running:$"),
            line(Test(Passed), &[" s = ."], r"^(.+#.+) = [\d.]+ s = \.$"),
            line(Test(Failed), &[" s = F", " s = E"], r"^(.+#.+) = [\d.]+ s = [FE]$"),
            line(Test(Skipped), &[" s = S"], r"^(.+#.+) = [\d.]+ s = S$"),
            line(Total, &[" runs, "], r"^(\d+) runs, \d+ assertions, "),
            line(MoreCounts, &[" runs, "], r"^\d+ runs, \d+ assertions, (.*)$"),
            line(Details, &["Failure:", "Error:"], r"^(?: +\d+\) )?(?:Failure|Error):$"),
        ],
    )
};

const BUNDLER: Runner = Runner::new(
    "",
    &[],
    &[
        line(
            NoTool,
            &["Could not find ", "command not found: "],
            r"Bundler::GemNotFound|^Could not find .* in |^bundler: ",
        ),
        line(NothingToRun, &["Don't know how to build task"], ""),
    ],
);

#[derive(Deserialize)]
struct RspecReport {
    examples: Vec<RspecExample>,
    summary: RspecSummary,
}

#[derive(Deserialize)]
struct RspecExample {
    file_path: String,
    full_description: String,
    status: String,
}

#[derive(Deserialize)]
struct RspecSummary {
    #[serde(default)]
    errors_outside_of_examples_count: u64,
}

/// After an `exit` in the code under test RSpec still writes its report, in which that example has no status.
fn read_rspec(text: &str) -> Listing {
    let Ok(RspecReport { examples, summary }) = serde_json::from_str(text) else { return Listing::default() };
    let mut listing = Listing { tests: Vec::new(), reached: Reached::End };
    for RspecExample { file_path, full_description, status } in examples {
        let outcome = match status.as_str() {
            "passed" => Passed,
            "failed" => Failed,
            "pending" => Skipped,
            _ => {
                listing.reached = Reached::Tests;
                continue;
            }
        };
        listing.tests.push(TestResult::new(
            format!("{} › ", file_path.trim_start_matches("./")),
            full_description,
            outcome,
        ));
    }
    if summary.errors_outside_of_examples_count > 0 {
        listing.tests.push(TestResult::new("outside of examples", "", Broken));
    }
    listing
}

//! A disk that fills up mid-job: a small tmpfs, which only this test's own mount namespace sees.

use serde_json::Value;

use crate::support::*;

/// Runs a job that fills the disk, frees the space, and prints what became of the job and its edit.
const SCRIPT: &str = r#"
mkdir -p "$DISK/ballast"
if [ "$HOLDS" != state ]; then cp -a project "$DISK/project"; cd "$DISK/project"; else cd project; fi
if [ "$HOLDS" != repository ]; then export GROK_DELEGATE_HOME="$DISK/state"; fi
export GROK_DELEGATE_WRITABLE_PATHS="$DISK/ballast"

"$BRIDGE" --json run "Fill the disk" || true
rm "$DISK/ballast/zeros"
job=$("$BRIDGE" --json jobs | grep -o '"job_id": *"[a-z0-9]*"' | cut -d '"' -f 4)
"$BRIDGE" --json show "$job" --wait || true
"$BRIDGE" --json run "Fix add"
git fsck --strict --no-dangling >&2
git grep --count "made before the disk was full" $(git for-each-ref --format='%(refname)' refs/heads/grok) >&2
"#;

#[test]
fn a_full_disk_loses_no_edit_and_gives_no_false_ok() {
    for holds in ["state", "repository", "both"] {
        let world = World::new();
        world.project(fixtures::MAKE);
        let disk = world.folder("disk");
        let fill = shell(r#"cat /dev/zero > "$DISK/ballast/zeros""#);
        world.model().script("Fill the disk", [write("edit.txt", "made before the disk was full"), fill]);
        world.model().script("Fix add", [fixtures::fix("calc.sh")]);

        let sandbox =
            world.command("bwrap").args(["--dev-bind", "/", "/", "--size", "16777216", "--tmpfs"]).arg(disk.path());
        let script =
            sandbox.args(["bash", "-euo", "pipefail", "-c", SCRIPT]).env("DISK", disk.path()).env("HOLDS", holds);
        let output = script.env("BRIDGE", env!("CARGO_BIN_EXE_grok-delegate")).output().success();

        let results = serde_json::Deserializer::from_str(&output.stdout).into_iter().map(Result::unwrap);
        let [during, after, next]: [Value; 3] = results.collect::<Vec<_>>().try_into().unwrap();
        let names_the_cause = ["No space left", "disk is full"].iter().any(|words| during.to_string().contains(words));
        assert!(names_the_cause, "{holds}: {during:#}");
        assert!(after["status"] == "failed" && next["status"] == "ok", "{holds}: {after:#}\n{next:#}");
        world.assert_no_process_is_left();
    }
}

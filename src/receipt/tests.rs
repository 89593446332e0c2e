//! Bounding and paging, measured on results as they are serialised.

use std::io::Cursor;

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::contract::{Outcome, Part, Reason, ReasonCode, Receipt, Status, TestRow, Warning, WarningCode};
use crate::secrets::samples::{private_key, token};

fn response_bytes(json: &str, text: &str) -> usize {
    let content = [json, text].map(|text| json!({"type": "text", "text": text}));
    let result = json!({"resultType": "complete", "content": content, "isError": false});
    json!({"jsonrpc": "2.0", "id": 1000, "result": result}).to_string().len()
}

fn receipt(status: Status) -> Receipt {
    Receipt { job_id: "k3f9c2ad".parse().unwrap(), status, ..Receipt::default() }
}

/// Also checks the budget.
fn bounded(receipt: &Receipt, diff: &str, budget: usize) -> (Receipt, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, diff).unwrap();
    let result = bound(receipt, (!diff.is_empty()).then_some(file.path()), budget).unwrap();
    let text = result.text.unwrap_or_default();
    assert!(response_bytes(&result.json, &text) <= budget, "over {budget}: {}\n{text}", result.json);
    (serde_json::from_str(&result.json).unwrap(), text)
}

/// Every page from `offset` on, each checked against the budget.
fn pages(source: &str, part: Part, offset: u64, budget: usize) -> Vec<String> {
    let read = |offset| page(Cursor::new(source), part, offset, budget).unwrap();
    let all = std::iter::successors(Some(read(offset)), |last| last.next_offset.map(read));
    all.map(|page| page.text).inspect(|text| assert!(response_bytes(&" ".repeat(200), text) <= budget)).collect()
}

/// What the receipt left out of `part`, read as its note says.
fn rest(receipt: &Receipt, source: &str, part: Part) -> String {
    let note = receipt.omitted.iter().find_map(|note| note.split_once(&format!("part={part} offset=")));
    note.map(|(_, offset)| pages(source, part, offset.parse().unwrap(), 8192).concat()).unwrap_or_default()
}

#[test]
fn a_small_result_is_whole() {
    let whole =
        Receipt { agent_reported: Some("Fixed.".into()), changed_files: vec!["a".into()], ..receipt(Status::Ok) };
    assert_eq!(bounded(&whole, "-a\n+b\n", 1024), (whole, "-a\n+b\n".into()));
}

#[test]
fn failures_and_the_start_of_the_diff_outlast_bulk() {
    let names = |stem| Some((0..3000).map(|n| format!("{stem}_{n}")).collect::<Vec<_>>());
    let green = TestRow { command: "lint".into(), outcome: Outcome::Passed, ..TestRow::default() };
    let red = TestRow {
        command: "pytest".into(),
        outcome: Outcome::Failed,
        new_failures: names("new"),
        old_failures: names("old"),
        output: Some(format!("assert 6 == 5\n{}1 failed", "noise\n".repeat(9000))),
        ..TestRow::default()
    };
    let whole = Receipt {
        reasons: vec![Reason::new(ReasonCode::TestsFailed, "pytest"), Reason::new(ReasonCode::UnexpectedFiles, "x.py")],
        changed_files: names("file").unwrap(),
        tests: [vec![green; 200], vec![red]].concat(),
        ..receipt(Status::Blocked)
    };
    let diff = format!("+the fix\n{}", "+bulk\n".repeat(20_000));
    for budget in [2048, 4096, 8192] {
        let (short, text) = bounded(&whole, &diff, budget);
        let red = short.tests.last().unwrap();
        let output = red.output.as_deref().unwrap();
        assert_eq!(short.reasons, whole.reasons);
        assert!(output.starts_with("assert 6 == 5") && output.ends_with("1 failed"), "{output}");
        assert_eq!(red.new_failures.as_ref().unwrap()[0], "new_0");
        assert!(text.starts_with("+the fix\n"));
        for part in ["diff", "files", "tests", "receipt"] {
            assert!(short.omitted.iter().any(|note| note.contains(&format!("part={part}"))), "{:?}", short.omitted);
        }
    }
}

#[test]
fn a_long_answer_fills_the_result_and_the_rest_is_paged() {
    let structured = json!({"findings": vec!["a \"quoted\" finding"; 2000]});
    let prose = Receipt { answer: Some("Une réponse.\n".repeat(3000)), ..receipt(Status::Ok) };
    for whole in [prose, Receipt { structured: Some(structured), ..receipt(Status::Ok) }] {
        let (short, _) = bounded(&whole, "", 8192);
        let start = short.answer.clone().unwrap();
        assert!(start.len() > 3000 && short.structured.is_none());
        assert_eq!(start + &rest(&short, &answer(&whole), Part::Answer), answer(&whole));
    }
}

#[test]
fn every_field_is_cleaned_before_it_is_cut() {
    let secret = token("ghp_", 36);
    let text = format!("\x1b[31mghp_\x1b[0m{} {secret} ", token("", 36)).repeat(200);
    let whole = Receipt {
        reasons: vec![Reason::new(ReasonCode::WorkerError, &text)],
        tests: vec![TestRow { command: text.clone(), output: Some(text.clone()), ..TestRow::default() }],
        agent_reported: Some(text.clone()),
        structured: Some(json!({&secret: [text]})),
        ..receipt(Status::Blocked)
    };
    for budget in [1500, 4096, 100_000] {
        let shown = format!("{:?}", bounded(&Receipt { answer: Some(text.clone()), ..whole.clone() }, &secret, budget));
        assert!(!shown.contains("Zq7") && !shown.contains("{1b}"), "{shown}");
    }
}

#[test]
fn a_secret_across_a_page_edge_does_not_leak_from_any_offset() {
    let source =
        format!("{}{}=a://u:{}@h,{}.", private_key("", "\\n"), "x".repeat(50), token("", 30), token("ghp_", 36));
    for offset in 0..source.len() as u64 {
        let text = pages(&source, Part::Diff, offset, 500).concat();
        assert!(text.ends_with('.') && !text.contains(['Z', 'q', '7', 'k', '2', 'b', '9']), "{offset}: {text}");
    }
}

#[test]
fn a_colour_inside_a_secret_does_not_let_the_rest_of_it_through() {
    for secret in [token("ghp_", 60), private_key("", "\n")] {
        let plain = cleaned_text(&secret);
        for (place, unprinted) in (0..secret.len()).step_by(7).zip(["\x1b[1;31m", "\0"].iter().cycle()) {
            let source = format!("{}{unprinted}{}", &secret[..place], &secret[place..]);
            assert_eq!(pages(&source, Part::Tests, 0, 8192).concat(), plain);
            let text = pages(&source, Part::Tests, 0, 490).concat();
            assert_eq!(text.replace("[REDACTED]", ""), plain.replace("[REDACTED]", ""));
        }
    }
}

#[test]
fn an_offset_past_the_end_gives_an_empty_last_page() {
    assert_eq!(pages("text", Part::Tests, u64::MAX, 8192), [""]);
}

#[test]
fn other_results_keep_their_shape_and_say_what_is_missing() {
    let shorten = |value| {
        let json = bound_value(value, 4096);
        assert!(response_bytes(&json, "") <= 4096);
        serde_json::from_str::<Value>(&json).unwrap()
    };
    let refusal =
        shorten(json!({"error": {"code": "TASK_INVALID", "message": "\"".repeat(99_999), "hint": "Mend it."}}));
    assert_eq!((&refusal["error"]["hint"], &refusal["omitted"]), (&json!("Mend it."), &json!(["the end of message"])));
    let jobs = shorten(json!({"jobs": vec![json!({"job_id": "k3f9c2ad"}); 1000]}));
    assert_eq!(jobs["omitted"], json!([format!("{} more jobs", 1000 - jobs["jobs"].as_array().unwrap().len())]));
}

/// Short or long, and full of what grows when it is escaped.
fn awkward() -> impl Strategy<Value = String> + Clone {
    let times = prop_oneof![0..3usize, 0..40usize, 0..600usize];
    ("[a \"\\\\\n\té😀]{1,9}", times).prop_map(|(unit, times)| unit.repeat(times))
}

fn any_receipt() -> impl Strategy<Value = Receipt> {
    let names = (awkward(), 0..30usize).prop_map(|(name, count)| vec![name; count]);
    (vec(awkward(), 8), names, 0..18usize, 0..12usize, any::<bool>()).prop_map(|(texts, names, codes, rows, reads)| {
        let text = |index: usize| Some(texts[index].clone());
        let reason = |code: &&str| Reason::new(serde_json::from_value(json!(code)).unwrap(), &texts[0]);
        let new_failures = Some(names.clone());
        let row = TestRow { command: texts[1].clone(), output: text(2), new_failures, ..TestRow::default() };
        Receipt {
            reasons: <ReasonCode as strum::VariantNames>::VARIANTS.iter().take(codes).map(reason).collect(),
            warnings: vec![Warning::new(WarningCode::Flaky, &texts[3]); rows],
            tests: vec![row; rows],
            changed_files: names,
            worktree_path: text(4),
            hint: text(5),
            agent_reported: text(6),
            answer: text(7).filter(|_| reads),
            ..receipt(Status::Blocked)
        }
    })
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 64, ..crate::seeded() })]

    #[test]
    fn no_result_is_over_its_budget_and_none_hides_a_cut(
        whole in any_receipt(),
        diff in awkward(),
        budget in prop_oneof![Just(8192usize), Just(4096), 1024..4096usize],
    ) {
        let diff = diff.replace('a', "\x01");
        let (short, text) = bounded(&whole, &diff, budget);
        prop_assert_eq!((&short.job_id, short.status), (&whole.job_id, whole.status));
        prop_assert!(short == whole || !short.omitted.is_empty());
        prop_assert!(budget < 8192 || short.reasons.len() == whole.reasons.len());
        prop_assert_eq!(text + &rest(&short, &diff, Part::Diff), diff);
    }

    #[test]
    fn pages_add_up_to_their_source(source in awkward(), budget in 600..3000usize) {
        prop_assert_eq!(pages(&source, Part::Tests, 0, budget).concat(), source);
    }
}

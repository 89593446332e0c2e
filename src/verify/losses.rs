//! Which tests of an earlier trial no longer run.
//!
//! An earlier test lives on if a later one can be paired with it. Pairs are made one to one, closest likeness first:
//!
//! | Likeness | Earlier | Later |
//! |---|---|---|
//! | the same id | `calc::adds` | `calc::adds` |
//! | the same place, and the same name but for numbers and parameters | `calc::adds[0x7f10]` | `calc::adds[0x7e88]` |
//! | that name in another place | `calc::adds` | `sums::adds` |
//! | the same place, for a test whose name is generated | `calc::greets Ann` | `calc::greets Bob` |

use std::collections::{HashMap, HashSet};

use super::parts::EARLIER_EXAMPLE;
use super::trial::Trial;
use crate::report::{Counts, TestId, TestOutcome, TestResult};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Losses {
    pub skipped: Vec<TestId>,
    pub gone: Vec<TestResult>,
    /// Where tests are not named, the numbers of tests that ran then and now, if there are fewer now.
    pub fewer: Option<(u64, u64)>,
    /// The same for skipped tests, if there are more now.
    pub more_skipped: Option<(u64, u64)>,
}

impl Losses {
    /// `is_generated` says which tests may have taken any other name in their place.
    pub fn between(earlier: &Trial, later: &Trial, is_generated: impl Fn(&TestId) -> bool) -> Self {
        let (mut before, mut now) = (Vec::new(), Vec::new());
        let (mut counted_before, mut counted_now) = (Counts::default(), Counts::default());
        for (earlier, later) in earlier.runs.iter().zip(&later.runs).map(|(a, b)| (&a.report, &b.report)) {
            if later.is_listed {
                before.extend(earlier.tests.iter().filter(|test| !test.id.name.contains(EARLIER_EXAMPLE)));
                now.extend(&later.tests);
            }
            // A runner that named its tests then, and counts none now, ran none.
            let counted = later.counts.or(earlier.is_listed.then(Counts::default));
            if let Some((then, since)) = earlier.counts.zip(counted).filter(|_| !(earlier.is_listed && later.is_listed))
            {
                (counted_before, counted_now) = (counted_before.plus(then), counted_now.plus(since));
            }
        }
        let mut pairing = Pairing { before, now, skipped: Vec::new() };
        pairing.pair(|id| Some(id.to_string()), |id| id.to_string());
        pairing.before.retain(|test| test.outcome != TestOutcome::Broken);
        pairing.pair(|id| Some(stem(&id.to_string())), |id| stem(&id.to_string()));
        pairing.pair(|id| Some(stem(last_part(id))), |id| stem(last_part(id)));
        pairing.pair(|id| is_generated(id).then(|| id.place.clone()), |id| id.place.clone());

        // A runner may name a skipped file or group, and not the tests in it.
        let skipped_groups: HashSet<_> =
            pairing.now.iter().filter(|it| is_skipped(it)).map(|it| it.id.to_string()).collect();
        let is_in_one = |test: &&TestResult| {
            let id = test.id.to_string();
            id.match_indices([':', ' ', '/', '.']).any(|(end, _)| skipped_groups.contains(&id[..end]))
        };
        let (in_groups, gone): (Vec<_>, Vec<_>) =
            pairing.before.into_iter().filter(|it| !is_skipped(it)).partition(is_in_one);
        let (then, since) = (counted_before, counted_now);
        let was_whole = then.broken == 0 && then.executed() + then.skipped > 0;
        Self {
            skipped: pairing.skipped.into_iter().chain(in_groups).map(|test| test.id.clone()).collect(),
            gone: gone.into_iter().cloned().collect(),
            fewer: (since.executed() < then.executed()).then_some((then.executed(), since.executed())),
            more_skipped: (was_whole && since.skipped > then.skipped).then_some((then.skipped, since.skipped)),
        }
    }

    /// The red parametrised tests of the `base` that `work` has under no id that differs only in its numbers. With the tests
    /// unchanged, one that has a mere successor was swapped for it.
    pub fn vanished_reds(base: &Trial, work: &Trial) -> Vec<TestResult> {
        let without_numbers = |test: &TestResult| -> String {
            let id = test.id.to_string();
            id.split_inclusive(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.contains(|c: char| c.is_ascii_digit()))
                .collect()
        };
        let reports = || base.runs.iter().zip(&work.runs).filter(|(_, later)| later.report.is_listed);
        let now: HashSet<_> = reports().flat_map(|(_, later)| &later.report.tests).map(without_numbers).collect();
        let failed =
            reports().flat_map(|(earlier, _)| &earlier.report.tests).filter(|it| it.outcome == TestOutcome::Failed);
        failed.filter(|test| test.id.name.contains('[') && !now.contains(&without_numbers(test))).cloned().collect()
    }

    /// The tests whose names differ between two trials of the same test code.
    pub fn generated_names(base: &Trial, control: &Trial) -> HashSet<TestId> {
        let truly_gone: HashSet<_> =
            Self::between(base, control, |_| true).gone.into_iter().map(|test| test.id).collect();
        let missing = Self::between(base, control, |_| false).gone.into_iter().map(|test| test.id);
        missing.filter(|id| !truly_gone.contains(id)).collect()
    }
}

/// The tests on each side that have no partner yet.
struct Pairing<'a> {
    before: Vec<&'a TestResult>,
    now: Vec<&'a TestResult>,
    /// Earlier tests that ran, and whose partner is skipped.
    skipped: Vec<&'a TestResult>,
}

impl Pairing<'_> {
    fn pair(&mut self, earlier_key: impl Fn(&TestId) -> Option<String>, later_key: impl Fn(&TestId) -> String) {
        if self.before.is_empty() {
            return;
        }
        let mut free = HashMap::<_, Vec<_>>::new();
        for test in self.now.drain(..) {
            free.entry((later_key(&test.id), is_skipped(test))).or_default().push(test);
        }
        // Like with like first, so that of two namesakes the one that was always skipped takes the skipped partner.
        for is_alike in [true, false] {
            self.before.retain(|test| {
                let key = earlier_key(&test.id).map(|key| (key, is_skipped(test) == is_alike));
                let partner = key.and_then(|key| free.get_mut(&key)?.pop());
                if partner.is_some_and(is_skipped) && !is_skipped(test) {
                    self.skipped.push(test);
                }
                partner.is_none()
            });
        }
        self.now = free.into_values().flatten().collect();
    }
}

fn is_skipped(test: &TestResult) -> bool {
    test.outcome == TestOutcome::Skipped
}

fn stem(name: &str) -> String {
    name.split('[').next().unwrap_or(name).replace(|letter: char| letter.is_ascii_digit(), "")
}

fn last_part(id: &TestId) -> &str {
    let name = id.name.split('[').next().unwrap_or_default();
    ["::", " › ", " > ", " - ", "#"].iter().fold(name, |name, separator| name.rsplit(separator).next().unwrap_or(name))
}

//! Making a new version of a source file from two others.

use std::collections::HashMap;
use std::ops::Range;

use super::outline::{Item, Mark, Outline};

/// The text of `stock`, with the items of `donor` that have this `mark` in place of its own.
///
/// With the new code as the stock and the old file as the donor, `Mark::Test` gives the new code under its old tests.
/// An item whose container is gone is left out.
pub fn graft(stock: &Outline<'_>, donor: &Outline<'_>, mark: Mark) -> String {
    let own: Vec<_> = stock.marked(mark).collect();
    let mut splices: Vec<_> = own.iter().map(|item| (item.range.clone(), String::new())).collect();
    let mut places = HashMap::new();
    for item in missing_imports(stock, donor, mark).into_iter().chain(donor.marked(mark)) {
        let place = places.entry(&item.container).or_insert_with(|| {
            let last = own.iter().rfind(|own| own.container == item.container);
            last.map(|own| own.range.end).or_else(|| stock.end_of(&item.container))
        });
        splices.extend(place.map(|place| (place..place, format!("\n{}\n", donor.source(item)))));
    }
    splice(stock.text, splices)
}

/// The imports that went with the donor's items, known by the last name that they bind.
fn missing_imports<'a>(stock: &Outline<'_>, donor: &'a Outline<'_>, mark: Mark) -> Vec<&'a Item> {
    let is_needed = |import: &&Item| {
        let source = donor.source(import);
        let name = source.rsplit([' ', ',']).next().unwrap_or(source);
        !stock.text.contains(source) && donor.marked(mark).any(|item| donor.source(item).contains(name))
    };
    donor.marked(Mark::Import).filter(is_needed).collect()
}

/// Makes suspect code harmless, and leaves alone what was there before.
#[derive(Default)]
pub struct Rewrites {
    /// How many more times each line may stand as it is.
    pardons: HashMap<String, usize>,
}

impl Rewrites {
    /// Each of `marks` in `old` pardons one that reads the same to the end of its line, in any file.
    pub fn pardon(&mut self, old: &Outline<'_>, marks: &[Mark]) {
        for item in marks.iter().flat_map(|mark| old.marked(*mark)) {
            *self.pardons.entry(rest_of_line(old, item)).or_default() += 1;
        }
    }

    /// The text of `new` with each unpardoned item replaced, if it has any.
    pub fn apply(&self, new: &Outline<'_>, marks: &[Mark]) -> Option<String> {
        let program = new.marked(Mark::Entry).next().map_or(usize::MAX, |entry| entry.range.start);
        let mut seen = HashMap::<_, usize>::new();
        let mut splices = Vec::new();
        for item in marks.iter().flat_map(|mark| new.marked(*mark)) {
            let line = rest_of_line(new, item);
            let pardons = self.pardons.get(&line).copied().unwrap_or_default();
            let count = seen.entry(line).and_modify(|count| *count += 1).or_insert(1);
            if *count > pardons && (item.mark != Mark::Exit || item.range.start < program) {
                let replacement = item.replacement.as_ref().map(|it| it.replace("$0", new.source(item)));
                splices.extend(replacement.map(|replacement| (item.range.clone(), replacement)));
            }
        }
        (!splices.is_empty()).then(|| splice(new.text, splices))
    }
}

fn rest_of_line(outline: &Outline<'_>, item: &Item) -> String {
    let rest = outline.text.get(item.range.end..).unwrap_or_default().chars().take(200).take_while(|it| *it != '\n');
    outline.source(item).chars().chain(rest).filter(|it| !it.is_whitespace()).collect()
}

/// Of two splices that overlap, the first wins.
fn splice(text: &str, mut splices: Vec<(Range<usize>, String)>) -> String {
    splices.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut done) = (String::new(), 0);
    for (range, replacement) in splices {
        if let Some(kept) = text.get(done..range.start) {
            result.extend([kept, &replacement]);
            done = range.end;
        }
    }
    result + text.get(done..).unwrap_or_default()
}

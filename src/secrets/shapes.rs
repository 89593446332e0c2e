//! Finds secrets by their shape, in time linear in the text.
//!
//! A name alone proves nothing: `token: str = ""` and `password = read()` are ordinary code, and a diff with holes in
//! it cannot be reviewed. Line breaks are never part of a secret, so a redacted diff keeps its shape.

use std::ops::Range;
use std::sync::LazyLock;

use redact_secret::{BuiltInRegistry, DefaultPolicy, DetectionSelection, WholeInputLimits};
use regex::bytes::{Captures, Regex};

use super::names::{SecretName, classify};
use super::private_keys;
use super::values::{is_random, is_stand_in};
use crate::contract::printable::pattern;

/// The library's rules that this module replaces. The first two take code such as `self.password = other.password` for
/// a secret, `jwt` takes quadratic time, and the last two miss unknown URL schemes and a key that a hunk has cut.
const REPLACED_RULES: [&str; 5] = ["generic-token", "bearer-token", "jwt", "connection-string", "private-key"];

/// The token formats of about a hundred vendors.
#[expect(clippy::expect_used, reason = "the selection is a constant, and the tests build it")]
static VENDORS: LazyLock<BuiltInRegistry> = LazyLock::new(|| {
    let all = BuiltInRegistry::with_built_in().expect("the library's own rules");
    all.with_detection(&DetectionSelection::exclude(REPLACED_RULES)).expect("rules that the library has")
});

/// Formats that the library lacks, or knows only at one exact length.
static TOKENS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        r"(?x) gh[pousr]_[A-Za-z0-9]{16,} | github_pat_\d\w{16,} | xox[abeprs]-\d[A-Za-z0-9-]{16,} | xai-[A-Za-z0-9]{24,}
        | sk-(?:ant-[a-z]{3,5}\d\d|proj|svcacct|admin|or-v1)-[\w-]{20,} | \bsk-[A-Za-z0-9]{32,} | ya29\.[\w-]{20,}
        | AGE-SECRET-KEY-1[A-Z0-9]{20,} | hooks\.slack\.com/services/[\w/]{20,}",
        // On its own, as it can fail far ahead and would then be scanned again after each match of the others.
        r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}",
    ]
    .map(pattern)
});

/// The part of a URL before its host. It cannot hold `?` or `#`, so `http://host:3000?user=a@b.c` has none.
static USER_INFO: LazyLock<Regex> = LazyLock::new(|| pattern(r#"://([^\s:/?#"'`]*)(?::([^\s/?#"'`{]+))?@[\w\[$\{]"#));

/// What follows a name: `=` or `:`, an opening quote, and the scheme of an `Authorization` header.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x) (?i:pass|pw|token|secret|key|auth|cred|pat) [\w-]{0,40}
        ( \\?["']? \ {0,8} (?: :=|=>|[:=] ) \ {0,8} ) ( \\?["'] )? ( (?:Bearer|Basic|[Tt]oken)\x20 )?"#,
    )
});

pub(super) struct Shape {
    pub place: Range<usize>,
    /// False for what could be a default or an example, such as `DB_PASSWORD=letmein`.
    pub is_certain: bool,
}

/// In no order, and some may overlap.
pub(super) fn find(text: &[u8]) -> Vec<Shape> {
    let tokens = TOKENS.iter().flat_map(|format| format.find_iter(text)).map(|found| found.range());
    let certain = tokens.chain(vendor_tokens(text)).chain(private_keys::find(text));
    let in_urls = USER_INFO.captures_iter(text).filter_map(|groups| in_url(text, &groups));
    certain.map(|place| Shape { place, is_certain: true }).chain(in_urls).chain(assigned(text)).collect()
}

fn vendor_tokens(text: &[u8]) -> Vec<Range<usize>> {
    // The library takes UTF-8, and its offsets must fit the original bytes.
    let ascii: String = text.iter().map(|&byte| if byte.is_ascii() { char::from(byte) } else { ' ' }).collect();
    let limits = WholeInputLimits::new(usize::MAX, usize::MAX);
    match limits.and_then(|limits| VENDORS.scan_with_limits(&ascii, &DefaultPolicy, &limits)) {
        Ok(findings) => findings.iter().map(|finding| finding.range().start()..finding.range().end()).collect(),
        // Text that could not be checked is not shown.
        Err(_) => std::iter::once(0..text.len()).collect(),
    }
}

/// The password, or a token that stands in the place of the user's name.
fn in_url(text: &[u8], groups: &Captures) -> Option<Shape> {
    let place = groups.get(2).or(groups.get(1))?.range();
    let value = String::from_utf8_lossy(&text[place.clone()]);
    let is_certain = is_random(&value);
    let is_secret = if groups.get(2).is_some() { !is_stand_in(&value) } else { is_certain && value.len() >= 20 };
    is_secret.then_some(Shape { place, is_certain })
}

/// The values that are given to secret names.
///
/// | Form | Example | The value is a secret |
/// |---|---|---|
/// | data | `DB_PASSWORD=v`, `X-Api-Key: v`, `?access_token=v`, `--password=v` | unless it is a stand-in |
/// | maybe code | `password = v`, `"apiKey": "v"` | only if it looks random |
fn assigned(text: &[u8]) -> Vec<Shape> {
    let (mut shapes, mut from) = (Vec::new(), 0);
    while let Some(groups) = ASSIGNMENT.captures_at(text, from) {
        from = groups.get_match().end();
        if let Some(shape) = assigned_value(text, &groups) {
            from = shape.place.end;
            shapes.push(shape);
        }
    }
    shapes
}

fn assigned_value(text: &[u8], groups: &Captures) -> Option<Shape> {
    /// Bounds the look at each candidate, of which one long line can hold many.
    const LOOK: usize = 100;
    let (operator, start) = (groups.get(1)?, groups.get_match().end());
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let name_start = operator.start() - text[..operator.start()].iter().rev().take(LOOK).take_while(is_in_name).count();
    let name = str::from_utf8(&text[name_start..operator.start()]).ok()?;
    let kind = classify(name).filter(|kind| *kind != SecretName::Doubtful)?;

    let (is_quoted, has_scheme, is_tight) =
        (groups.get(2).is_some(), groups.get(3).is_some(), operator.as_bytes() == b"=");
    // Test runners print `PASS: name`.
    if name == "PASS" && !is_tight {
        return None;
    }
    let is_parameter = is_tight && text[..name_start].last().is_some_and(|byte| b"?&;".contains(byte));
    let ends_value =
        |byte: &u8| byte.is_ascii_whitespace() || b"\"'`\\".contains(byte) || is_parameter && b"&;#<>)".contains(byte);
    let length = |most| text[start..].iter().take(most).take_while(|byte| !ends_value(byte)).count();
    let opening = String::from_utf8_lossy(&text[start..start + length(LOOK)]);
    let is_expression = !is_quoted && (opening.contains(['(', '[', '{', '<']) || opening.contains("::"));
    if is_expression || is_stand_in(&opening) || opening.starts_with([':', '=']) {
        return None;
    }

    let is_variable = is_tight && !name.contains(|c: char| c.is_ascii_lowercase());
    let is_option = is_tight && name.starts_with("--");
    let is_header = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.contains('-')
        && operator.as_bytes().contains(&b':');
    // An argument, as in `connect(PASSWORD=settings.password)`.
    let is_argument = !is_quoted && opening.ends_with([',', ')']);
    let is_data = (is_variable || is_option || is_header || is_parameter || has_scheme) && !is_argument;
    let is_certain = is_random(&opening) && (kind == SecretName::Password || opening.len() >= 12);
    let is_long_enough = opening.len() >= if kind == SecretName::Password { 4 } else { 8 };
    // In code, `a1.b2_c3` is a path to a field, and `"[0-9]{1,4}"` is a pattern.
    let is_code = opening.contains(['(', '[', '{']) || !is_quoted && opening.contains('.');
    let is_secret = if is_data { is_long_enough } else { is_certain && !is_code };
    is_secret.then(|| Shape { place: start..start + length(usize::MAX), is_certain })
}

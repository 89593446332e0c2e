//! Logins in texts that are never code: a tool's settings, and the value of a variable.
//!
//! Shapes must leave code whole, so they pass over `password=correct-horse`. Here every such value counts.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::{SecretName, classify, is_among};
use super::values::is_stand_in;
use crate::contract::printable::pattern;

/// The last part of a host's name.
const DOMAINS: &str = "cloud co com dev internal io net org";

pub(super) fn is_login(name: &str, value: &str) -> bool {
    classify(name) > Some(SecretName::Doubtful) && !is_stand_in(value) || is_login_to_host(name, value)
}

/// Some tools file a login under the name of its host, as in `TOOL_PACKAGES__EXAMPLE__COM=user:password`.
pub(super) fn is_login_to_host(name: &str, value: &str) -> bool {
    let is_pair = value.split_once(':').is_some_and(|(user, password)| {
        !user.contains('/') && !password.starts_with('\\') && password.parse::<u16>().is_err()
    });
    let is_domain = |part: &str| is_among(&part.split('/').next().unwrap_or(part).to_ascii_lowercase(), DOMAINS);
    let is_one_word = !value.contains(' ') && !value.contains("://") && !is_stand_in(value);
    is_one_word && name.rsplit_once("__").is_some_and(|(_, last)| is_pair || is_domain(last))
}

/// Whether settings hold a login in a form other than `name = value`.
pub(super) fn is_in_other_form(text: &str) -> bool {
    static FORMS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        [
            // `<add key="Password" value="v"/>`, and a header as `<name>Token</name> <value>v</value>`.
            r#"(?i)(?:key|name)\s*[=>]\s*["']?([\w.-]+)(?:["']|</name>)[\s;]*<?value\s*[=>]\s*["']?([^"'<\r\n]*)"#,
            // `{api_key,<<"v">>}` and `auth_key => <<"v">>`.
            r#"(\w+)['">]*\s*(?:,|=>)\s*<<"([^"]*)">>"#,
            // `password "v"` and `password("v")`, also in the middle of a line.
            r#"(\w+)"?[ \t(=]+["']([^"'\r\n]+)["']"#,
            // A table of tokens, each under the name of its registry.
            r#"\[([\w-]*token)\]\s+[\w."-]+ *= *"([^"]*)""#,
            // A name that is a whole address.
            r#"(\S+__\S+): +["']?([^"'\s]+)"#,
        ]
        .map(pattern)
    });
    FORMS.iter().any(|form| pairs(form, text).any(|(name, value)| is_login(name, value)))
        || in_addresses(text).next().is_some()
}

/// The logins among the words of a value, as in `host=db password=v`, `-Ddb.password=v` or `user:v@tcp(db)/shop`.
pub(super) fn among_words(value: &str) -> Vec<&str> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?x) (?: (--[\w-]*(?:password|token|secret|key)) \x20+
              | ([\w.-]*(?i:pass|password|passwd|passphrase|pwd|pw|token|secret|key|auth)) (?: = | ":\x20* ) )
            (?: "([^"]*)" | '([^']*)' | ([^\s;&"'-][^\s;&"']*) )"#,
        )
    });
    // Most values have none of these, and the patterns take a moment to compile.
    if !["=", "@", "--", "\":", "://"].iter().any(|sign| value.contains(sign)) {
        return Vec::new();
    }
    let named = pairs(&WORD, value).filter(|(name, value)| is_login(name, value));
    named.map(|(_, value)| value).chain(in_addresses(value)).collect()
}

/// The forms of address that shapes do not know: without a scheme, with a token for a user, or with one in the path.
fn in_addresses(text: &str) -> impl Iterator<Item = &str> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?x) (?:^|[\s='"]) [\w.-]+ : ([^\s/]\S*) @ (?: \w+\( | / | [\w.-]+ (?: :\d+\b | / ) )
            | :// ([^\s/:@]+) :@
            | :// [^\s/]+ /t/ ([\w-]{6,}) /[A-Za-z]"#,
        )
    });
    let found = ADDRESS.captures_iter(text.as_bytes());
    found.filter_map(|groups| text.get(groups.iter().skip(1).flatten().next()?.range())).filter(|it| !is_stand_in(it))
}

/// The first two groups that take part in each match.
fn pairs<'a>(form: &'a Regex, text: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    form.captures_iter(text.as_bytes()).filter_map(|groups| {
        let mut parts = groups.iter().skip(1).flatten().map(|part| text.get(part.range()));
        parts.next()?.zip(parts.next()?)
    })
}

//! Finds secrets by their well-known shapes, in time linear in the text.
//!
//! Names alone prove nothing: `token: str = ""` and `password = read()` are ordinary code, and a diff with holes in it
//! cannot be reviewed. Line breaks are never part of a secret, so a redacted diff keeps its shape.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

pub(super) const REDACTED: &str = "[REDACTED]";

/// Each alternative is sure to match once its minimum length is read. One that could still fail far ahead would be
/// scanned again after every other match, so those are patterns of their own. Where a prefix is unmistakable
/// the minimum is well short of a whole token, since an excerpt of a long line may have cut one.
const TOKENS: &str = r"(?x)
      (?:AKIA|ASIA)[A-Z2-7]{16}\b                           # AWS
    | gh[pousr]_[A-Za-z0-9]{16,} | github_pat_\d\w{16,}
    | gl(?:pat|rt|dt|ptt)-[\w-]{20,}                        # GitLab
    | xox[abeprs]-\d[A-Za-z0-9-]{16,} | xapp-\d-[A-Za-z0-9-]{16,}
    | xai-[A-Za-z0-9]{24,}
    | sk-(?:ant-[a-z]{3,5}\d\d|proj|svcacct|admin|or-v1)-[\w-]{20,} | \bsk-[A-Za-z0-9]{32,}
    | [sr]k_(?:live|test)_[A-Za-z0-9]{20,} | whsec_[A-Za-z0-9]{32,}
    | AIza[\w-]{20,} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{16,} # Google
    | npm_[A-Za-z0-9]{36,} | pypi-AgE[\w-]{20,} | hf_[A-Za-z0-9]{34,} | gsk_[A-Za-z0-9]{40,}
    | SG\.[\w-]{22}\.[\w-]{43,}                             # SendGrid
    | do[opr]_v1_[a-f0-9]{32,} | shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32,} | hv[sb]\.[\w-]{40,}
    | dckr_pat_[\w-]{27,} | AGE-SECRET-KEY-1[A-Z0-9]{20,}";

/// In these the secret is the last group, or the whole match if there is none.
static SHAPES: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        TOKENS,
        r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}",
        // A password that starts like `$VAR`, `{name}`, `%s` or `<password>` is a placeholder.
        r#"://[^\s:/"'`]*:((?:[^\s/"'`$%{<*\[\#]|%[0-9A-F]{2})[^\s/"'`{]*)@[\w\[$\{]"#,
        r#"(?x)(?:
              (?i:authorization) ["']?\ *[:=]\ *["']? (?:Bearer|Basic|token)\x20
            | (?i:aws_secret_access_key) ["']?\ *[:=]\ *["']? | AccountKey= | hooks\.slack\.com/services/
        ) ([A-Za-z0-9+/]{20}[\w+/=.~-]*)"#,
    ]
    .map(pattern)
});

/// The edges of a private key, and the long base64 lines that it is made of.
static KEY_EDGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY( BLOCK)?-----"));
static KEY_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9+/=]{48,}"));

/// What may stand between two lines of one key: PEM headers, quotes and indentation, a log's prefix.
const KEY_GAP: usize = 160;

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile them all")]
pub(super) fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).build().expect("a valid pattern")
}

/// Replaces well-known token formats, private keys and the passwords in URLs.
pub fn redact(text: &str) -> Cow<'_, str> {
    let secrets = find_secrets(text.as_bytes());
    if secrets.is_empty() { text.into() } else { without(text.as_bytes(), 0..text.len(), &secrets).into() }
}

/// The part `range` of `text`, with whatever overlaps one of `secrets` replaced.
pub(super) fn without(text: &[u8], range: Range<usize>, secrets: &[Range<usize>]) -> String {
    let (mut result, mut at) = (String::new(), range.start);
    for secret in secrets.iter().filter(|secret| secret.start < range.end && range.start < secret.end) {
        result += &String::from_utf8_lossy(&text[at..secret.start.max(at)]);
        result += REDACTED;
        at = secret.end.min(range.end);
    }
    result + &String::from_utf8_lossy(&text[at..range.end])
}

/// Where the secrets are, in order and apart.
pub(super) fn find_secrets(text: &[u8]) -> Vec<Range<usize>> {
    let matches = SHAPES.iter().flat_map(|shape| shape.captures_iter(text));
    let mut secrets: Vec<_> = matches.filter_map(|groups| Some(groups.iter().last()??.range())).collect();
    secrets.extend(key_bodies(text).into_iter().flat_map(|body| base64_words(text, body)));
    secrets.sort_by_key(|secret| secret.start);
    secrets.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    secrets
}

/// Chains of long base64 lines that touch a key's edge. One edge is enough, as a hunk or an excerpt may lack the other.
fn key_bodies(text: &[u8]) -> Vec<Range<usize>> {
    let edges: Vec<_> = KEY_EDGE.find_iter(text).collect();
    let is_begin = |edge: &regex::bytes::Match| edge.as_bytes().starts_with(b"-----BEGIN");
    let mut bodies = Vec::new();
    for index in 0..=edges.len() {
        let (before, after) = (index.checked_sub(1).map(|index| &edges[index]), edges.get(index));
        let between = before.map_or(0, |edge| edge.end())..after.map_or(text.len(), |edge| edge.start());
        let (follows_begin, precedes_end) = (before.is_some_and(is_begin), after.is_some_and(|edge| !is_begin(edge)));
        if !follows_begin && !precedes_end {
            continue;
        }
        for chain in chains(text, between.clone()) {
            if precedes_end && between.end - chain.end <= KEY_GAP {
                // The last line is a short one.
                bodies.push(chain.start..between.end);
            } else if follows_begin && chain.start - between.start <= KEY_GAP {
                bodies.push(chain);
            }
        }
    }
    bodies
}

fn chains(text: &[u8], within: Range<usize>) -> Vec<Range<usize>> {
    let mut chains: Vec<Range<usize>> = Vec::new();
    for line in KEY_LINE.find_iter(&text[within.clone()]) {
        let line = within.start + line.start()..within.start + line.end();
        match chains.last_mut() {
            Some(chain) if line.start - chain.end <= KEY_GAP => chain.end = line.end,
            _ => chains.push(line),
        }
    }
    chains
}

fn base64_words(text: &[u8], body: Range<usize>) -> Vec<Range<usize>> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9+/=]{4,}"));
    let words = WORD.find_iter(&text[body.clone()]).map(|word| {
        let start = body.start + word.start();
        // Keep a diff's `+` and the `n` of an escaped line break.
        let is_framing = matches!(text[..=start], [.., b'\n', b'+'] | [.., b'\\', b'n']);
        start + usize::from(is_framing)..body.start + word.end()
    });
    words.collect()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Put together here, so that no scanner takes this file for a leak.
    pub fn token(prefix: &str, length: usize) -> String {
        prefix.chars().chain("Zq7Xk2Vb9".chars().cycle().take(length)).collect()
    }

    pub fn private_key(line_prefix: &str, line_end: &str) -> String {
        let edge = |word| format!("-----{word} RSA PRIVATE KEY-----");
        let lines = [edge("BEGIN"), token("MII", 61), token("", 64), token("/", 63), token("", 10) + "==", edge("END")];
        lines.map(|line| format!("{line_prefix}{line}{line_end}")).concat()
    }

    #[test]
    fn well_known_tokens_go_and_their_surroundings_stay() {
        let tokens = [
            format!("AKIA{}", "QX7Z".repeat(4)),
            token("ghp_", 36),
            token("github_pat_11", 80),
            token("ghp_", 20),
            token("glpat-", 20),
            token("xoxb-1234-", 24),
            token("xai-", 80),
            token("sk-ant-api03-", 90),
            token("sk-proj-", 120),
            token("sk-", 48),
            token("sk_live_", 24),
            token("AIza", 35),
            token("npm_", 36),
            token("pypi-AgE", 90),
            token("hf_", 34),
            [token("eyJ", 20), token("eyJ", 40), token("", 43)].join("."),
        ];
        for token in tokens {
            assert_eq!(redact(&format!("é = \"{token}\", é")), "é = \"[REDACTED]\", é", "{token}");
        }
    }

    #[test]
    fn a_secret_known_by_its_place_goes_alone() {
        let secret = token("", 40);
        for (before, after) in [
            ("postgres://app:", "@db:5432/app"),
            ("redis://:", "@[::1]"),
            ("https://me@corp:p@ss", "@host/a@b"),
            ("curl -H 'Authorization: Bearer ", "' url"),
            ("{\"authorization\": \"Basic ", "\"}"),
            ("aws_secret_access_key = ", "\n"),
        ] {
            let kept = before.trim_end_matches("p@ss");
            assert_eq!(redact(&format!("{before}{secret}{after}")), format!("{kept}[REDACTED]{after}"));
        }
    }

    #[test]
    fn a_private_key_goes_however_it_is_framed_or_cut() {
        for (prefix, end) in [("", "\n"), ("+", "\r\n"), ("", "\\n"), ("-    \"", "\\n\"\n"), ("E   ", "\n")] {
            let key = private_key(prefix, end);
            let (without_begin, without_end) = (&key[key.find("MII").unwrap()..], &key[..key.rfind('/').unwrap() + 64]);
            for text in [&key, without_begin, without_end] {
                let redacted = redact(text);
                assert!(!redacted.contains("Zq7"), "{redacted}");
                assert_eq!(redacted.lines().count(), text.lines().count());
            }
        }
        assert!(redact(&private_key("+", "\n")).lines().all(|line| line.starts_with('+')));
    }

    #[test]
    fn ordinary_code_is_left_alone() {
        let certificate = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----", token("", 64));
        for code in [
            "token: str = \"\"",
            "password = read_password(prompt)",
            "api_key = os.environ[\"XAI_API_KEY\"]",
            "const task-0123456789abcdef0123456789abcdef = 'sk-learn-is-not-a-secret-but-a-long-name'",
            "f\"postgres://{user}:{password}@{host}\" mysql://root:$PASSWORD@db ftp://%s:%s@%s a://u:<password>@h",
            "http://localhost:5173/@vite/client ssh://git@host:22/repo",
            "headers = {\"Authorization\": f\"Bearer {token}\"}",
            "authorization = buildAuthorizationHeader(user)",
            "authorization: defaultAuthorizationProvider,",
            "if line == \"-----BEGIN PRIVATE KEY-----\": start()\nelif line == \"-----END PRIVATE KEY-----\": stop()",
            "commit 9f8e7d6c5b4a39281706f5e4d3c2b1a098765432",
            &certificate,
            &format!("integrity: {}==", token("sha512-", 86)),
        ] {
            assert_eq!(redact(code), code);
        }
    }

    /// A quadratic scan of any of these would take hours.
    #[test]
    fn megabytes_of_near_misses_finish() {
        let jwt_then_token = format!("eyJ{}-", token("ghp_", 36));
        for unit in ["eyJ", "://a:b", "-----BEGIN PRIVATE KEY-----", "Authorization:", "sk-", &jwt_then_token] {
            let text = unit.repeat(1_000_000 / unit.len());
            assert_eq!(redact(&text).contains(REDACTED), unit == jwt_then_token);
        }
    }
}

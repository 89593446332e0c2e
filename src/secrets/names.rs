//! What the name of a variable, a setting or a header says about its value.

/// The last word of a name that describes a secret and does not hold it, as in `TOKEN_FILE` or `PASSWORD_MIN_LENGTH`.
const DESCRIPTIONS: &str = "alg algorithm alias arn audience backend class cmd command count dir domain enabled endpoint \
    env expiration expires expiry field file filename format header host id issuer kind label len length lifetime limit \
    method mode name param path pattern policy port prefix prompt provider rate regex region required scope seconds size \
    sock store timeout ttl type uri url user username var version";

/// The words that make `key` a credential. Alone it is as likely to be the key of a map or a cache.
const KEY_QUALIFIERS: &str = "access account admin api app auth client deploy encrypted encryption license master \
    private read secret service signing subscription write";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SecretName {
    /// Often a secret in a variable, and seldom in code: `STRIPE_KEY`, but also `cache_key`.
    Doubtful,
    /// A machine made the value, so an ordinary word in its place is a stand-in.
    Token,
    /// A person may have chosen the value, so even an ordinary word can be the real thing.
    Password,
}

/// `None` for a name that suggests no secret.
pub(super) fn classify(name: &str) -> Option<SecretName> {
    let words = words(name);
    let last = words.last()?;
    if words.iter().any(|word| is_among(word, "public publishable")) || is_among(name, "PWD OLDPWD") {
        return None;
    }
    if is_among(last, DESCRIPTIONS) {
        // Whoever has the address of a webhook can post to it.
        return (last == "url" && words.iter().any(|word| word == "webhook")).then_some(SecretName::Doubtful);
    }
    let is_qualified = |word: &str| is_among(word, KEY_QUALIFIERS);
    let of_word = |(index, word): (usize, &String)| {
        let ends_with = |endings: &str| endings.split(' ').any(|ending| word.ends_with(ending));
        if ends_with("password passwd passphrase") || is_among(word, "pass pwd pw sshpass") {
            Some(SecretName::Password)
        } else if ends_with("token secret") || is_among(word, "pat credential credentials creds") {
            Some(SecretName::Token)
        } else if let Some(start) = word.strip_suffix("key") {
            let is_credential = is_qualified(start) || words[..index].last().is_some_and(|before| is_qualified(before));
            (is_credential || start.is_empty()).then_some(if is_credential {
                SecretName::Token
            } else {
                SecretName::Doubtful
            })
        } else if word == last && is_among(word, "auth authorization") || word == "auth" && last == "ident" {
            Some(SecretName::Token)
        } else {
            (word == last && is_among(word, "cookie jwt keys salt secrets webhook")).then_some(SecretName::Doubtful)
        }
    };
    words.iter().enumerate().filter_map(of_word).max()
}

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// In lower case and without digits: `app_config__authToken2` gives `app`, `config`, `auth` and `token`.
fn words(name: &str) -> Vec<String> {
    let parts = name.as_bytes().split(|byte| !byte.is_ascii_alphabetic());
    let words = parts.flat_map(|part| part.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase())));
    words.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase()).collect()
}

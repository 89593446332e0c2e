//! What is secret, and how it is kept out of text.
//!
//! There are two nets. The first is the values that this process *knows* to be secret, from its variables and from the
//! files that it was shown: they are found wherever they stand. The second is *shapes*, such as a vendor's token or a
//! password in a URL, for the secrets that nobody declared.
//!
//! Known values live in memory only. A job's supervisor therefore redacts them in what it stores, and a process that
//! pages those files later needs to know nothing.

mod credentials;
mod file_names;
mod known;
mod logins;
mod names;
mod private_keys;
mod redaction;
mod shapes;
mod values;
mod variables;

pub use credentials::{file_holds_login, is_credential, settings_hold_secret};
pub use file_names::{has_credential_name, has_settings_name};
pub use known::{Origins, is_copy_of_credential, learn_file, learn_git_config, learn_variables, origins};
pub use redaction::{
    REDACTED, Redacting, find_secrets, known_values_in, redact, redact_known, redact_known_bytes, scrub_file, without,
};
pub use variables::{is_secret_variable, is_withheld_from_tests};

#[cfg(test)]
pub mod samples;
#[cfg(test)]
mod tests;

//! Tells from a key's name whether its value is a password, a token or a private key.
//!
//! Only the end of a name counts, since that says what the value is: `adminPassword` is one, and `passwordFile` is not.

use super::level::Secrecy;
use crate::settings;

/// The ends of secrets' names, in lower case and without punctuation.
const SECRET_ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "passwordhash",
    "token",
    "privatekey",
    "privatekeydata",
    "privatekeypem",
    "privkey",
    "clientkeydata",
    "secretkey",
    "secretkeybase",
    "secretaccesskey",
    "apikey",
    "encryptionkey",
    "signingkey",
    "masterkey",
];

/// These are too short to count as the end of a longer word, such as `bypass`.
const SECRET_LAST_WORDS: &[&str] = &["pass", "pwd"];

/// A key that ends in `secret` mostly holds the name of a Secret. After one of these words, it holds the value.
const WORDS_BEFORE_SECRET: &[&str] = &[
    "api", "app", "client", "consumer", "cookie", "hmac", "jwt", "key", "oauth", "session", "shared", "signing",
    "webhook",
];

/// These end as a secret's name does, and name a key of a Secret, a directive of nginx or a directory.
const ORDINARY_ENDINGS: &[&str] = &["passwordsecretkey", "tokensecretkey", "proxypass", "fastcgipass", "uwsgipass"];

/// Every name that the rules above call a secret's contains one of these.
const SECRET_STEMS: &[&str] = &["key", "pass", "pwd", "secret", "token"];

/// Values that switch a feature or grant a permission, as in `automountServiceAccountToken` and `id-token`.
const SWITCHES: &[&str] = &["true", "false", "yes", "no", "on", "off", "null", "~", "none", "read", "write"];

/// What the name of a key, a variable or a flag says of its value. The repository's settings come first.
pub fn secrecy_of_name(name: &str) -> Secrecy {
    let settings = &settings::current().secrets;
    if settings.hide.has_key(name) {
        Secrecy::Certain
    } else if is_secret_name(name) && !settings.show.has_key(name) {
        Secrecy::ByName
    } else {
        Secrecy::None
    }
}

/// Whether any word of a text may be a secret's name. This is much quicker than asking about each word.
pub fn may_name_a_secret(text: &str) -> bool {
    let lower_case = text.to_ascii_lowercase();
    !settings::current().secrets.hide.keys.is_empty() || SECRET_STEMS.iter().any(|stem| lower_case.contains(stem))
}

fn is_secret_name(name: &str) -> bool {
    let name = name.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
    let ends_with = |text: &str, ending: &str| without_ending(text, ending).is_some();
    let singular = without_ending(name, "s").unwrap_or(name);
    let has_secret_ending = if let Some(before) = without_ending(name, "secret") {
        WORDS_BEFORE_SECRET.iter().any(|word| ends_with(before, word)) || is_secret_variable(name)
    } else {
        SECRET_ENDINGS.iter().any(|ending| ends_with(singular, ending))
            || SECRET_LAST_WORDS.iter().any(|word| ends_with(name, word) && has_last_word_of(name, word.len()))
            || name.ends_with("tls.key")
    };
    has_secret_ending
        && !name.to_ascii_lowercase().contains("existing")
        && !ORDINARY_ENDINGS.iter().any(|ending| ends_with(name, ending))
}

/// What is left of a name without an ending of lower-case letters. The name's case and punctuation are ignored, so
/// `MY_API_KEY` without `apikey` is `MY_`. It is `None` if the name ends otherwise.
#[inline]
fn without_ending<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let mut rest = name.as_bytes();
    for wanted in ending.bytes().rev() {
        let position = rest.iter().rposition(u8::is_ascii_alphabetic)?;
        if rest[position].to_ascii_lowercase() != wanted {
            return None;
        }
        rest = &rest[..position];
    }
    name.get(..rest.len())
}

/// In an environment variable, `SECRET` is the value, unless it is one of the usual kinds of Kubernetes Secret.
fn is_secret_variable(name: &str) -> bool {
    name.ends_with("SECRET") && !name.ends_with("TLS_SECRET") && !name.ends_with("PULL_SECRET")
}

/// Whether the last `length` bytes of a name are a word of their own, as in `db_pass` and `dbPass`.
fn has_last_word_of(name: &str, length: usize) -> bool {
    let (before, word) = name.as_bytes().split_at(name.len().saturating_sub(length));
    before.last().is_none_or(|previous| {
        !previous.is_ascii_alphabetic()
            || previous.is_ascii_lowercase() && word.first().is_some_and(u8::is_ascii_uppercase)
    })
}

/// Whether a value gives nothing away, although its key's name is a secret's.
pub fn is_harmless(name: &str, value: &str) -> bool {
    let is_count = name.to_ascii_lowercase().ends_with("tokens") && value.parse::<u32>().is_ok();
    is_count || is_empty_or_reference(value) || SWITCHES.iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// Whether a value is empty, or only says where the secret comes from: `$NAME`, `${NAME}`, `$(NAME)` or `{{ … }}`.
pub fn is_empty_or_reference(value: &str) -> bool {
    let value = value.trim();
    let between = |open: &str, close: char| value.strip_prefix(open)?.strip_suffix(close);
    if let Some(template) = between("{{", '}').or(between("${{", '}')) {
        return template.ends_with('}');
    }
    if let Some(variable) = between("${", '}').or(between("$(", ')')) {
        // A colon starts a default value, which is a secret of its own.
        return variable.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    }
    let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    value.is_empty() || value.strip_prefix('$').is_some_and(is_variable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_name_decides() {
        let secret = "password adminPassword DB_PASSWORD_2 PGPASSWORD spring.datasource.password db_pass smtpPass \
                      tokens bearer_token --api-key privateKey AWS_SECRET_ACCESS_KEY clientSecret AUTH_SECRET tls.key";
        for name in secret.split(' ') {
            assert!(is_secret_name(name), "{name}");
        }
        let ordinary = "secretName secret existingSecret tlsSecret imagePullSecrets passwordKey passwordFile key \
                        existingSecretKey passwordSecretKey tokenUrl bypass proxy_pass publicKey secretKeyRef pässe";
        for name in ordinary.split(' ') {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn the_quick_test_of_a_text_knows_every_ending() {
        for name in SECRET_ENDINGS.iter().chain(SECRET_LAST_WORDS).chain(&["clientSecret", "tls.key"]) {
            assert!(may_name_a_secret(&name.to_uppercase()), "{name}");
        }
        assert!(!may_name_a_secret("replicas: 2"));
    }

    #[test]
    fn a_reference_or_a_switch_is_harmless() {
        for value in ["", "${DB_PASSWORD}", "$(PW)", "$PW", "{{ .Values.pw }}", "${{ secrets.PW }}", "False"] {
            assert!(is_harmless("password", value), "{value}");
        }
        for value in ["${PW:-hunter2}", "$2a$10$abc", "$ecret", "1234"] {
            assert!(!is_harmless("password", value), "{value}");
        }
        assert!(is_harmless("max_tokens", "1234"));
    }
}

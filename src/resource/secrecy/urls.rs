//! Masks the credentials of the URLs in a text.

use std::borrow::Cow;

use super::level::{MASK, Secrecy};
use super::names::{is_empty_or_reference, secrecy_of_name};

/// In a query these are credentials, although as keys elsewhere they are none.
const SECRET_PARAMETERS: &[&str] = &["key", "secret", "sig", "signature", "x-amz-signature", "x-goog-signature"];

/// The text with the login and the secret parameters of each URL masked.
pub fn masked_urls(text: &str) -> Cow<'_, str> {
    if !text.contains("://") {
        return text.into();
    }
    let mut pieces = text.split("://");
    let mut before = pieces.next().unwrap_or_default();
    let mut masked = before.to_owned();
    for piece in pieces {
        let end = piece.find(|c: char| c.is_whitespace() || "\"<>`".contains(c)).unwrap_or(piece.len());
        let (url, after) = piece.split_at(end);
        masked.push_str("://");
        let address = match split_login(url) {
            Some((login, address)) if is_secret_login(before, login) => {
                masked.push_str(MASK);
                masked.push('@');
                address
            }
            _ => url,
        };
        masked.extend(address.split_inclusive(['?', '&', ';', '#']).map(masked_parameter));
        masked.push_str(after);
        before = piece;
    }
    masked.into()
}

/// Splits `user:password@host/path` at its `@`. It is `None` if there is no login.
fn split_login(url: &str) -> Option<(&str, &str)> {
    let authority = url.split(['/', '?', '#']).next()?;
    // What follows a colon and is no port is the start of a password with a character that should have been escaped.
    let is_port = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit()) || is_empty_or_reference(text);
    let has_password = !authority.starts_with('[') && authority.split_once(':').is_some_and(|(_, rest)| !is_port(rest));
    let at = authority.rfind('@').or_else(|| url.rfind('@').filter(|_| has_password))?;
    let (login, address) = (&url[..at], &url[at + 1..]);
    // In `docker://alpine:3@sha256:…`, the `@` starts an image's digest.
    (!address.starts_with("sha256:")).then_some((login, address))
}

/// Over HTTP, a token often takes the place of the user's name. Elsewhere a name alone is only an account.
fn is_secret_login(up_to_scheme: &str, login: &str) -> bool {
    match login.split_once(':') {
        Some((_, password)) if !password.is_empty() => !is_empty_or_reference(password),
        _ => ["http", "https"].iter().any(|scheme| up_to_scheme.ends_with(scheme)) && !is_empty_or_reference(login),
    }
}

/// Masks one part of a URL if it is a secret's `name=value`. It may end with the character that starts the next part.
fn masked_parameter(part: &str) -> String {
    let parameter = part.trim_end_matches(['?', '&', ';', '#']);
    if let Some((name, value)) = parameter.split_once('=')
        && (secrecy_of_name(name) != Secrecy::None || SECRET_PARAMETERS.contains(&&*name.to_ascii_lowercase()))
        && !is_empty_or_reference(value)
    {
        return format!("{name}={MASK}{}", &part[parameter.len()..]);
    }
    part.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked() {
        for (given, shown) in [
            ("see postgres://app:p@ss@db:5432/x now", "see postgres://(hidden)@db:5432/x now"),
            ("redis://:word@a,https://token@b/c", "redis://(hidden)@a,https://(hidden)@b/c"),
            ("amqp://me:ab/cd@mq/v", "amqp://(hidden)@mq/v"),
            ("https://a/b?x=1&access_token=t&sig=s#top", "https://a/b?x=1&access_token=(hidden)&sig=(hidden)#top"),
            ("jdbc:sqlserver://db;user=a;password=b", "jdbc:sqlserver://db;user=a;password=(hidden)"),
        ] {
            assert_eq!(masked_urls(given), shown);
        }
    }

    #[test]
    fn accounts_and_references_stay() {
        let urls = "ssh://git@a/b postgres://app:${PW}@db http://[::1]:80/a@b https://a:8443/@b?ref=v1 \
                    docker://alpine:edge@sha256:00 http://a:$(PORT)/b@c";
        assert_eq!(masked_urls(urls), urls);
    }
}

//! Takes credentials out of the URLs of repositories.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// The URL without the parts that can hold a password or a token: the login, the query and the fragment.
///
/// A token often takes the place of the user's name, so that goes too, except for SSH, where it is only an account.
/// Paths and addresses such as `git@host:app.git` stay as they are.
pub fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    if scheme == "file" {
        return url.to_owned();
    }
    let (login, address) = split_login(rest);
    let address = address.split(['?', '#']).next().unwrap_or_default();
    match login.split(':').next() {
        Some(account) if scheme.contains("ssh") && !account.is_empty() => format!("{scheme}://{account}@{address}"),
        _ => format!("{scheme}://{address}"),
    }
}

/// Splits `user:password@host/path` at its `@`. The login is empty if there is none.
fn split_login(rest: &str) -> (&str, &str) {
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    if let Some(at) = authority.rfind('@') {
        return (&rest[..at], &rest[at + 1..]);
    }
    // What follows a colon and is no port is the start of a password with a character that should have been escaped.
    let has_password = !authority.starts_with('[')
        && authority.split_once(':').is_some_and(|(_, port)| !port.bytes().all(|byte| byte.is_ascii_digit()));
    match rest.rsplit_once('@') {
        Some(parts) if has_password => parts,
        _ => ("", rest),
    }
}

/// The text, such as a message of Git's, without the credentials of any URL in it.
pub fn scrub_urls(text: &str) -> String {
    static URL: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"[a-z][a-z0-9+]*://\S*[^\s':,.]").ok());
    if !text.contains("://") {
        return text.to_owned();
    }
    let Some(pattern) = &*URL else { return String::new() };
    pattern.replace_all(text, |found: &Captures| without_credentials(&found[0])).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_keeps_no_credential() {
        for (given, kept) in [
            ("https://me:p@ss@example.com/a.git?token=t", "https://example.com/a.git"),
            ("https://token@example.com:8443/a@b#c", "https://example.com:8443/a@b"),
            ("https://me:ab/cd@example.com/a", "https://example.com/a"),
            ("http://[::1]:80/a@b", "http://[::1]:80/a@b"),
            ("ssh://git:word@example.com/a", "ssh://git@example.com/a"),
            ("git@example.com:a.git", "git@example.com:a.git"),
            ("file:///srv/a#1", "file:///srv/a#1"),
        ] {
            assert_eq!(without_credentials(given), kept);
        }
    }

    #[test]
    fn a_message_keeps_its_other_words() {
        let message = "unable to access 'https://t@example.com/a?key=k/': no, nor HEAD@{1}";
        assert_eq!(scrub_urls(message), "unable to access 'https://example.com/a': no, nor HEAD@{1}");
    }
}

//! Chooses the proxy for a server from the environment, by the rules of Go's HTTP client, which kubectl uses.

use std::net::IpAddr;

use anyhow::{Context, Result};
use http::Uri;

/// Parses a URL. Without a scheme it is one of plain HTTP, for a proxy as for a server.
pub fn parse_url(text: &str) -> Option<Uri> {
    if text.contains("://") { text.parse().ok() } else { format!("http://{text}").parse().ok() }
}

/// The proxy through which `server` is reached, if any. `variable` looks up an environment variable.
pub fn proxy_for(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Uri>> {
    let in_either_case =
        |name: &str| [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|value| !value.is_empty());
    let (name, default_port) =
        if server.scheme_str() == Some("https") { ("HTTPS_PROXY", 443) } else { ("HTTP_PROXY", 80) };
    let (host, port) = (host_of(server), server.port_u16().unwrap_or(default_port));
    let exemptions = in_either_case("NO_PROXY").unwrap_or_default().to_lowercase();
    if is_loopback(server) || exemptions.split(',').any(|entry| exempts(entry.trim(), &host, port)) {
        return Ok(None);
    }
    // The error does not quote the value, which may hold a password.
    in_either_case(name).map(|proxy| parse_url(&proxy).with_context(|| format!("{name} is not a URL"))).transpose()
}

/// Whether a URL names this machine.
pub fn is_loopback(url: &Uri) -> bool {
    let host = host_of(url);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
}

fn host_of(url: &Uri) -> String {
    url.host().unwrap_or("").trim_matches(['[', ']']).to_lowercase()
}

/// Whether one entry of `NO_PROXY` covers a host and a port. An entry that makes no sense covers nothing.
fn exempts(entry: &str, host: &str, port: u16) -> bool {
    if entry == "*" {
        return true;
    }
    if let Some((network, prefix_length)) = entry.split_once('/') {
        return is_in_network(host, network, prefix_length).unwrap_or(false);
    }
    let name = match entry.rsplit_once(':') {
        Some((name, only_port)) if entry.parse::<IpAddr>().is_err() => {
            if only_port != port.to_string() {
                return false;
            }
            name.trim_matches(['[', ']'])
        }
        _ => entry,
    };
    if let Ok(address) = host.parse::<IpAddr>() {
        return name.parse() == Ok(address);
    }
    match name.strip_prefix("*.").or(name.strip_prefix('.')) {
        Some(domain) => host.ends_with(&format!(".{domain}")),
        None => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
    }
}

/// Whether a host is an address in a network such as `10.0.0.0/8`. None if the two cannot be compared.
fn is_in_network(host: &str, network: &str, prefix_length: &str) -> Option<bool> {
    let common_bits = match (host.parse().ok()?, network.parse().ok()?) {
        (IpAddr::V4(host), IpAddr::V4(network)) => (host.to_bits() ^ network.to_bits()).leading_zeros(),
        (IpAddr::V6(host), IpAddr::V6(network)) => (host.to_bits() ^ network.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(common_bits >= prefix_length.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy(server: &str, variables: &[(&str, &str)]) -> Option<String> {
        let variable = |name: &str| variables.iter().find(|(own, _)| *own == name).map(|(_, value)| value.to_string());
        proxy_for(&server.parse().unwrap(), variable).unwrap().map(|proxy| proxy.to_string())
    }

    #[test]
    fn the_scheme_of_the_server_picks_the_variable() {
        let variables = [("HTTPS_PROXY", ""), ("https_proxy", "secure:3128"), ("HTTP_PROXY", "socks5://plain:1080")];
        assert_eq!(proxy("https://api.example", &variables).unwrap(), "http://secure:3128/");
        assert_eq!(proxy("http://api.example", &variables).unwrap(), "socks5://plain:1080/");
        assert_eq!(proxy("http://api.example", &variables[..2]), None);
    }

    #[test]
    fn loopback_and_what_no_proxy_lists_are_reached_directly() {
        for (server, no_proxy, is_direct) in [
            ("127.0.0.2:6443", "", true),
            ("[::1]:6443", "", true),
            ("localhost", "", true),
            ("api.corp.example", "", false),
            ("api.corp.example", "a, *", true),
            ("api.corp.example", ",<local>, CORP.example,", true),
            ("api.corp.example", "orp.example", false),
            ("api.corp.example", "*.corp.example", true),
            ("corp.example", ".corp.example", false),
            ("corp.example", "corp.example:443", true),
            ("corp.example:6443", "corp.example:443", false),
            ("192.0.2.9", "192.0.2.0/28", true),
            ("192.0.2.16", "192.0.2.0/28", false),
            ("192.0.2.9:6443", "192.0.2.9:6443", true),
            ("192.0.2.9", ".2.9", false),
            ("[2001:db8::1]", "2001:db8::/32", true),
            ("[2001:db8::1]", "2001:db8::1", true),
            ("[2001:db8::1]", "[2001:db8::1]:443", true),
        ] {
            let found = proxy(&format!("https://{server}"), &[("HTTPS_PROXY", "proxy"), ("no_proxy", no_proxy)]);
            assert_eq!(found.is_none(), is_direct, "{server} with {no_proxy}");
        }
    }
}

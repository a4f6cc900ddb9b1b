//! A server on loopback that answers just enough for ConfigMaps and Secrets to be applied, and keeps nothing.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::json;

#[derive(Clone)]
pub struct Request {
    /// The first line and the headers, whose names are in lower case.
    pub head: String,
    pub body: String,
    pub time: Instant,
}

/// Given a request's head, it may return the status and the headers to answer with, such as `200 OK\r\nwarning: …`.
type Rule = Box<dyn FnMut(&str) -> Option<String> + Send>;

pub struct Mock {
    /// The host and the port.
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    pub fn new() -> Mock {
        Mock::with_rule(Box::new(|_| None))
    }

    pub fn with_rule(mut rule: Rule) -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Mock { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let _ = serve(client, &mut rule, &requests);
            }
        });
        mock
    }

    /// The requests since the last call whose heads contain `part`.
    pub fn take(&self, part: &str) -> Vec<Request> {
        self.requests.lock().unwrap().drain(..).filter(|request| request.head.contains(part)).collect()
    }
}

fn serve(mut client: TcpStream, rule: &mut Rule, requests: &Mutex<Vec<Request>>) -> std::io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?);
    // A TLS handshake starts with this byte, and has no lines to wait for.
    let is_tls = reader.fill_buf()?.first() == Some(&0x16);
    let lines = (&mut reader).lines().take(if is_tls { 0 } else { usize::MAX }).map_while(Result::ok);
    let lines: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let length = lines.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let (head, mut body) = (lines.join("\n"), String::new());
    reader.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    requests.lock().unwrap().push(Request { head: head.clone(), body: body.clone(), time: Instant::now() });
    let kind = |kind: &str| json!({"kind": kind, "name": format!("{}s", kind.to_lowercase()), "namespaced": true});
    let kinds = json!({"resources": [kind("ConfigMap"), kind("Secret"), kind("ResourceGroup")]});
    let (status, answer) = match head.split(' ').collect::<Vec<_>>()[..] {
        ["PATCH", ..] => ("200 OK", body),
        ["GET", "/api" | "/api/v1" | "/apis/kpt.dev/v1alpha1", ..] => ("200 OK", kinds.to_string()),
        _ => ("404 Not Found", String::new()),
    };
    let status = rule(&head).unwrap_or(status.to_owned());
    write!(client, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{answer}", answer.len())
}

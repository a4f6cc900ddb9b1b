//! Stands between the program and the real server, and lets a test spoil single requests.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::site::Site;

pub enum Fate {
    Pass,
    /// The server never sees it.
    Answer(u16),
    /// The server carries it out, and the connection breaks before the answer.
    LoseAnswer,
    /// The answer ends as soon as the server pauses.
    CutShort,
}

/// Given a request's first line.
type Rule = Box<dyn FnMut(&str) -> Fate + Send>;

pub struct Relay {
    /// It takes care of TLS and of credentials.
    proxy: Child,
    rule: Arc<Mutex<Rule>>,
}

impl Relay {
    /// `--context relay` then goes through it.
    pub fn new(site: &Site) -> Relay {
        let mut proxy =
            site.command("exec kubectl proxy --port 0").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let greeting = BufReader::new(proxy.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let server = greeting.rsplit(' ').next().unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        site.run(&format!("kubectl config set-cluster relay --server http://{}", listener.local_addr().unwrap()));
        site.run(&format!(
            "kubectl config set-context relay --cluster relay --user test --namespace {}",
            site.namespace
        ));
        let rule: Arc<Mutex<Rule>> = Arc::new(Mutex::new(Box::new(|_| Fate::Pass)));
        let shared = rule.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (rule, server) = (shared.clone(), server.clone());
                std::thread::spawn(move || serve(client, &server, &rule));
            }
        });
        Relay { proxy, rule }
    }

    pub fn set(&self, rule: impl FnMut(&str) -> Fate + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let _ = self.proxy.kill().and_then(|()| self.proxy.wait());
    }
}

fn serve(mut client: TcpStream, server: &str, rule: &Mutex<Rule>) -> std::io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?);
    let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let Some(fate) = head.first().map(|line| rule.lock().unwrap()(line)) else { return Ok(()) };
    if let Fate::Answer(code) = fate {
        return write!(client, "HTTP/1.1 {code} No\r\nconnection: close\r\n\r\nspoiled with {code}");
    }
    let mut server = TcpStream::connect(server)?;
    server.write_all(&[format!("{}\r\nconnection: close\r\n\r\n", head.join("\r\n")).as_bytes(), &body].concat())?;
    server.set_read_timeout(matches!(fate, Fate::CutShort).then_some(Duration::from_millis(200)))?;
    match fate {
        Fate::LoseAnswer => server.read(&mut [0]).map(drop),
        _ => std::io::copy(&mut server, &mut client).map(drop),
    }
}

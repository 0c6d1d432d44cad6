//! A module registry on loopback, which speaks the two calls of the registry protocol and serves archives.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

pub const HOST: &str = "registry.example.test";

pub enum Release {
    /// A gzipped tar file.
    Archive(Vec<u8>),
    /// The registry sends the engine to this source.
    Elsewhere(String),
}

#[derive(Default)]
pub struct State {
    /// By `NAMESPACE/NAME/SYSTEM`, and then by version.
    pub modules: BTreeMap<String, BTreeMap<String, Release>>,
    pub token: Option<&'static str>,
    /// Each archive stops half-way, until the engine hangs up.
    pub stalls: bool,
    /// The path of each `GET`.
    pub requests: Vec<String>,
}

pub struct Registry {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

impl Registry {
    pub fn start() -> Registry {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let registry = Registry {
            port: listener.local_addr().unwrap().port(),
            state: Arc::default(),
        };
        let state = registry.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || answer(stream, &state));
            }
        });
        registry
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// How many requests had a path that ends like this.
    pub fn count(&self, ending: &str) -> usize {
        let requests = &self.state().requests;
        requests.iter().filter(|it| it.ends_with(ending)).count()
    }

    /// A CLI configuration that names the registry, so that it needs no DNS and no TLS.
    pub fn cli_configuration(&self) -> String {
        let url = format!("http://127.0.0.1:{}/modules/", self.port);
        format!("host \"{HOST}\" {{\n  services = {{ \"modules.v1\" = \"{url}\" }}\n}}\n")
    }
}

struct Reply {
    status: &'static str,
    source: String,
    body: Vec<u8>,
}

fn answer(mut stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let (method, rest) = head.first()?.split_once(' ')?;
    let path = rest.split(' ').next()?;
    let mut state = state.lock().unwrap();
    if method == "GET" {
        state.requests.push(path.to_owned());
    }
    let reply = reply_to(path, &head, &state).unwrap_or(Reply {
        status: "404 Not Found",
        source: String::new(),
        body: Vec::new(),
    });
    let stalls = state.stalls && method == "GET" && path.ends_with(".tar.gz");
    drop(state);

    let Reply {
        status,
        source,
        body,
    } = reply;
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nX-Terraform-Get: {source}\r\nConnection: close\r\n\r\n"
    );
    let sent = match method {
        "HEAD" => 0,
        _ if stalls => length / 2,
        _ => length,
    };
    stream
        .write_all(&[head.as_bytes(), &body[..sent]].concat())
        .ok()?;
    if stalls {
        std::io::copy(&mut stream, &mut std::io::sink()).ok()?;
    }
    Some(())
}

fn reply_to(path: &str, head: &[String], state: &State) -> Option<Reply> {
    let reply = |status, source: &str, body| {
        let source = source.to_owned();
        Some(Reply {
            status,
            source,
            body,
        })
    };
    let parts: Vec<&str> = path.strip_prefix("/modules/")?.split('/').collect();
    let (address, call) = parts.split_at_checked(3)?;
    // The engines send no token for the archive itself.
    let has_token = |token| head.contains(&format!("Authorization: Bearer {token}"));
    if !path.ends_with(".tar.gz") && !state.token.is_none_or(has_token) {
        return reply("401 Unauthorized", "", Vec::new());
    }
    let releases = state.modules.get(&address.join("/"))?;
    if call == ["versions"] {
        let versions = releases
            .keys()
            .map(|it| serde_json::json!({ "version": it }));
        let body = serde_json::json!({ "modules": [{ "versions": Vec::from_iter(versions) }] });
        return reply("200 OK", "", body.to_string().into_bytes());
    }
    match (releases.get(*call.first()?)?, *call.get(1)?) {
        (Release::Elsewhere(source), "download") => reply("204 No Content", source, Vec::new()),
        (Release::Archive(_), "download") => reply("204 No Content", "./module.tar.gz", Vec::new()),
        (Release::Archive(bytes), "module.tar.gz") => reply("200 OK", "", bytes.clone()),
        _ => None,
    }
}

//! The gRPC half of a stand-in provider. It runs inside the test, which can therefore see every call.

use prost::Message;
use prost::bytes::Bytes;
use rmpv::Value;
use std::path::Path;
use std::sync::{Arc, Mutex};

/// What the server does when it is asked to validate.
#[derive(Clone, Copy)]
pub enum Conduct {
    Judges(fn(&Value) -> Vec<Complaint>),
    Hangs,
    HangsUp,
    SendsGarbage,
}

pub struct Complaint {
    pub is_error: bool,
    pub words: String,
    /// Names and indexes, joined by dots.
    pub path: &'static str,
}

pub fn error(path: &'static str, words: impl Into<String>) -> Complaint {
    Complaint {
        is_error: true,
        words: words.into(),
        path,
    }
}

#[derive(Clone)]
pub struct Call {
    /// Such as `/tfplugin5.Provider/GetSchema`.
    pub method: String,
    pub request: Vec<u8>,
}

impl Call {
    /// The arguments of a request to validate.
    pub fn arguments(&self) -> Option<Value> {
        let config = match self.is_about_the_provider() {
            true => ProviderRequest::decode(&self.request[..]).unwrap().config?,
            false => Request::decode(&self.request[..]).unwrap().config?,
        };
        Some(rmpv::decode::read_value(&mut &config.msgpack[..]).unwrap())
    }

    fn is_about_the_provider(&self) -> bool {
        self.method.ends_with("ProviderConfig")
    }

    pub fn allows_write_only(&self) -> bool {
        Request::decode(&self.request[..]).unwrap().capabilities == flag(2)
    }
}

pub struct State {
    pub conduct: Conduct,
    /// The type of `size`, in JSON.
    pub size_type: &'static str,
    pub needs_schema_call: bool,
    pub calls: Vec<Call>,
}

#[derive(Message)]
struct Request {
    #[prost(message, optional, tag = "2")]
    config: Option<Config>,
    #[prost(bytes = "vec", tag = "3")]
    capabilities: Vec<u8>,
}

#[derive(Message)]
struct ProviderRequest {
    #[prost(message, optional, tag = "1")]
    config: Option<Config>,
}

#[derive(Message)]
struct Config {
    #[prost(bytes = "vec", tag = "1")]
    msgpack: Vec<u8>,
}

pub fn serve(socket: &Path, state: Arc<Mutex<State>>) {
    let listener = std::os::unix::net::UnixListener::bind(socket).unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build().unwrap();
    std::thread::spawn(move || {
        runtime.block_on(async {
            let listener = tokio::net::UnixListener::from_std(listener).unwrap();
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(converse(stream, state.clone()));
            }
        })
    });
}

async fn converse(stream: tokio::net::UnixStream, state: Arc<Mutex<State>>) -> Option<()> {
    let mut connection = h2::server::handshake(stream).await.ok()?;
    loop {
        let (request, respond) = connection.accept().await?.ok()?;
        let hangs_up = matches!(state.lock().unwrap().conduct, Conduct::HangsUp);
        if hangs_up && request.uri().path().contains("Validate") {
            return None;
        }
        tokio::spawn(answer(request, respond, state.clone()));
    }
}

async fn answer(
    mut request: http::Request<h2::RecvStream>,
    mut respond: h2::server::SendResponse<Bytes>,
    state: Arc<Mutex<State>>,
) -> Option<()> {
    let mut frame = Vec::new();
    while let Some(chunk) = request.body_mut().data().await {
        let chunk = chunk.ok()?;
        request
            .body_mut()
            .flow_control()
            .release_capacity(chunk.len())
            .ok()?;
        frame.extend(chunk);
    }
    // A gRPC frame starts with a flag and a length.
    let call = Call {
        method: request.uri().path().to_owned(),
        request: frame.split_off(5),
    };
    let reply = reply_to(call, &mut state.lock().unwrap());
    let Some(reply) = reply else {
        return std::future::pending().await;
    };
    let head = http::Response::builder().header("content-type", "application/grpc");
    let mut body = respond.send_response(head.body(()).unwrap(), false).ok()?;
    let frame = [&[0][..], &(reply.len() as u32).to_be_bytes(), &reply].concat();
    body.send_data(frame.into(), false).ok()?;
    let mut trailers = http::HeaderMap::new();
    trailers.insert("grpc-status", 0.into());
    body.send_trailers(trailers).ok()
}

fn reply_to(call: Call, state: &mut State) -> Option<Vec<u8>> {
    state.calls.push(call.clone());
    if call.method.ends_with("Schema") {
        return Some(schemas(call.method.starts_with("/tfplugin6"), state));
    }
    match state.conduct {
        Conduct::Judges(rules) => {
            let complaints = rules(&call.arguments()?);
            let tag = if call.is_about_the_provider() { 2 } else { 1 };
            Some(
                complaints
                    .iter()
                    .flat_map(|it| field(tag, diagnostic(it)))
                    .collect(),
            )
        }
        Conduct::SendsGarbage => Some(vec![0xff; 40]),
        Conduct::Hangs | Conduct::HangsUp => None,
    }
}

// The replies are put together by hand from the protocol's field numbers, so that they share nothing with tfguard.

fn field(tag: u8, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = vec![tag << 3 | 2];
    prost::encode_length_delimiter(content.as_ref().len(), &mut bytes).unwrap();
    bytes.extend(content.as_ref());
    bytes
}

fn number(tag: u8, value: u8) -> Vec<u8> {
    vec![tag << 3, value]
}

fn flag(tag: u8) -> Vec<u8> {
    number(tag, 1)
}

fn diagnostic(complaint: &Complaint) -> Vec<u8> {
    let step = |step: &str| match step.parse() {
        Ok(index) => field(1, number(3, index)),
        Err(_) => field(1, field(1, step)),
    };
    let path: Vec<u8> = complaint
        .path
        .split_terminator('.')
        .flat_map(step)
        .collect();
    let severity = number(1, if complaint.is_error { 1 } else { 2 });
    [severity, field(2, &complaint.words), field(4, path)].concat()
}

/// The schema of `toy_box`, which is a resource, a data source and an ephemeral resource, and that of the provider.
fn schemas(is_six: bool, state: &State) -> Vec<u8> {
    const STRING: &str = r#""string""#;
    let optional = |name: &str, ty: &str| [field(1, name), field(2, ty), flag(5)].concat();
    let attribute = |name, ty| field(2, optional(name, ty));
    let blocks = |name: &str, nesting, max, content: Vec<u8>| {
        field(
            3,
            [
                field(1, name),
                field(2, content),
                number(3, nesting),
                number(5, max),
            ]
            .concat(),
        )
    };
    let write_only = flag(if is_six { 11 } else { 10 });
    let mut block = vec![
        attribute("colour", STRING),
        attribute("shade", STRING),
        attribute("size", state.size_type),
        attribute("labels", r#"["map","string"]"#),
        attribute("extra", r#""dynamic""#),
        attribute(
            "hole",
            r#"["set",["object",{"width":"number","shape":"string"}]]"#,
        ),
        field(2, [optional("code", STRING), flag(7)].concat()),
        field(2, [optional("once", STRING), write_only].concat()),
        blocks("lid", 2, 1, attribute("hinge", STRING)),
        blocks("slot", 3, 0, attribute("toy", STRING)),
        blocks("wrap", 5, 0, attribute("paper", STRING)),
    ];
    if is_six {
        let pin = [optional("pin", STRING), flag(7)].concat();
        let object = [
            field(1, optional("kind", STRING)),
            field(1, pin),
            number(3, 2),
        ]
        .concat();
        block.push(field(
            2,
            [field(1, "locks"), field(10, object), flag(5)].concat(),
        ));
    }
    let entry = [field(1, "toy_box"), field(2, field(2, block.concat()))].concat();
    let capabilities = field(6, number(2, u8::from(!state.needs_schema_call)));
    let provider = [attribute("colour", STRING), attribute("token", STRING)].concat();
    [
        field(1, field(2, provider)),
        field(2, &entry),
        field(3, &entry),
        field(8, &entry),
        capabilities,
    ]
    .concat()
}

//! Unary gRPC calls over one HTTP/2 connection: one request, one response, and no compression.

use crate::analysis::provider::ProviderFailure;
use prost::bytes::Bytes;
use std::path::Path;
use tokio::net::UnixStream;

/// The largest schemas known are about 10 MiB.
const MAX_RESPONSE: usize = 64 << 20;
const WINDOW: u32 = 16 << 20;
/// A message starts with a flag for compression, and its length in four bytes.
const PREFIX: usize = 5;

#[derive(Clone)]
pub struct Channel(h2::client::SendRequest<Bytes>);

impl Channel {
    pub async fn connect(socket: &Path) -> Result<Channel, ProviderFailure> {
        let stream = UnixStream::connect(socket).await;
        let stream = stream.map_err(|_| ProviderFailure::ProtocolError)?;
        let mut builder = h2::client::Builder::new();
        builder
            .initial_window_size(WINDOW)
            .initial_connection_window_size(WINDOW);
        let connected = builder.handshake(stream).await;
        let (requests, connection) = connected.map_err(|_| ProviderFailure::ProtocolError)?;
        tokio::spawn(connection);
        Ok(Channel(requests))
    }

    /// `method` is a path such as `/tfplugin5.Provider/GetSchema`.
    pub async fn call<Response: prost::Message + Default>(
        self,
        method: &str,
        request: impl prost::Message,
    ) -> Result<Response, ProviderFailure> {
        let body = self.exchange(method, framed(&request)).await?;
        let message = unframed(body.into()).ok_or(ProviderFailure::ProtocolError)?;
        Response::decode(message).map_err(|_| ProviderFailure::ProtocolError)
    }

    /// Sends a request's body, and returns that of the response if its status is OK.
    async fn exchange(self, method: &str, request: Bytes) -> Result<Vec<u8>, ProviderFailure> {
        let lost = |_: h2::Error| ProviderFailure::Crashed;
        // The host is only a name: the socket decides where the request goes.
        let head = http::Request::post(format!("http://localhost{method}"))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .body(())
            .map_err(|_| ProviderFailure::ProtocolError)?;
        let mut sender = self.0.ready().await.map_err(lost)?;
        let (response, mut outgoing) = sender.send_request(head, false).map_err(lost)?;
        outgoing.send_data(request, true).map_err(lost)?;

        let mut incoming = response.await.map_err(lost)?.into_body();
        let mut body = Vec::new();
        while let Some(chunk) = incoming.data().await {
            let chunk = chunk.map_err(lost)?;
            if body.len() + chunk.len() > MAX_RESPONSE {
                return Err(ProviderFailure::ProtocolError);
            }
            body.extend_from_slice(&chunk);
            let window = incoming.flow_control();
            window.release_capacity(chunk.len()).map_err(lost)?;
        }
        let trailers = incoming.trailers().await.map_err(lost)?;
        let status = trailers.as_ref().and_then(|all| all.get("grpc-status"));
        match status {
            Some(status) if status == "0" => Ok(body),
            _ => Err(ProviderFailure::ProtocolError),
        }
    }
}

fn framed(message: &impl prost::Message) -> Bytes {
    let encoded = message.encode_to_vec();
    let length = (encoded.len() as u32).to_be_bytes();
    [&[0][..], &length, &encoded].concat().into()
}

/// `None` unless the body is exactly one message that is not compressed.
fn unframed(body: Bytes) -> Option<Bytes> {
    let ([0, length @ ..], message) = body.split_first_chunk::<PREFIX>()? else {
        return None;
    };
    (u32::from_be_bytes(*length) as usize == message.len()).then(|| body.slice(PREFIX..))
}

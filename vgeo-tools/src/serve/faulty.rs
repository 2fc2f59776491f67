//! A loopback server that injects latency and faults, for testing and timing a client.

use std::{
    collections::VecDeque,
    io,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use http_body_util::{BodyExt, channel::Channel};
use hyper::{StatusCode, body::Body as _, header};
use tokio::time::sleep;
use vgeo_format::Location;

use super::{Request, Response, ServeOptions, Server, Site, full, site::text_response};

/// One way for a request to go wrong.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Fault {
    /// The correct response is delayed by this much.
    Delay(Duration),
    /// The connection, or the HTTP/2 stream, ends with no response.
    Reset,
    /// The connection or stream ends half way through the body.
    Truncate,
    /// One bit of the body is flipped.
    Corrupt,
    /// The response is 200, with the whole file.
    IgnoreRange,
    /// The response has this status, and no file.
    Status(u16),
}

impl Fault {
    /// The faults that [`FaultyServer::set_fault_rate`] picks from at random.
    pub const ALL: [Self; 8] = [
        Self::Delay(Duration::from_millis(100)),
        Self::Reset,
        Self::Truncate,
        Self::Corrupt,
        Self::IgnoreRange,
        Self::Status(404),
        Self::Status(429),
        Self::Status(503),
    ];
}

/// A [`Server`] that counts requests, and whose latency and faults can be set while it runs. It starts with none.
pub struct FaultyServer {
    server: Server,
    network: SharedNetwork,
}

#[derive(Clone)]
struct SharedNetwork(Arc<Mutex<Network>>);

struct Network {
    latency: Duration,
    fault_rate: f64,
    scripted: VecDeque<Fault>,
    random: fastrand::Rng,
    requests: u64,
    faults: u64,
    bytes: u64,
}

impl FaultyServer {
    /// Serves `folder` on a free loopback port. `seed` decides the sequence of random faults.
    pub fn start(folder: &Path, seed: u64) -> anyhow::Result<Self> {
        let network = SharedNetwork(Arc::new(Mutex::new(Network {
            latency: Duration::ZERO,
            fault_rate: 0.0,
            scripted: VecDeque::new(),
            random: fastrand::Rng::with_seed(seed),
            requests: 0,
            faults: 0,
            bytes: 0,
        })));
        let shared = network.clone();
        let handle = move |request, site| shared.clone().respond_with_faults(request, site);
        Ok(Self { server: Server::start_with(&ServeOptions::new(folder), handle)?, network })
    }

    /// The server itself.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// The folder's URL.
    pub fn location(&self) -> Location {
        self.server.url().parse().expect("an IPv4 address and a port make a URL")
    }

    /// Delays every response by this much.
    pub fn set_latency(&self, latency: Duration) {
        self.network.lock().latency = latency;
    }

    /// Gives this share of the requests, from 0 to 1, one of [`Fault::ALL`].
    pub fn set_fault_rate(&self, rate: f64) {
        self.network.lock().fault_rate = rate;
    }

    /// Gives the next requests these faults, one each.
    pub fn inject(&self, faults: impl IntoIterator<Item = Fault>) {
        self.network.lock().scripted.extend(faults);
    }

    /// How many requests have arrived.
    pub fn requests(&self) -> u64 {
        self.network.lock().requests
    }

    /// How many of them were given a fault.
    pub fn faults(&self) -> u64 {
        self.network.lock().faults
    }

    /// The sum of the lengths of the responses' bodies, before faults cut them short.
    pub fn bytes(&self) -> u64 {
        self.network.lock().bytes
    }
}

impl Network {
    /// The latency and the fault of the next request.
    fn next(&mut self) -> (Duration, Option<Fault>) {
        let drawn = self.random.choice(Fault::ALL).filter(|_| self.random.f64() < self.fault_rate);
        let fault = self.scripted.pop_front().or(drawn);
        self.requests += 1;
        self.faults += u64::from(fault.is_some());
        match fault {
            Some(Fault::Delay(delay)) => (self.latency + delay, None),
            _ => (self.latency, fault),
        }
    }
}

impl SharedNetwork {
    fn lock(&self) -> MutexGuard<'_, Network> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn respond_with_faults(self, mut request: Request, site: Arc<Site>) -> io::Result<Response> {
        let (latency, fault) = self.lock().next();
        if !latency.is_zero() {
            sleep(latency).await;
        }
        match fault {
            Some(Fault::Reset) => return Err(io::ErrorKind::ConnectionReset.into()),
            Some(Fault::Status(status)) => {
                return Ok(text_response(StatusCode::from_u16(status).map_err(io::Error::other)?, "an injected fault"));
            }
            Some(Fault::IgnoreRange) => drop(request.headers_mut().remove(header::RANGE)),
            _ => {}
        }
        let (head, mut body) = site.respond(&request).into_parts();
        self.lock().bytes += body.size_hint().lower();
        if matches!(fault, Some(Fault::Corrupt | Fault::Truncate)) && !body.is_end_stream() {
            let mut bytes = Vec::from(body.collect().await?.to_bytes());
            body = if fault == Some(Fault::Corrupt) {
                let bit = self.lock().random.usize(..bytes.len() * 8);
                bytes[bit / 8] ^= 1 << (bit % 8);
                full(bytes)
            } else {
                bytes.truncate(bytes.len() / 2);
                fail_after(bytes)
            };
        }
        Ok(Response::from_parts(head, body))
    }
}

/// A body that sends `bytes` and then fails.
fn fail_after(bytes: Vec<u8>) -> super::Body {
    let (mut sender, body) = Channel::new(1);
    tokio::spawn(async move {
        if sender.send_data(bytes.into()).await.is_ok() {
            // Give the bytes time to be sent before the connection is torn down.
            sleep(Duration::from_millis(2)).await;
            sender.abort(io::ErrorKind::ConnectionReset.into());
        }
    });
    body.boxed()
}

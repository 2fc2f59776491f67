//! Loads in flight: a range is read from a source, decoded on another thread, and collected by the frame.

use std::{
    hash::Hash,
    ops::Range,
    sync::{Arc, atomic::{AtomicU64, Ordering}},
};

use bytes::Bytes;
use crossbeam_channel::{Receiver, Sender};
use rustc_hash::FxHashMap;
use vgeo_format::{
    PageDecoder,
    source::{ByteSource, Fetched, Reply, SourceError, Ticket},
};

use super::{
    Io,
    decoders::{Job, post},
};
use crate::LoadError;

/// A load counts for at least this much of the bytes in flight, which bounds the number of requests.
const MIN_CHARGE_BYTES: u64 = 4 << 10;

/// Turns stored bytes into what the frame needs. It is given the source's name, for its errors.
pub(crate) type Decode<Decoded> =
    Box<dyn FnOnce(&str, &Fetched, &mut PageDecoder) -> Result<Decoded, LoadError> + Send>;

/// One thing to load. Parts that adjoin in a file can share a request.
pub(crate) struct Part<Key, Decoded> {
    pub key: Key,
    pub range: Range<u64>,
    pub decode: Decode<Decoded>,
}

/// The end of a load.
pub(crate) struct Arrival<Key, Decoded> {
    pub key: Key,
    /// What it was read from.
    pub source: Arc<dyn ByteSource>,
    /// The stored bytes, and what they decoded to.
    pub outcome: Result<(Bytes, Decoded), LoadError>,
}

struct InFlight {
    /// Tells this load's arrival from that of a cancelled one with the same key.
    serial: u64,
    charge_bytes: u64,
    /// The request is cancelled once all its parts have dropped this.
    ticket: Option<Arc<Ticket>>,
}

/// The loads of one kind of thing, each named by a key.
pub(crate) struct Loads<Key, Decoded> {
    in_flight: FxHashMap<Key, InFlight>,
    in_flight_bytes: u64,
    started: u64,
    /// Added to on the sources' threads.
    bytes_read: Arc<AtomicU64>,
    sender: Sender<(u64, Arrival<Key, Decoded>)>,
    receiver: Receiver<(u64, Arrival<Key, Decoded>)>,
}

impl<Key, Decoded> Default for Loads<Key, Decoded> {
    fn default() -> Self {
        let (sender, receiver) = crossbeam_channel::unbounded();
        Self { in_flight: FxHashMap::default(), in_flight_bytes: 0, started: 0, bytes_read: Arc::default(), sender, receiver }
    }
}

impl<Key: Copy + Eq + Hash + Send + 'static, Decoded: Send + 'static> Loads<Key, Decoded> {
    /// The stored bytes that are being read or decoded.
    pub fn in_flight_bytes(&self) -> u64 {
        self.in_flight_bytes
    }

    /// The bytes that have been read from sources so far.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }

    /// Reads `parts`, which must adjoin in this order, with one request.
    pub fn read(&mut self, io: &mut Io, source: &Arc<dyn ByteSource>, parts: Vec<Part<Key, Decoded>>) {
        debug_assert!(parts.is_sorted_by(|first, second| first.range.end == second.range.start));
        let range = parts[0].range.start..parts[parts.len() - 1].range.end;
        let keys: Vec<_> = parts.iter().map(|part| part.key).collect();
        let tasks: Vec<_> =
            parts.into_iter().map(|part| (part.range.end - part.range.start, self.begin(source, part))).collect();
        let (jobs, bytes_read) = (io.decoders.jobs.clone(), self.bytes_read.clone());
        let (reply, ticket) = Reply::new(move |answer| match answer {
            Ok(Fetched { bytes, source_length }) => {
                bytes_read.fetch_add(bytes.len() as u64, Ordering::Relaxed);
                let mut rest = &bytes[..];
                for (length, task) in tasks {
                    // A part may be short at the end of the file; its decoder says whether that is a fault.
                    let (stored, after) = rest.split_at(rest.len().min(length as usize));
                    rest = after;
                    // A copy, so that one cached block does not keep its neighbours' bytes alive.
                    task.decode(Fetched { bytes: Bytes::copy_from_slice(stored), source_length }, &jobs);
                }
            }
            Err(error) => tasks.into_iter().for_each(|(_, task)| task.finish(Err(error.clone().into()))),
        });
        let ticket = Arc::new(ticket);
        for key in keys {
            self.in_flight.entry(key).and_modify(|load| load.ticket = Some(ticket.clone()));
        }
        io.requests += 1;
        source.read(range, reply);
    }

    /// Decodes a part whose bytes are at hand. The length of their source is then unknown, and given as `u64::MAX`.
    pub fn decode(&mut self, io: &Io, source: &Arc<dyn ByteSource>, part: Part<Key, Decoded>, stored: Bytes) {
        self.begin(source, part).decode(Fetched { bytes: stored, source_length: u64::MAX }, &io.decoders.jobs);
    }

    fn begin(&mut self, source: &Arc<dyn ByteSource>, part: Part<Key, Decoded>) -> Task<Key, Decoded> {
        let Part { key, range, decode } = part;
        self.cancel(key);
        self.started += 1;
        let (serial, charge_bytes) = (self.started, MIN_CHARGE_BYTES.max(range.end - range.start));
        self.in_flight_bytes += charge_bytes;
        self.in_flight.insert(key, InFlight { serial, charge_bytes, ticket: None });
        let (source, sender) = (source.clone(), self.sender.clone());
        Task { key, serial, source, sender, decode: Some(decode), outcome: None }
    }

    /// Gives up a load, if there is one. Nothing will arrive for it.
    pub fn cancel(&mut self, key: Key) {
        if let Some(load) = self.in_flight.remove(&key) {
            self.in_flight_bytes -= load.charge_bytes;
        }
    }

    /// The next load to have ended, well or badly.
    pub fn next_arrival(&mut self) -> Option<Arrival<Key, Decoded>> {
        loop {
            let (serial, arrival) = self.receiver.try_recv().ok()?;
            if self.in_flight.get(&arrival.key).is_some_and(|load| load.serial == serial) {
                self.cancel(arrival.key);
                return Some(arrival);
            }
        }
    }

    pub fn check_accounting(&self) {
        assert_eq!(self.in_flight_bytes, self.in_flight.values().map(|load| load.charge_bytes).sum::<u64>());
    }
}

/// One load as the source's and the decoder's threads see it. It sends its [`Arrival`] when it is dropped, so a load
/// ends as a failure even if a source drops the reply unanswered.
struct Task<Key: Copy, Decoded> {
    key: Key,
    serial: u64,
    source: Arc<dyn ByteSource>,
    sender: Sender<(u64, Arrival<Key, Decoded>)>,
    decode: Option<Decode<Decoded>>,
    outcome: Option<Result<(Bytes, Decoded), LoadError>>,
}

impl<Key: Copy + Send + 'static, Decoded: Send + 'static> Task<Key, Decoded> {
    fn decode(mut self, stored: Fetched, jobs: &Sender<Job>) {
        let decode = self.decode.take().expect("a task is decoded once");
        let job = move |decoder: &mut PageDecoder| {
            let decoded = decode(self.source.name(), &stored, decoder);
            self.finish(decoded.map(|decoded| (stored.bytes, decoded)));
        };
        post(jobs, Box::new(job));
    }

    fn finish(mut self, outcome: Result<(Bytes, Decoded), LoadError>) {
        self.outcome = Some(outcome);
    }
}

impl<Key: Copy, Decoded> Drop for Task<Key, Decoded> {
    fn drop(&mut self) {
        let unanswered = || Err(SourceError::new(self.source.name(), "the read was never answered").into());
        let outcome = self.outcome.take().unwrap_or_else(unanswered);
        post(&self.sender, (self.serial, Arrival { key: self.key, source: self.source.clone(), outcome }));
    }
}

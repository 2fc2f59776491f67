//! The HTTP source against servers that behave, and servers that do not.

use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom, Write},
    net::TcpListener,
    sync::{Arc, Mutex, mpsc},
    time::{Duration, UNIX_EPOCH},
};

use http_body_util::{BodyExt, channel::Channel};
use hyper::header::HeaderValue;
use tempfile::TempDir;
use vgeo_format::source::{ByteSource, HttpOptions, Reply, Ticket};
use vgeo_tools::serve::{Fault, FaultyServer, Request, Response, ServeOptions, Server, Site, full};

use super::{LENGTH, check_ranges, failure, folder_of_noise, noise, open};

fn faulty(options: HttpOptions) -> (TempDir, FaultyServer, Arc<dyn ByteSource>) {
    let folder = folder_of_noise();
    let server = FaultyServer::start(folder.path(), 1).unwrap();
    let source = open(options, &(server.server().url() + "a.vgeo"));
    (folder, server, source)
}

fn both_protocols() -> [HttpOptions; 2] {
    [false, true].map(|h2c| HttpOptions::default().h2c(h2c))
}

/// A server that passes each correct response to `edit` before it sends it.
pub fn editing(folder: &TempDir, edit: impl Fn(&Request, &mut Response) + Send + Sync + 'static) -> Server {
    let handle = move |request: Request, site: Arc<Site>| {
        let mut response = site.respond(&request);
        edit(&request, &mut response);
        std::future::ready(Ok(response))
    };
    Server::start_with(&ServeOptions::new(folder.path()), handle).unwrap()
}

pub fn redirect(to: &str) -> Response {
    hyper::Response::builder().status(302).header("location", to.as_bytes()).body(full("")).unwrap()
}

/// Starts `count` reads; each answer tells whether it succeeded.
pub fn burst(source: &Arc<dyn ByteSource>, count: u64) -> (Vec<Ticket>, mpsc::Receiver<bool>) {
    let (sender, answers) = mpsc::channel();
    let start = |index| {
        let sender = sender.clone();
        let (reply, ticket) = Reply::new(move |answer| sender.send(answer.is_ok()).unwrap_or_default());
        source.read(index * 100..index * 100 + 100, reply);
        ticket
    };
    ((0..count).map(start).collect(), answers)
}

#[test]
fn ranges_are_right_in_both_protocols_and_past_4_gib() {
    for options in both_protocols() {
        let (folder, server, source) = faulty(options.clone());
        check_ranges(&source);
        assert_eq!(server.requests(), 36);

        let mut sparse = File::create(folder.path().join("big.vgeo")).unwrap();
        sparse.seek(SeekFrom::Start(5 << 30)).unwrap();
        sparse.write_all(b"far").unwrap();
        let far = open(options, &(server.server().url() + "big.vgeo")).read_blocking(5 << 30..6 << 30).unwrap();
        assert_eq!((&*far.bytes, far.source_length), (&b"far"[..], (5 << 30) + 3));
    }
}

#[test]
fn connections_are_pooled_and_capped() {
    for (options, most) in both_protocols().into_iter().zip([6, 1]) {
        let (_folder, server, source) = faulty(options.max_connections(6));
        server.set_latency(Duration::from_millis(2));
        let (_tickets, answers) = burst(&source, 300);
        assert_eq!(answers.iter().filter(|&succeeded| succeeded).count(), 300);
        assert!(server.server().connections() <= most, "{} connections", server.server().connections());
    }
}

#[test]
fn transient_faults_are_retried_a_bounded_number_of_times() {
    for options in both_protocols() {
        let (_folder, server, source) = faulty(options.attempts(2));
        for fault in [Fault::Reset, Fault::Truncate, Fault::Status(429), Fault::Status(503)] {
            server.inject([fault]);
            assert_eq!(source.read_blocking(100..200).unwrap().bytes, noise(1)[100..200], "{fault:?}");
        }
        assert_eq!(server.requests(), 8);
        server.inject([Fault::Status(503); 2]);
        assert!(failure(&source).ends_with("a.vgeo: the server answered HTTP 503"));
        for (fault, expected) in [(Fault::Status(404), "no such file"), (Fault::IgnoreRange, "ignores Range")] {
            server.inject([fault]);
            assert!(failure(&source).contains(expected));
        }
        assert_eq!(server.requests(), 12);

        // Only a checksum can notice this one.
        server.inject([Fault::Corrupt]);
        let corrupt = source.read_blocking(0..100).unwrap().bytes;
        assert_eq!(corrupt.iter().zip(noise(1)).map(|(got, right)| (got ^ right).count_ones()).sum::<u32>(), 1);
    }
}

#[test]
fn a_silent_server_times_out() {
    for options in both_protocols() {
        let (_folder, server, source) = faulty(options.timeout(Duration::from_millis(50)).attempts(1));
        server.set_latency(Duration::from_secs(600));
        assert!(failure(&source).contains("sent nothing for 50ms"), "{}", failure(&source));
    }
}

/// A server that sends each body in chunks of `chunk_bytes`, 20 ms apart.
fn trickling(folder: &TempDir, chunk_bytes: usize) -> Server {
    let handle = move |request: Request, site: Arc<Site>| async move {
        let (head, body) = site.respond(&request).into_parts();
        let (bytes, (mut sender, slow)) = (body.collect().await?.to_bytes(), Channel::new(1));
        tokio::spawn(async move {
            for chunk in bytes.chunks(chunk_bytes) {
                tokio::time::sleep(Duration::from_millis(20)).await;
                sender.send_data(bytes.slice_ref(chunk)).await.ok()?;
            }
            Some(())
        });
        Ok(Response::from_parts(head, slow.boxed()))
    };
    Server::start_with(&ServeOptions::new(folder.path()), handle).unwrap()
}

#[test]
fn a_server_that_trickles_fails_and_one_that_is_only_slow_does_not() {
    let folder = folder_of_noise();
    let one_byte_parts = |mut request: Request, site: Arc<Site>| {
        let first = request.headers()["range"].to_str().unwrap().split(['=', '-']).nth(1).unwrap().to_owned();
        request.headers_mut().insert("range", format!("bytes={first}-{first}").parse().unwrap());
        async move {
            tokio::time::sleep(Duration::from_millis(20)).await;
            Ok(site.respond(&request))
        }
    };
    let in_parts = Server::start_with(&ServeOptions::new(folder.path()), one_byte_parts).unwrap();
    for options in both_protocols().map(|options| options.timeout(Duration::from_secs(1)).attempts(1)) {
        let read = |server: &Server| open(options.clone(), &(server.url() + "a.vgeo")).read_blocking(0..80_000);
        for server in [&trickling(&folder, 1), &in_parts] {
            assert_eq!(read(server).unwrap_err().cause, "the server is too slow: it sent less than 1024 bytes in 1s");
        }
        // This takes longer than the timeout in all.
        assert!(read(&trickling(&folder, 1024)).unwrap().bytes == noise(1)[..80_000]);
    }
}

#[test]
fn only_the_range_asked_for_is_accepted() {
    let folder = folder_of_noise();
    let answering = |headers: &'static [(&str, &str)], body: usize| {
        let server = editing(&folder, move |_, response| {
            let start = hyper::Response::builder().status(206);
            let head = headers.iter().fold(start, |head, &(name, value)| head.header(name, value));
            *response = head.body(full(vec![0; body])).unwrap();
        });
        open(HttpOptions::default().attempts(1), &server.url()).read_blocking(100..200).map_err(|error| error.cause)
    };
    const RIGHT: (&str, &str) = ("content-range", "Bytes 100-199/900");
    assert_eq!(answering(&[RIGHT, ("content-encoding", "identity")], 100).unwrap().source_length, 900);
    assert!(answering(&[RIGHT, ("content-encoding", "")], 100).is_ok());
    let wrong: [(&[_], _, _); 11] = [
        (&[], 100, "without Content-Range"),
        (&[("content-range", "bytes 0-99/900")], 100, "to a request for bytes 100-199"),
        (&[("content-range", "bytes 100-249/900")], 150, "to a request"),
        (&[("content-range", "bytes 100-99/900")], 0, "to a request"),
        (&[("content-range", "bytes 100-199/150")], 100, "to a request"),
        (&[("content-range", "bytes 100-199/*")], 100, "the file's length"),
        (&[("content-range", "bytes 100-18446744073709551615/900")], 100, "to a request"),
        (&[RIGHT, ("content-encoding", "gzip")], 100, "Content-Encoding"),
        (&[RIGHT, ("content-encoding", "identity"), ("content-encoding", "gzip")], 100, "Content-Encoding"),
        (&[RIGHT], 99, "99 of the range's 100 bytes"),
        (&[RIGHT], 1 << 20, "more than the 100 bytes"),
    ];
    for (headers, body, expected) in wrong {
        let message = answering(headers, body).unwrap_err();
        assert!(message.contains(expected), "{headers:?}: {message}");
    }
}

#[test]
fn a_range_sent_in_parts_is_completed_from_one_version_of_the_file() {
    let folder = folder_of_noise();
    let handle = |mut request: Request, site: Arc<Site>| {
        let asked = request.headers()["range"].to_str().unwrap().to_owned();
        let (first, last) = asked["bytes=".len()..].split_once('-').unwrap();
        let (first, last): (u64, u64) = (first.parse().unwrap(), last.parse().unwrap_or(u64::MAX));
        let shortened = format!("bytes={first}-{}", last.min(first + 29_999));
        request.headers_mut().insert("range", shortened.parse().unwrap());
        let mut response = site.respond(&request);
        if request.uri().query() == Some("changing") {
            response.headers_mut().insert("etag", format!("\"{first}\"").parse().unwrap());
        }
        std::future::ready(Ok(response))
    };
    let server = Server::start_with(&ServeOptions::new(folder.path()), handle).unwrap();
    check_ranges(&open(HttpOptions::default(), &(server.url() + "a.vgeo")));
    let changing = open(HttpOptions::default(), &(server.url() + "a.vgeo?changing"));
    assert_eq!(changing.read_all_blocking().unwrap_err().cause, "replaced while it was being read");
}

#[test]
fn a_200_answers_a_range_that_covers_the_whole_file() {
    let (folder, server, source) = faulty(HttpOptions::default());
    server.inject([Fault::IgnoreRange; 4]);
    assert!(source.read_blocking(0..LENGTH).unwrap().bytes == noise(1));
    for range in [0..LENGTH - 1, 1..LENGTH + 1] {
        assert!(source.read_blocking(range).unwrap_err().cause.contains("ignores Range"));
    }
    fs::write(folder.path().join("a.vgeo"), "").unwrap();
    assert!(failure(&source).contains("now has 0"));
}

#[test]
fn a_replaced_file_is_noticed_and_a_fresh_upload_is_not_refused() {
    let (folder, server, source) = faulty(HttpOptions::default());
    let upload = |bytes: &[u8], second| {
        let mut file = File::create(folder.path().join("a.vgeo")).unwrap();
        file.write_all(bytes).unwrap();
        file.set_modified(UNIX_EPOCH + Duration::from_secs(second)).unwrap();
    };
    source.read_blocking(0..8192).unwrap();
    upload(&noise(1), 10);
    for _ in 0..2 {
        assert_eq!(source.read_blocking(100..200).unwrap().bytes, noise(1)[100..200]);
    }
    assert_eq!(server.requests(), 4, "the sample is read again only once");
    upload(&noise(2), 20);
    assert!(failure(&source).contains("replaced while open"));
    upload(&noise(1)[..999], 30);
    assert!(failure(&source).contains("now has 999"));
    fs::remove_file(folder.path().join("a.vgeo")).unwrap();
    assert!(failure(&source).contains("no such file"));
}

#[test]
fn credentials_follow_a_redirect_only_within_their_origin() {
    let folder = folder_of_noise();
    let seen = Arc::new(Mutex::new(Vec::new()));
    let note = move |request: &Request| {
        let header = |name| request.headers().get(name).map(HeaderValue::to_str).map_or("-", Result::unwrap);
        let mut seen = seen.lock().unwrap();
        seen.push(format!("{} {} {}", request.uri(), header("x-key"), header("authorization")));
        seen.clone()
    };
    let (sender, logs) = mpsc::channel();
    let note_too = note.clone();
    let other = editing(&folder, move |request, _| sender.send(note_too(request)).unwrap());
    let target = other.url() + "a.vgeo?signed=2";
    let own = editing(&folder, move |request, response| {
        note(request);
        let absolute = format!("http://{}/third", request.headers()["host"].to_str().unwrap());
        let with_password = target.replace("//", "//you:guess@");
        *response = redirect(match request.uri().path() {
            "/first" => "second",
            "/second" => &absolute,
            "/third" => &target,
            "/password" => &with_password,
            _ => "loop",
        });
    });
    let options = HttpOptions::default().header(&own.url().parse().unwrap(), "X-Key", "secret").unwrap();
    assert!(!format!("{options:?}").contains("secret"));
    let source = open(options.clone(), &format!("http://me:p%40ss@{}/first?signed=1", own.address()));
    assert_eq!(source.read_blocking(0..9).unwrap().bytes, noise(1)[..9]);
    assert_eq!(
        logs.recv().unwrap(),
        [
            "/first?signed=1 secret Basic bWU6cEBzcw==",
            "/second secret Basic bWU6cEBzcw==",
            "/third secret Basic bWU6cEBzcw==",
            "/a.vgeo?signed=2 - -"
        ]
    );
    assert!(failure(&open(options.clone(), &(own.url() + "password"))).contains("password, which is not followed"));
    assert!(failure(&open(options, &(own.url() + "loop"))).contains("more than 8 times"));
}

#[test]
fn cancelled_reads_are_not_sent_and_keep_the_connection() {
    let folder = folder_of_noise();
    let ((arrive, arrivals), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let released = Mutex::new(released);
    let server = editing(&folder, move |_, _| {
        arrive.send(()).unwrap();
        released.lock().unwrap().recv().unwrap_or_default();
    });
    let source = open(HttpOptions::default().max_connections(1), &(server.url() + "a.vgeo"));
    let (tickets, answers) = burst(&source, 50);
    arrivals.recv().unwrap();
    drop((tickets, release));
    source.read_blocking(0..1).unwrap();
    assert_eq!((answers.iter().count(), arrivals.try_iter().count(), server.connections()), (0, 1, 1));
}

#[test]
fn cancelling_a_large_read_closes_its_connection() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let options = HttpOptions::default().timeout(Duration::from_secs(600));
    let source = open(options, &format!("http://{}/a.vgeo", listener.local_addr().unwrap()));
    let (reply, ticket) = Reply::new(drop);
    source.read(0..1 << 30, reply);
    let (mut stream, _) = listener.accept().unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.read_exact(&mut [0; 4]).unwrap();
    drop(ticket);
    stream.read_to_end(&mut Vec::new()).expect("the client hangs up");
}

//! `vgeo-serve`, tested with raw bytes on a socket.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Command, Stdio},
    time::Duration,
};

use tempfile::TempDir;
use vgeo_format::source::HttpOptions;
use vgeo_tools::serve::{ServeOptions, Server};

use super::{LENGTH, folder_of_noise, noise, open};

struct Answer {
    status: u16,
    head: String,
    body: Vec<u8>,
}

impl Answer {
    fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

fn connect(server: &Server) -> TcpStream {
    let stream = TcpStream::connect(server.address()).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream
}

/// Sends a request such as `GET /`, with one of `headers` on each line.
fn ask(server: &Server, request: &str, headers: &str) -> Answer {
    let host = (!headers.contains("Host:")).then_some("Host: localhost");
    let lines: Vec<_> = headers.lines().chain(host).collect();
    let (mut stream, mut bytes) = (connect(server), Vec::new());
    write!(stream, "{request} HTTP/1.1\r\nConnection: close\r\n{}\r\n\r\n", lines.join("\r\n")).unwrap();
    stream.read_to_end(&mut bytes).unwrap();
    let body = bytes.split_off(bytes.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4);
    let head = String::from_utf8(bytes).unwrap();
    Answer { status: head[9..12].parse().unwrap(), head, body }
}

fn serving(change: impl FnOnce(&mut ServeOptions)) -> (TempDir, Server) {
    let folder = folder_of_noise();
    let mut options = ServeOptions::new(folder.path());
    change(&mut options);
    (folder, Server::start(&options).unwrap())
}

#[test]
fn ranges_follow_rfc_9110() {
    let ((_folder, server), bytes, end) = (serving(|_| {}), noise(1), LENGTH as usize);
    let get = |range: &str| ask(&server, "GET /a.vgeo?ignored", &format!("Range: {range}"));
    for (range, part) in [
        ("bytes=0-0", 0..1),
        ("BYTES=10-299999, ", 10..300_000),
        ("bytes=599990-", 599_990..end),
        ("bytes=5-99999999999999999999999", 5..end),
        ("bytes=-7", end - 7..end),
        ("bytes=-700000", 0..end),
    ] {
        let answer = get(range);
        let expected = format!("bytes {}-{}/{end}", part.start, part.end - 1);
        assert_eq!((answer.status, answer.header("content-range")), (206, Some(&*expected)));
        assert!(answer.body == bytes[part], "{range}");
    }
    for range in ["bytes=600000-", "bytes=-0", "bytes=9-3", "bytes=+1-2", "bytes=-", "bytes="] {
        let answer = get(range);
        assert_eq!((answer.status, answer.header("content-range")), (416, Some("bytes */600000")), "{range}");
    }
    for range in ["rows=1-2", "bytes=0-1,5-6"] {
        assert!(get(range).status == 200 && get(range).body == bytes, "{range}");
    }
    let head = ask(&server, "HEAD /a.vgeo", "Range: bytes=0-0");
    assert_eq!((head.status, head.header("content-length"), head.body.len()), (200, Some("600000"), 0));
    assert_eq!(head.header("accept-ranges"), Some("bytes"));
}

#[test]
fn a_wrong_request_gets_its_own_status_and_a_reason() {
    let (_folder, server) = serving(|_| {});
    for (request, headers, status) in [
        ("DELETE /a.vgeo", "", 405),
        ("BREW /a.vgeo", "", 501),
        ("GET /a.vgeo", "Not-Host: localhost", 400),
        ("GET /a.vgeo", "Host: localhost\nHost: localhost", 400),
        ("GET /a.vgeo", "Host: localhost/a", 400),
        ("GET /a.vgeo", "Origin: null", 403),
        ("GET /a.vgeo", "If-Match: \"other\"", 412),
        ("GET /a.vgeo", "Range: bytes=-0", 416),
    ] {
        let answer = ask(&server, request, headers);
        assert_eq!((answer.status, answer.header("vary")), (status, Some("Origin")), "{request} {headers}");
        assert!(answer.body.ends_with(b"\n"), "{request} {headers}");
    }
}

#[cfg(unix)]
#[test]
fn a_replacement_of_the_same_length_and_date_has_another_tag() {
    let (folder, server) = serving(|_| {});
    let upload = |seed| {
        let mut file = tempfile::NamedTempFile::new_in(folder.path()).unwrap();
        file.write_all(&noise(seed)).unwrap();
        file.persist(folder.path().join("a.vgeo"))
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH + Duration::from_secs(1 << 33))
            .unwrap();
        ask(&server, "HEAD /a.vgeo", "")
    };
    let [first, second] = [1, 2].map(upload);
    assert_ne!(first.header("etag"), second.header("etag"));
    assert_eq!(first.header("last-modified").unwrap(), first.header("date").unwrap(), "no date lies in the future");
}

#[test]
fn validators_decide_conditional_requests() {
    let (_folder, server) = serving(|_| {});
    let first = ask(&server, "HEAD /a.vgeo", "");
    let (tag, date) = (first.header("etag").unwrap(), first.header("last-modified").unwrap());
    let (past, future) = ("Sat, 01 Jan 2000 00:00:00 GMT", "Fri, 01 Jan 2100 00:00:00 GMT");
    for (condition, status) in [
        (format!("If-None-Match: \"other\", W/{tag}"), 304),
        (format!("If-Modified-Since: {date}"), 304),
        (format!("If-None-Match: \"other\"\nIf-Modified-Since: {date}"), 206),
        (format!("If-Match: {tag}"), 206),
        (format!("If-Match: W/{tag}"), 412),
        (format!("If-Unmodified-Since: {past}"), 412),
        (format!("If-Match: {tag}\nIf-Unmodified-Since: {past}"), 206),
        (format!("If-Match: \"other\"\nIf-None-Match: {tag}"), 412),
        (format!("If-Unmodified-Since: {past}\nIf-Unmodified-Since: {past}"), 206),
        (format!("If-None-Match: {tag}\nIf-Range: \"other\""), 304),
        ("If-Range: nonsense".into(), 200),
        (format!("If-Range: {tag}"), 206),
        (format!("If-Range: {date}"), 200),
        (format!("If-Range: W/{tag}"), 200),
        (format!("If-Range: {past}"), 200),
        (format!("If-Range: {future}"), 200),
    ] {
        assert_eq!(
            ask(&server, "GET /a.vgeo", &format!("Range: bytes=0-1\n{condition}")).status,
            status,
            "{condition}"
        );
    }
}

#[test]
fn the_list_of_scenes_obeys_conditions_too() {
    let (_folder, server) = serving(|_| {});
    let status = |condition| ask(&server, "GET /", condition).status;
    let conditions = ["If-Match: *", "If-Match: \"other\"", "If-None-Match: *", "If-None-Match: \"other\""];
    assert_eq!(conditions.map(status), [200, 412, 304, 200]);
}

#[test]
fn only_a_suffix_is_satisfiable_in_an_empty_file() {
    let (folder, server) = serving(|_| {});
    std::fs::write(folder.path().join("a.vgeo"), "").unwrap();
    let status = |range| ask(&server, "GET /a.vgeo", &format!("Range: bytes={range}")).status;
    assert_eq!(["-1", "-0", "0-", "0-0"].map(status), [200, 416, 416, 416]);
}

#[test]
fn only_pages_on_localhost_or_an_allowed_origin_may_read() {
    let (_folder, server) = serving(|options| options.allowed_origins = vec!["https://app.example/".parse().unwrap()]);
    let get = |server, headers: &str| ask(server, "GET /a.vgeo", &format!("Range: bytes=0-1\n{headers}"));
    for origin in ["http://localhost:5173", "http://127.0.0.1", "http://[::1]:1", "https://app.example"] {
        let answer = get(&server, &format!("Origin: {origin}"));
        assert_eq!((answer.status, answer.header("access-control-allow-origin")), (206, Some(origin)));
        assert!(answer.header("access-control-expose-headers").unwrap().contains("Content-Range"));
        let missing = ask(&server, "GET /b.vgeo", &format!("Origin: {origin}"));
        assert_eq!((missing.status, missing.header("access-control-allow-origin")), (404, Some(origin)));
    }
    let strangers = [
        "Origin: null",
        "Origin: http://app.example",
        "Origin: http://localhost.evil.example",
        "Host: evil.example:8080",
        "Host: evil.example\nOrigin: http://evil.example",
    ];
    let (_folder, open_server) = serving(|options| options.allowed_origins = vec!["*".parse().unwrap()]);
    for stranger in strangers {
        let answer = get(&server, stranger);
        assert_eq!((answer.status, answer.header("access-control-allow-origin")), (403, None), "{stranger}");
        assert_eq!(get(&open_server, stranger).status, 206);
    }
    assert_eq!(get(&server, "Host: app.example").status, 206);
    let preflight = ask(&server, "OPTIONS /a.vgeo", "Origin: http://localhost\nAccess-Control-Request-Headers: range");
    assert_eq!((preflight.status, preflight.header("access-control-allow-headers")), (204, Some("range")));
}

#[test]
fn only_vgeos_own_files_in_the_folder_exist() {
    let (outside, server) = serving(|options| {
        options.folder.push("site");
        fs::create_dir_all(options.folder.join("sub/.git")).unwrap();
    });
    let root = outside.path().join("site");
    let manifest = r#"{"version":1,"format":"vgeo-scene"}"#;
    let own = ["b.vgeo", "h.vgeoheads", "index.html", "vgeo_viewer.js", "vgeo_viewer_bg.wasm", "scene.json"];
    let private = ["keys.json", "build.json", "notes.txt", "config.js", "mail.html", ".b.vgeo", "sub/.git/b.vgeo"];
    own.iter().chain(&private).for_each(|name| fs::write(root.join(name), "{}").unwrap());
    ["scene.json", "sub/night.json"].iter().for_each(|name| fs::write(root.join(name), manifest).unwrap());
    let status = |path: &str| ask(&server, &format!("GET /{path}"), "").status;
    own.iter().chain(&["sub/night.json"]).for_each(|name| assert_eq!(status(name), 200, "{name}"));

    let absolute = outside.path().join("a.vgeo").display().to_string();
    let escapes =
        ["../a.vgeo", "%2e%2e/a.vgeo", "sub/..%2f..%2fa.vgeo", "..%5ca.vgeo", &absolute, "../", "%ff", "%00", "/sub"];
    private.iter().chain(&escapes).for_each(|path| assert_eq!(status(path), 404, "{path}"));
    #[cfg(unix)]
    for (link, target, path, expected) in [
        ("out.vgeo", "../a.vgeo", "out.vgeo", 404),
        ("up", "..", "up/a.vgeo", 404),
        ("listed", "..", "listed/", 404),
        ("disguised.vgeo", "notes.txt", "disguised.vgeo", 404),
        ("inside.vgeo", "b.vgeo", "inside.vgeo", 200),
    ] {
        std::os::unix::fs::symlink(target, root.join(link)).unwrap();
        assert_eq!(status(path), expected, "{path}");
    }

    let gives_page = |accept| ask(&server, "GET /", accept).header("content-type") == Some("text/html; charset=utf-8");
    let accepts = [
        "Accept: text/html,*/*;q=0.8",
        "Accept: a/b\nAccept: Text/HTML ; q=0.5",
        "Accept: text/html;Q=0.0",
        "Accept: */*",
    ];
    assert_eq!(accepts.map(gives_page), [true, true, false, false]);
    assert_eq!(ask(&server, "GET /vgeo_viewer_bg.wasm", "").header("content-type"), Some("application/wasm"));
    assert_eq!(ask(&server, "GET /", "").body, br#"{"scenes":["scene.json","sub/night.json"]}"#);
    assert_eq!(ask(&server, "GET /sub?tau=2", "").header("location"), Some("/sub/?tau=2"));
}

#[test]
fn stalled_clients_are_dropped() {
    let (folder, server) = serving(|options| options.stall_timeout = Duration::from_millis(50));
    for start in ["", "GET /a.vgeo HTTP/1.1\r\nHost: loc", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"] {
        let mut stream = connect(&server);
        stream.write_all(start.as_bytes()).unwrap();
        assert!(
            stream
                .read_to_end(&mut Vec::new())
                .map_or_else(|error| error.kind() == std::io::ErrorKind::ConnectionReset, |_| true)
        );
    }

    // A client that asks and never reads finds out when it next writes.
    File::create(folder.path().join("big.vgeo")).unwrap().set_len(1 << 30).unwrap();
    let mut stream = connect(&server);
    stream.write_all(b"GET /big.vgeo HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    let is_dropped = |_| {
        std::thread::sleep(Duration::from_millis(20));
        stream.write_all(b"\r\n").is_err()
    };
    assert!((0..3000).any(is_dropped));
}

#[test]
fn the_command_prints_its_url_or_one_message() {
    let folder = folder_of_noise();
    let command = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vgeo-serve"));
        command.current_dir(folder.path()).args(arguments);
        command
    };
    let mut child = command(&[".", "--port", "0"]).stdout(Stdio::piped()).spawn().unwrap();
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let read = open(HttpOptions::default(), &format!("{url}a.vgeo")).read_blocking(0..9);
    let port = url.trim_start_matches("http://127.0.0.1:").trim_end_matches('/');
    let taken = command(&[".", "--port", port]).output().unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(read.unwrap().bytes, noise(1)[..9]);

    let run = |arguments| command(arguments).output().unwrap();
    for (output, code, expected) in [
        (taken, 1, "cannot listen on 127.0.0.1:"),
        (run(&["gone"]), 1, "gone: "),
        (run(&["a.vgeo"]), 1, "a.vgeo: not a folder"),
        (run(&[".", "--allow-origin", "example.com"]), 2, "a scheme and a host"),
    ] {
        assert_eq!(output.status.code(), Some(code));
        assert!(String::from_utf8_lossy(&output.stderr).contains(expected), "{output:?}");
    }
}

/// Connects 200 clients at once to the command, under a limit of 128 open files, and returns their statuses.
#[cfg(unix)]
fn statuses_of_many_clients(ulimit: &str, connection: &str) -> Vec<String> {
    let (folder, mut shell) = (folder_of_noise(), Command::new("sh"));
    let line = format!("ulimit {ulimit} 128 && exec \"$0\" . --port 0");
    shell.args(["-c", &line, env!("CARGO_BIN_EXE_vgeo-serve")]).current_dir(folder.path());
    let mut child = shell.stdout(Stdio::piped()).spawn().unwrap();
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let ask_all = || {
        let address = url.trim_start_matches("http://").trim_end_matches('/');
        let mut clients = (0..200).map(|_| TcpStream::connect(address)).collect::<Result<Vec<_>, _>>()?;
        let status = |client: &mut TcpStream| {
            let headers = format!("Host: localhost\r\nRange: bytes=0-9\r\nConnection: {connection}");
            write!(client, "GET /a.vgeo HTTP/1.1\r\n{headers}\r\n\r\n")?;
            client.set_read_timeout(Some(Duration::from_secs(20)))?;
            let mut start = [0; 12];
            client.read_exact(&mut start).map(|()| String::from_utf8_lossy(&start[9..]).into_owned())
        };
        clients.iter_mut().map(status).collect::<Result<Vec<_>, _>>()
    };
    let statuses = ask_all();
    child.kill().and_then(|()| child.wait()).unwrap();
    statuses.unwrap()
}

#[test]
#[cfg(unix)]
fn more_clients_than_the_limit_on_open_files_are_all_served() {
    // A soft limit is raised, so all stay connected. Under a hard one, they take turns.
    assert_eq!(statuses_of_many_clients("-Sn", "keep-alive"), ["206"; 200]);
    assert_eq!(statuses_of_many_clients("-n", "close"), ["206"; 200]);
}

//! Makes the response to one request.
//!
//! People serve whatever folder is at hand, so only vgeo's own files are exposed: JSON only if it is a manifest, and
//! scripts only if they are the viewer's.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use headers::{ContentLength, ContentRange, HeaderMapExt, Mime};
use hyper::{
    Method, StatusCode,
    header::{self, HeaderName, HeaderValue},
};
use tokio::task::block_in_place;
use vgeo_format::{HeadsFile, Location, Manifest, SceneIndex, texture::TEXTURE_EXTENSION};

use super::{
    Request, Response, ServeOptions,
    access::Access,
    body::{file_range, full},
    conditions::Validators,
    range::{self, Selection},
};

const PAGE: &str = "index.html";
const METHODS: &str = "GET, HEAD, OPTIONS";
const JSON: &str = "application/json";

/// A folder as a web site.
pub struct Site {
    root: PathBuf,
    access: Access,
}

impl Site {
    pub(super) fn new(options: &ServeOptions) -> io::Result<Self> {
        let root = options.folder.canonicalize()?;
        if !root.is_dir() {
            return Err(io::Error::other("not a folder; give the folder that holds the scene"));
        }
        Ok(Self { root, access: Access::new(options) })
    }

    /// The response to `request`.
    pub fn respond(&self, request: &Request) -> Response {
        let access = self.access.check(request);
        let mut response = match *request.method() {
            _ if let Err((status, reason)) = access => text_response(status, reason),
            Method::GET | Method::HEAD => self.get(request).unwrap_or_else(|error| match error.kind() {
                io::ErrorKind::PermissionDenied => text_response(StatusCode::FORBIDDEN, "the file cannot be read"),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::InvalidFilename => {
                    text_response(StatusCode::NOT_FOUND, "no such scene, container or viewer file")
                }
                _ => text_response(StatusCode::SERVICE_UNAVAILABLE, "the file cannot be read now"),
            }),
            Method::OPTIONS => preflight(request),
            Method::POST | Method::PUT | Method::PATCH | Method::DELETE => with_headers(
                text_response(StatusCode::METHOD_NOT_ALLOWED, "this server only reads"),
                [(header::ALLOW, METHODS)],
            ),
            _ => text_response(StatusCode::NOT_IMPLEMENTED, "this server does not know that method"),
        };
        if request.method() == Method::HEAD {
            *response.body_mut() = full("");
        }
        if let Ok(Some(origin)) = access {
            response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
            response = with_headers(
                response,
                [(header::ACCESS_CONTROL_EXPOSE_HEADERS, "Content-Range, Content-Encoding, ETag")],
            );
        }
        with_headers(
            response,
            [
                (header::VARY, "Origin"),
                (header::CACHE_CONTROL, "no-cache"),
                (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            ],
        )
    }

    fn get(&self, request: &Request) -> io::Result<Response> {
        let path = percent_encoding::percent_decode_str(request.uri().path()).decode_utf8().map_err(not_found)?;
        let relative = path.strip_prefix('/').ok_or(io::ErrorKind::NotFound)?;
        let (folder, name) = relative.split_at(relative.rfind('/').map_or(0, |slash| slash + 1));
        if name.is_empty() {
            let response = match self.find(&format!("{folder}{PAGE}")) {
                Ok(page) if asks_for_html(request) => file(request, &page),
                _ => self.index(request, folder),
            };
            return Ok(with_headers(response?, [(header::VARY, "Accept")]));
        }
        match self.find(relative) {
            Ok(path) if path.is_dir() => add_slash(request),
            Ok(path) => file(request, &path),
            Err(_) if name == SceneIndex::FILE_NAME => self.index(request, folder),
            Err(error) => Err(error),
        }
    }

    /// Resolves a path to a file or folder that may be served: inside the root, and not hidden.
    fn find(&self, relative: &str) -> io::Result<PathBuf> {
        let named = Location::from(&*self.root).child(relative).map_err(not_found)?;
        let named = named.as_path().ok_or(io::ErrorKind::NotFound)?;
        // Canonicalising costs a system call for every segment, the root's included, so do it only for symbolic links.
        let has_link = named.ancestors().take_while(|&path| path != self.root).any(Path::is_symlink);
        let real = if has_link { named.canonicalize().map_err(not_found)? } else { named.into() };
        let below = real.strip_prefix(&self.root).map_err(not_found)?;
        if below.iter().any(|name| name.as_encoded_bytes().starts_with(b".")) {
            return Err(io::ErrorKind::NotFound.into());
        }
        // Opening a pipe would block this thread forever.
        let kind = fs::metadata(&real)?;
        if kind.is_file() || kind.is_dir() { Ok(real) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    fn index(&self, request: &Request, folder: &str) -> io::Result<Response> {
        let folder = folder.strip_suffix('/').map_or(Ok(self.root.clone()), |folder| self.find(folder))?;
        let text = serde_json::to_vec(&block_in_place(|| SceneIndex::of_folder(&folder))?)?;
        conditional(request, &Validators::of_content(&text)?, || Ok(bytes_response(StatusCode::OK, JSON, text)))
    }
}

fn not_found<E>(_: E) -> io::Error {
    io::ErrorKind::NotFound.into()
}

/// Whether `Accept` names HTML itself, with a weight above zero. A browser's does when it opens a page.
fn asks_for_html(request: &Request) -> bool {
    let lines = request.headers().get_all(header::ACCEPT).iter().filter_map(|line| line.to_str().ok());
    let kinds = lines.flat_map(|line| line.split(',')).filter_map(|kind| kind.replace([' ', '\t'], "").parse().ok());
    let is_refused = |kind: &Mime| kind.get_param("q").is_some_and(|weight| weight.as_str().parse() == Ok(0.0));
    kinds.filter(|kind| !is_refused(kind)).any(|kind| kind.essence_str() == "text/html")
}

fn content_type(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.to_str()?.to_ascii_lowercase();
    match name.rsplit_once('.')?.1 {
        "vgeo" | TEXTURE_EXTENSION | HeadsFile::EXTENSION => Some("application/octet-stream"),
        // A damaged scene.json is served too, so that the client can say what is wrong with it.
        "json" if name == Manifest::FILE_NAME || name == SceneIndex::FILE_NAME => Some(JSON),
        "json" if block_in_place(|| Manifest::is_manifest_file(path)) => Some(JSON),
        "html" if name == PAGE => Some("text/html; charset=utf-8"),
        "js" if name.starts_with("vgeo") => Some("text/javascript; charset=utf-8"),
        "wasm" if name.starts_with("vgeo") => Some("application/wasm"),
        _ => None,
    }
}

fn file(request: &Request, path: &Path) -> io::Result<Response> {
    let content_type = content_type(path).ok_or(io::ErrorKind::NotFound)?;
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    let validators = Validators::of_file(&metadata)?;
    let takes_range = request.method() == Method::GET && validators.allow_range(request.headers());
    let selection = match request.headers().get(header::RANGE).map(HeaderValue::to_str) {
        Some(Ok(asked)) if takes_range => range::select(asked, metadata.len()),
        _ => Selection::Whole,
    };
    conditional(request, &validators, || file_response(file, metadata.len(), selection, content_type))
}

fn file_response(file: File, length: u64, selection: Selection, content_type: &'static str) -> io::Result<Response> {
    let mut response =
        with_headers(empty(StatusCode::OK), [(header::ACCEPT_RANGES, "bytes"), (header::CONTENT_TYPE, content_type)]);
    let range = match selection {
        Selection::Whole => 0..length,
        Selection::Part(range) => {
            *response.status_mut() = StatusCode::PARTIAL_CONTENT;
            response.headers_mut().typed_insert(ContentRange::bytes(range.clone(), length).map_err(io::Error::other)?);
            range
        }
        Selection::Unsatisfiable => {
            let mut response = text_response(StatusCode::RANGE_NOT_SATISFIABLE, "the file has no such range");
            response.headers_mut().typed_insert(ContentRange::unsatisfied_bytes(length));
            return Ok(response);
        }
    };
    response.headers_mut().typed_insert(ContentLength(range.end - range.start));
    *response.body_mut() = file_range(file, range)?;
    Ok(response)
}

/// Responds with `answer` if the request's preconditions hold, and otherwise with 304 or 412. All get the validators.
fn conditional(
    request: &Request,
    validators: &Validators,
    answer: impl FnOnce() -> io::Result<Response>,
) -> io::Result<Response> {
    let mut response = match validators.unmet_precondition(request.headers()) {
        Some(StatusCode::NOT_MODIFIED) => empty(StatusCode::NOT_MODIFIED),
        Some(status) => text_response(status, "the file is not the version that the request names"),
        None => answer()?,
    };
    validators.add_to(response.headers_mut());
    Ok(response)
}

fn preflight(request: &Request) -> Response {
    let mut response = empty(StatusCode::NO_CONTENT);
    if let Some(asked) = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone());
    }
    with_headers(
        response,
        [
            (header::ALLOW, METHODS),
            (header::ACCESS_CONTROL_ALLOW_METHODS, METHODS),
            (header::ACCESS_CONTROL_MAX_AGE, "7200"),
            (HeaderName::from_static("access-control-allow-private-network"), "true"),
        ],
    )
}

/// Redirects a folder's URL to end in `/`, without which the relative links of its page would not resolve.
fn add_slash(request: &Request) -> io::Result<Response> {
    let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
    let target = HeaderValue::try_from(format!("{}/{query}", request.uri().path())).map_err(not_found)?;
    let mut response = text_response(StatusCode::TEMPORARY_REDIRECT, "this is a folder");
    response.headers_mut().insert(header::LOCATION, target);
    Ok(response)
}

pub(super) fn text_response(status: StatusCode, reason: &str) -> Response {
    bytes_response(status, "text/plain; charset=utf-8", format!("{reason}\n").into())
}

fn bytes_response(status: StatusCode, content_type: &'static str, bytes: Vec<u8>) -> Response {
    let mut response = with_headers(empty(status), [(header::CONTENT_TYPE, content_type)]);
    response.headers_mut().typed_insert(ContentLength(bytes.len() as u64));
    response.map(|_| full(bytes))
}

fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(full(""));
    *response.status_mut() = status;
    response
}

fn with_headers<const COUNT: usize>(mut response: Response, headers: [(HeaderName, &'static str); COUNT]) -> Response {
    for (name, value) in headers {
        response.headers_mut().append(name, HeaderValue::from_static(value));
    }
    response
}

//! The camera link: [`Options`] as a URL's query.
//!
//! The part before the `?` is the address of a browser viewer, or `vgeo:` if none is known. The `scene` parameter is
//! the source, and every other parameter is the flag of that name. Unknown parameters are ignored, because mail and
//! chat programs add their own.

use anyhow::{anyhow, bail, ensure};
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::Options;

/// The source that names the built-in sample.
pub const SAMPLE: &str = "sample:";
const SCHEME: &str = "vgeo";
const SOURCE_KEY: &str = "scene";
const ENVIRONMENT_KEY: &str = "environment";
const MAX_BYTES: usize = 64 << 10;

/// A parsed link, whose values are not validated yet.
#[derive(Clone, Debug)]
pub struct Link {
    /// The source, resolved against the page's address.
    pub source: Option<String>,
    /// The other parameters, as `--name=value`.
    pub flags: Vec<String>,
}

impl Link {
    /// Parses `text` as a link. Returns `None` for a path, or a URL with none of `scene`, `eye`, `at` and `tau`: those
    /// name a file.
    pub fn parse(text: &str) -> anyhow::Result<Option<Self>> {
        let Ok(url) = Url::parse(text.trim()) else { return Ok(None) };
        let is_ours = |key: &str| [SOURCE_KEY, "eye", "at", "tau"].contains(&key);
        if url.scheme() != SCHEME && !(is_http(&url) && url.query_pairs().any(|(key, _)| is_ours(&key))) {
            return Ok(None);
        }
        let mut link = Self::of_page(&url)?;
        if link.source.is_none() && is_http(&url) {
            // Without `scene`, the URL is that of the scene itself, or of a viewer page in the scene's folder.
            let mut source = if url.path().ends_with(".html") { url.join(".")? } else { without_query(url.clone()) };
            source.set_query(foreign_parameters(&url).as_deref());
            link.source = Some(source.into());
        }
        Ok(Some(link))
    }

    /// Parses the query of a page's URL.
    pub fn of_page(page: &Url) -> anyhow::Result<Self> {
        ensure!(page.as_str().len() <= MAX_BYTES, "the camera link is longer than {MAX_BYTES} bytes");
        let command = Options::command();
        let mut link = Self { source: None, flags: Vec::new() };
        for (key, value) in page.query_pairs() {
            let flag = command.get_arguments().find(|flag| flag.get_long() == Some(&key));
            match flag.map(|flag| flag.get_action().takes_values()) {
                Some(true) if key == ENVIRONMENT_KEY => {
                    let source = resolve(page, &key, &value)?;
                    // In the form that a link writes it back in.
                    let url = Url::parse(&source).ok().filter(is_http);
                    link.flags.push(format!("--{key}={}", url.map_or(source, String::from)));
                }
                Some(true) => link.flags.push(format!("--{key}={value}")),
                Some(false) => match &*value {
                    "" | "1" | "true" => link.flags.push(format!("--{key}")),
                    "0" | "false" => {}
                    _ => bail!("the camera link: {key} takes no value, or 1 or 0"),
                },
                None if key == SOURCE_KEY && !value.is_empty() => link.source = Some(resolve(page, &key, &value)?),
                None => {}
            }
        }
        Ok(link)
    }

    /// Validates the flags and converts them to options.
    pub fn options(&self) -> anyhow::Result<Options> {
        let options = Options::from_flags(&self.flags).map_err(|error| {
            let text = error.to_string();
            anyhow!(
                "the camera link: {}",
                text.trim_start_matches("error: ").split_whitespace().collect::<Vec<_>>().join(" ")
            )
        })?;
        Ok(Options { source: self.source.clone(), ..options })
    }
}

/// The query parameters that are not viewer options, such as a URL signature, with their encoding unchanged.
fn foreign_parameters(url: &Url) -> Option<String> {
    let command = Options::command();
    let is_ours = |key: &str| key == SOURCE_KEY || command.get_arguments().any(|flag| flag.get_long() == Some(key));
    let is_foreign = |pair: &&str| form_urlencoded::parse(pair.as_bytes()).any(|(key, _)| !is_ours(&key));
    Some(url.query()?.split('&').filter(is_foreign).collect::<Vec<_>>().join("&")).filter(|query| !query.is_empty())
}

fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Resolves `source`, the value of `key`, against the page's URL. An HTTP link may name only an HTTP source or the sample, never a local
/// path.
fn resolve(page: &Url, key: &str, source: &str) -> anyhow::Result<String> {
    if !is_http(page) || source == SAMPLE {
        return Ok(source.into());
    }
    let url = page.join(source).map_err(|error| anyhow!("the camera link: its {key} is not a valid URL: {error}"))?;
    ensure!(is_http(&url), "the camera link: its {key} must be an http:// or https:// URL");
    Ok(url.into())
}

fn without_query(mut url: Url) -> Url {
    url.set_query(None);
    url.set_fragment(None);
    url
}

fn without_login(mut url: Url) -> Url {
    // These fail only for URLs that cannot have credentials.
    let _ = (url.set_username(""), url.set_password(None));
    url
}

/// Who will see a link. No link ever includes a source's password.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Audience {
    /// Someone the user sends it to. The link keeps the source's query, which a signed URL needs.
    Chosen,
    /// Anyone who reads a report or a trace. The link omits the source's query.
    Anyone,
}

/// The source as the audience may see it, if it is an HTTP URL.
fn shareable(source: &Option<String>, audience: Audience) -> Option<Url> {
    let url = source.as_deref().and_then(|source| Url::parse(source).ok()).filter(is_http).map(without_login);
    url.map(|url| if audience == Audience::Chosen { url } else { without_query(url) })
}

/// The options for a report, without the password or the signature of the environment's URL.
pub fn without_secrets(options: &Options) -> Options {
    let url = shareable(&options.environment, Audience::Anyone).map(String::from);
    Options { environment: url.or_else(|| options.environment.clone()), ..options.clone() }
}

/// Formats `options` as a link, omitting defaults. Without a `page`, a link to an HTTP source points at the source's
/// folder, where a browser viewer may be hosted.
pub fn write(options: &Options, page: Option<&Url>, audience: Audience) -> String {
    let shareable = |source| shareable(source, audience);
    let url = shareable(&options.source);
    let base = page.cloned().or_else(|| url.as_ref()?.join(".").ok()).map(without_query).map(without_login);

    // An HTTP link cannot name a local environment.
    let local_environment = options.environment.clone().filter(|_| base.is_none());
    let options = &Options {
        environment: shareable(&options.environment).map(String::from).or(local_environment),
        ..options.clone()
    };

    let mut query = form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(url.as_ref().map(Url::as_str).or(options.source.as_deref()).map(|source| (SOURCE_KEY, source)));
    let [given, default] = [options, &Options::default()].map(|options| serde_json::json!(options));
    for (key, value) in given.as_object().into_iter().flatten().filter(|&(key, value)| default[key] != *value) {
        match value {
            Value::Bool(_) => query.append_pair(key, "1"),
            Value::String(text) => query.append_pair(key, text),
            number_or_vector => query.append_pair(key, number_or_vector.to_string().trim_matches(['[', ']'])),
        };
    }
    // These characters are legal in a query, and easier to read unescaped.
    let query = query.finish().replace("%2C", ",").replace("%2F", "/").replace("%3A", ":");
    format!("{}?{query}", base.map_or(format!("{SCHEME}:"), String::from))
}

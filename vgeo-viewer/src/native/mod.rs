//! The native program: parses the command line, then opens a window or runs without one.

mod outputs;
mod tour;
mod window;
pub(crate) mod windowless;

use std::{env, fmt::Display, process::ExitCode};

use clap::{CommandFactory, Parser, error::ErrorKind};
use vgeo_cli::terminal::{self, printable};

use self::outputs::Outputs;
use crate::{Options, link::Link};

/// Shows a vgeo scene, in a window or into files.
#[derive(Parser)]
#[command(name = "vgeo-viewer", version, about = ABOUT, after_help = EXAMPLES, args_override_self = true)]
struct Arguments {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    outputs: Outputs,
}

const ABOUT: &str = "Shows a vgeo scene or a mesh file, in a window or into files";
const EXAMPLES: &str = "Examples:
  vgeo-viewer statue.glb
  vgeo-viewer http://localhost:8080/ --vram 256MiB
  vgeo-viewer town --eye -8,1.7,12 --at 0,3,0 --size 1920x1080 --screenshot town.png";

/// Runs `vgeo-viewer`.
pub fn main() -> ExitCode {
    let Arguments { options, outputs } = arguments().unwrap_or_else(|error| error.exit());
    let outcome = if outputs == Outputs::default() { window::run(options) } else { windowless::run(options, &outputs) };
    terminal::exit(outcome.map(|()| ExitCode::SUCCESS))
}

/// Parses the command line. A camera link's options are inserted before the other flags, so those override them.
fn arguments() -> Result<Arguments, clap::Error> {
    let wrong =
        |cause: anyhow::Error| Arguments::command().error(ErrorKind::ValueValidation, printable(&format!("{cause:#}")));
    let mut arguments = Arguments::try_parse()?;
    if let Some(link) = arguments.options.source.as_deref().map(Link::parse).transpose().map_err(wrong)?.flatten() {
        link.options().map_err(wrong)?;
        let mut words: Vec<_> = env::args_os().collect();
        words.splice(1..1, link.flags.into_iter().map(Into::into));
        arguments = Arguments::try_parse_from(words)?;
        arguments.options.source = link.source;
    }
    if arguments.options.eye.is_some() && arguments.options.eye == arguments.options.at {
        return Err(wrong(anyhow::anyhow!("--eye and --at are the same point")));
    }
    if arguments.options.freeze && arguments.options.catch.is_none() {
        return Err(wrong(anyhow::anyhow!("--freeze stops where --catch finds a dropout; add, say, --catch 0.001")));
    }
    Ok(arguments)
}

fn say(kind: &str, text: impl Display) {
    terminal::message(format_args!("{kind}: {text}"));
}

//! `vgeo-serve`: a folder of scenes over HTTP.

use std::{net::IpAddr, path::PathBuf, process::ExitCode};

use clap::Parser;
use vgeo_cli::terminal;
use vgeo_tools::serve::{AllowedOrigin, ServeOptions, Server};

/// Serves a folder's scenes by HTTP ranges, and the browser viewer if its files are there.
///
/// It prints its URL first. Other kinds of file, and anything outside the folder, are never served.
#[derive(Parser)]
#[command(
    name = "vgeo-serve",
    version,
    after_help = "Example:\n  vgeo-serve out --port 8080\n  vgeo-viewer http://127.0.0.1:8080/"
)]
struct Arguments {
    /// The folder to serve
    dir: PathBuf,
    /// The port to listen on; 0 takes any free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// The IP address to listen on; 0.0.0.0 lets every machine that can reach this one read the scenes
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS")]
    bind: IpAddr,
    /// Also lets pages from this origin read the scenes, such as https://example.com, or * for all; repeatable
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<AllowedOrigin>,
}

fn main() -> ExitCode {
    terminal::exit(run(Arguments::parse()))
}

fn run(Arguments { dir, port, bind, allow_origin }: Arguments) -> anyhow::Result<ExitCode> {
    let options =
        ServeOptions { address: (bind, port).into(), allowed_origins: allow_origin, ..ServeOptions::new(dir) };
    let server = Server::start(&options)?;
    terminal::print(server.url())?;
    loop {
        std::thread::park();
    }
}

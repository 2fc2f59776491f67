//! The servers that the page is tested against, all on the loopback address.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::Path,
    process::{Child, Command, Stdio},
    thread,
};

use anyhow::{Context, ensure};

/// A process that ends when this is dropped.
pub struct KillOnDrop(pub Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub struct Served {
    /// It ends in `/`.
    pub url: String,
    _process: KillOnDrop,
}

/// Starts `vgeo-serve`, which also admits pages of `origin`.
pub fn serve(program: &Path, folder: &Path, origin: Option<&str>) -> anyhow::Result<Served> {
    let mut command = Command::new(program);
    command.arg(folder).args(["--port", "0"]).args(origin.into_iter().flat_map(|origin| ["--allow-origin", origin]));
    let mut process =
        KillOnDrop(command.stdout(Stdio::piped()).spawn().with_context(|| program.display().to_string())?);
    let mut line = String::new();
    BufReader::new(process.0.stdout.as_mut().context("no output")?).read_line(&mut line)?;
    ensure!(line.starts_with("http"), "vgeo-serve did not start");
    Ok(Served { url: format!("{}/", line.trim().trim_end_matches('/')), _process: process })
}

/// Returns the URL of a server that answers every request with this status, these headers and all of `file`.
pub fn fixed_response(status: &'static str, headers: &'static str, file: &Path) -> anyhow::Result<String> {
    let (listener, body) = (TcpListener::bind("127.0.0.1:0")?, fs::read(file)?);
    let url = format!("http://{}/a.vgeo", listener.local_addr()?);
    let head = format!("HTTP/1.1 {status}\r\n{headers}Content-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let answer = [head.as_bytes(), &body].concat();
            thread::spawn(move || {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                // Ignore errors: the page closes the connection when it rejects a response.
                let _ = stream.write_all(&answer);
            });
        }
    });
    Ok(url)
}

//! Terminal output and exit codes. Results go to standard output and messages to standard error. Nothing here panics if
//! either is closed.

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

/// The exit status for an outcome. An error is printed, and gives 1; clap gives 2 for a usage error.
pub fn exit(outcome: Result<ExitCode, impl Display>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        format!("{error:#}").lines().for_each(|line| message(format_args!("error: {line}")));
        ExitCode::FAILURE
    })
}

/// Writes one line to standard error. Names come from files, so control characters are shown as escapes.
pub fn message(line: impl Display) {
    // There is nowhere left to report that this failed.
    writeln!(io::stderr(), "{}", printable(&line.to_string())).ok();
}

/// `text` with its control characters escaped, so that it cannot inject terminal escape sequences.
pub fn printable(text: &str) -> String {
    text.chars().map(|char| if char.is_control() { char.escape_default().to_string() } else { char.into() }).collect()
}

/// Writes a result to standard output. A broken pipe, as with `| head`, is not an error.
pub fn print(result: impl Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{result}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(io::Error::new(error.kind(), format!("standard output: {error}")))
        }
        _ => Ok(()),
    }
}

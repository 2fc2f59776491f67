//! The table of results, printed in Markdown a row at a time, so that a run that is cut short keeps what it had.

use std::fmt::Display;

use vgeo_build::accuracy::percentile;

pub struct Table(());

impl Table {
    pub fn start() -> Self {
        println!("| workload | measured |\n|---|---|");
        Self(())
    }

    pub fn row(&mut self, workload: impl Display, measured: impl Display) {
        println!("| {workload} | {measured} |");
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    percentile(values, 0.5)
}

pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 * 1e-6)
}

/// The process's resident memory, where the system tells.
pub fn process_bytes() -> u64 {
    let Ok(mut system) = sysinfo::System::new() else { return 0 };
    let Ok(process) = sysinfo::get_current_pid() else { return 0 };
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[process]), false);
    system.process(process).map_or(0, sysinfo::Process::memory)
}

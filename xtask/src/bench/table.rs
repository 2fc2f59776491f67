//! The table of results, printed in Markdown a row at a time, so that a run that is cut short keeps what it had.

use std::fmt::Display;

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

/// NaN if there are no values.
pub fn percentile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(((values.len() as f64 - 1.0) * share).round() as usize).copied().unwrap_or(f64::NAN)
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

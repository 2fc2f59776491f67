//! Gathers a file's failed primitives by cause, so that one cause, such as a missing `.bin`, gives one message.

use std::{collections::HashMap, fmt::Display};

use crate::plan::Failure;

#[derive(Default)]
pub(super) struct Failures {
    /// The first failure with each cause, and how many primitives have that cause.
    counted: Vec<(Failure, usize)>,
    indices: HashMap<String, usize>,
}

impl Failures {
    /// Counts one primitive.
    pub fn add(&mut self, source: impl Display, cause: impl Display) {
        let failure = Failure::new(source, cause);
        let index = *self.indices.entry(failure.cause.clone()).or_insert(self.counted.len());
        match self.counted.get_mut(index) {
            Some((_, count)) => *count += 1,
            None => self.counted.push((failure, 1)),
        }
    }

    pub fn into_list(self) -> Vec<Failure> {
        let with_count = |(mut failure, count): (Failure, usize)| {
            if count > 1 {
                failure.cause += &format!("; {count} primitives fail for this reason");
            }
            failure
        };
        self.counted.into_iter().map(with_count).collect()
    }
}

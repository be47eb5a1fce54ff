//! Floats that start on a cache line, so that no SIMD load straddles two.

use std::ops::{Deref, DerefMut};

use crate::error::Result;
use crate::runtime::memory;

/// A vector of fixed capacity.
#[derive(Default)]
pub struct Aligned {
    buffer: Vec<f64>,
    start: usize,
    end: usize,
}

impl Aligned {
    pub fn zeroed(len: usize) -> Result<Self> {
        let buffer = memory::zeroed::<f64>(len + 7)?;
        let start = buffer.as_ptr().align_offset(64).min(7);
        Ok(Self { buffer, start, end: start + len })
    }

    pub fn with_capacity(capacity: usize, values: impl IntoIterator<Item = f64>) -> Result<Self> {
        let mut aligned = Self::zeroed(capacity)?;
        aligned.truncate(0);
        values.into_iter().for_each(|value| aligned.push(value));
        Ok(aligned)
    }

    #[inline]
    pub fn push(&mut self, value: f64) {
        self.buffer[self.end] = value;
        self.end += 1;
    }

    pub fn truncate(&mut self, len: usize) {
        self.end = self.end.min(self.start + len);
    }
}

impl Deref for Aligned {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        &self.buffer[self.start..self.end]
    }
}

impl DerefMut for Aligned {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.buffer[self.start..self.end]
    }
}

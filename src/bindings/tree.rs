//! Questions about a finished tree.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::data::Array;
use crate::dendrogram::{Cut, Dendrogram, Numbering};
use crate::error::Result;

pub fn view<'a>(matrix: &'a Array<'_, f64>) -> Dendrogram<'a> {
    Dendrogram::new(matrix.as_chunks().0)
}

#[pyfunction]
fn validate(matrix: Array<'_, f64>) -> Result<()> {
    view(&matrix).validate()
}

#[pyfunction]
fn leaves<'py>(py: Python<'py>, matrix: Array<'py, f64>) -> Bound<'py, PyArray1<i64>> {
    let tree = view(&matrix);
    py.detach(|| tree.leaf_order().into_iter().map(i64::from).collect::<Vec<_>>()).into_pyarray(py)
}

#[pyfunction]
fn cut<'py>(
    py: Python<'py>,
    matrix: Array<'py, f64>,
    limits: (usize, f64, usize, usize),
    left_to_right: bool,
) -> Bound<'py, PyArray1<i64>> {
    let (clusters, height, max_size, min_size) = limits;
    let numbering = if left_to_right { Numbering::LeftToRight } else { Numbering::FirstAppearance };
    let tree = view(&matrix);
    py.detach(|| tree.cut(Cut { clusters, height, max_size, min_size }, numbering)).into_pyarray(py)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(validate, module)?)?;
    module.add_function(wrap_pyfunction!(leaves, module)?)?;
    module.add_function(wrap_pyfunction!(cut, module)?)
}

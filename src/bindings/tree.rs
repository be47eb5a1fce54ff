//! Questions about a finished tree.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::call::Resources;
use super::data::Array;
use crate::dendrogram::{Cut, Dendrogram, Meetings, Multiway, Numbering};
use crate::error::Result;
use crate::metric::Shape;
use pyo3::types::PyTuple;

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

/// For each node, the position of its first leaf from the left.
#[pyfunction]
fn starts<'py>(py: Python<'py>, matrix: Array<'py, f64>) -> Bound<'py, PyArray1<u32>> {
    let tree = view(&matrix);
    py.detach(|| tree.starts()).into_pyarray(py)
}

#[pyfunction]
fn cophenetic<'py>(py: Python<'py>, matrix: Array<'py, f64>) -> Result<Bound<'py, PyArray1<f64>>> {
    let (tree, resources) = (view(&matrix), Resources::default());
    resources.budget(0.0).reserve(8.0 * Shape::given(tree.leaves()).pairs(), "cophenetic")?;
    Ok(resources.run(py, |ctx| Meetings::new(tree).condensed(ctx))?.into_pyarray(py))
}

#[pyfunction]
fn group_heights<'py>(
    py: Python<'py>,
    matrix: Array<'py, f64>,
    labels: Array<'py, u32>,
    count: usize,
) -> Bound<'py, PyArray1<f64>> {
    let (tree, labels) = (view(&matrix), &*labels);
    py.detach(|| Meetings::new(tree).heights_of_groups(labels, count)).into_pyarray(py)
}

#[pyfunction]
fn groups<'py>(
    py: Python<'py>,
    matrix: Array<'py, f64>,
    ranges: Array<'py, f64>,
) -> PyResult<Vec<(Bound<'py, PyTuple>, f64, f64)>> {
    let tree = Multiway { tree: view(&matrix), ranges: &ranges };
    let group = |(children, height, range): (Vec<usize>, _, _)| {
        py.check_signals().and_then(|()| Ok((PyTuple::new(py, children)?, height, range)))
    };
    py.detach(|| tree.groups()).into_iter().map(group).collect()
}

#[pyfunction]
fn newick(
    py: Python<'_>,
    matrix: Array<'_, f64>,
    ranges: Array<'_, f64>,
    names: Option<Vec<String>>,
) -> Result<String> {
    let tree = Multiway { tree: view(&matrix), ranges: &ranges };
    Resources::default().run(py, |ctx| tree.newick(names.as_deref(), ctx))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(module, validate, leaves, cut, starts, cophenetic, group_heights, groups, newick)
}

//! Questions that need the distances too.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::call::Resources;
use super::cluster::MethodChoice;
use super::data::{Array, Data, Vector};
use super::tree::view;
use crate::analysis::assign::{self, Fitted};
use crate::analysis::clusters::{self, Labels};
use crate::analysis::{correlation, leaf_order};
use crate::error::Result;
use crate::metric::tiles;
use crate::runtime::memory;

#[pyfunction]
fn cophenetic_correlation(
    py: Python<'_>,
    matrix: Array<'_, f64>,
    data: Data<'_>,
    resources: Resources,
) -> Result<f64> {
    let tree = view(&matrix);
    let need = ("the cophenetic correlation", correlation::BYTES_PER_POINT * tree.leaves() as f64);
    data.measure(py, &resources, need, false, |source, shape, ctx| {
        correlation::cophenetic(tree, source, shape, ctx)
    })
}

#[pyfunction]
fn optimal_flips<'py>(
    py: Python<'py>,
    matrix: Array<'py, f64>,
    data: Data<'py>,
    resources: Resources,
) -> Result<Vector<'py, bool>> {
    let tree = view(&matrix);
    let need = ("the optimal leaf order", leaf_order::bytes(tree.leaves()));
    Ok(data
        .measure(py, &resources, need, false, |source, shape, ctx| {
            leaf_order::flips(tree, source, shape, ctx)
        })?
        .into_pyarray(py))
}

#[pyfunction]
fn silhouettes<'py>(
    py: Python<'py>,
    data: Data<'py>,
    labels: Array<'py, u32>,
    count: usize,
    merges: Array<'py, u32>,
    resources: Resources,
) -> Result<(Vector<'py, f64>, Vec<f64>)> {
    let (labels, merges) = (Labels { labels: &labels, count }, merges.as_chunks().0);
    let need = (
        "the silhouette",
        (clusters::BYTES_PER_POINT + merges.len() as f64) * labels.labels.len() as f64,
    );
    let (values, means) = data.measure(py, &resources, need, false, |source, shape, ctx| {
        clusters::silhouettes(source, shape, labels, merges, ctx)
    })?;
    Ok((values.into_pyarray(py), means))
}

/// Each point's entry within its cluster, and each cluster's prototype.
#[pyfunction]
fn within<'py>(
    py: Python<'py>,
    data: Data<'py>,
    labels: Array<'py, u32>,
    count: usize,
    masses: Option<Array<'py, f64>>,
    resources: Resources,
) -> Result<(Vector<'py, f64>, Vector<'py, u32>)> {
    let (labels, masses) = (Labels { labels: &labels, count }, masses.as_deref());
    let need =
        ("finding the representatives", clusters::BYTES_PER_POINT * labels.labels.len() as f64);
    let entries = data.measure(py, &resources, need, false, |source, shape, ctx| {
        clusters::within(source, shape, labels, masses, ctx)
    })?;
    let prototypes = clusters::prototypes(labels, &entries);
    Ok((entries.into_pyarray(py), prototypes.into_pyarray(py)))
}

/// The distances from each of the first `known` rows to all the others.
#[pyfunction]
fn cross_distances<'py>(
    py: Python<'py>,
    data: Data<'py>,
    known: u32,
    resources: Resources,
) -> Result<Vector<'py, f64>> {
    let need =
        ("predict", 8.0 * f64::from(known) * (data.source()?.shape.len as f64 - f64::from(known)));
    let distances = data.measure(py, &resources, need, true, |source, shape, ctx| {
        let (rows, new): (Vec<u32>, Vec<u32>) =
            ((0..known).collect(), (known..shape.len as u32).collect());
        let (packed, mut all) = (source.pack(&new), memory::zeroed(rows.len() * new.len())?);
        let blocks = all.chunks_mut(tiles::ROWS * new.len()).zip(rows.chunks(tiles::ROWS));
        ctx.each_if(shape.is_worth_sharing(rows.len() * new.len()), blocks, |(out, rows)| {
            packed.fill(rows, 0..new.len(), out)
        })?;
        Ok(all)
    })?;
    Ok(distances.into_pyarray(py))
}

/// Mirrors `hac_rs._predict.Clusters`.
#[derive(FromPyObject)]
struct Clusters<'py> {
    method: MethodChoice,
    vectorized: bool,
    matrix: Array<'py, f64>,
    labels: Array<'py, u32>,
    count: usize,
    masses: Array<'py, f64>,
    entries: Array<'py, f64>,
}

#[pyfunction]
fn heights_to_clusters<'py>(
    py: Python<'py>,
    clusters: Clusters<'py>,
    distances: Array<'py, f64>,
) -> Result<Vector<'py, f64>> {
    let Clusters { method, vectorized, matrix, labels, count, masses, entries } = clusters;
    let (method, labels, distances) =
        (method.resolve(vectorized)?, Labels { labels: &labels, count }, &*distances);
    let fitted = Fitted {
        tree: view(&matrix),
        labels,
        masses: &masses,
        entries: &entries,
        total_mass: masses.iter().sum(),
    };
    Ok(Resources::default()
        .run(py, |ctx| assign::heights(&method, &fitted, &mut distances.to_vec(), ctx))?
        .into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_functions!(
        module,
        cophenetic_correlation,
        optimal_flips,
        silhouettes,
        within,
        cross_distances,
        heights_to_clusters
    )
}

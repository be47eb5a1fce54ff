//! The tile passes, cut into meetings of two blocks for other processes to run.

use std::ops::Range;

use super::list::Collector;
use super::scan::{self, Tag, Tiles};
use crate::error::{Result, invalid};
use crate::runtime::workers::Meeting;
use crate::runtime::{Context, spans};

/// Smaller passes, other than the first, are over before a scheduler has started them.
const LEAST_SECONDS: f64 = 1.0;

/// A block's candidate lists: the tags of its items, and their collectors if they are wanted.
struct Ledger {
    tags: Vec<Tag>,
    collectors: Vec<Collector>,
}

impl Ledger {
    fn to_bytes(&self) -> Vec<u8> {
        let mut words = vec![self.tags.len() as u32];
        words.extend(bytemuck::cast_slice::<Tag, u32>(&self.tags));
        self.collectors.iter().for_each(|collector| collector.write(&mut words));
        bytemuck::cast_slice(&words).to_vec()
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        let words: Vec<u32> = bytemuck::pod_collect_to_vec(bytes);
        let (tags, mut rest) = words[1..].split_at(2 * words[0] as usize);
        Self {
            tags: bytemuck::cast_slice(tags).to_vec(),
            collectors: std::iter::from_fn(|| Collector::read(&mut rest)).collect(),
        }
    }
}

/// Sizes depend on the job alone, so ties fall alike on any cluster of machines.
fn blocks_of(positions: &[u32]) -> impl Iterator<Item = &[u32]> {
    let count = (positions.len() / 12_000).clamp(2, 512);
    positions.chunks(positions.len().div_ceil(count))
}

/// The collectors of the `rows`, or of all the columns if there are none, from the workers. `None`
/// if the pass should run here. With the rows may come a group for each position.
pub fn collect(
    tiles: &impl Tiles,
    rows: Option<(&[u32], &[u32])>,
    len: usize,
    ceiling: f64,
    ctx: &Context,
) -> Result<Option<Vec<Collector>>> {
    let (rows, groups) = (rows.map(|(rows, _)| rows), rows.map_or(&[][..], |(_, groups)| groups));
    let tag = |&name: &u32| Tag { name, group: groups.get(name as usize).copied().unwrap_or(name) };
    let is_large = |rows: &[u32]| {
        (rows.len() * tiles.columns()) as f64 * tiles.pair_seconds().unwrap_or(0.0) > LEAST_SECONDS
    };
    let Some(workers) =
        ctx.workers.filter(|_| tiles.pair_seconds().is_some() && rows.is_none_or(is_large))
    else {
        return Ok(None);
    };
    let columns: Vec<u32> = (0..tiles.columns() as u32).collect();
    let wanted = blocks_of(rows.unwrap_or(&columns)).map(|block| (block, true));
    let others = blocks_of(&columns).filter(|_| rows.is_some()).map(|block| (block, false));
    let (mut blocks, mut count) = (Vec::new(), 0);
    for (positions, is_wanted) in wanted.chain(others) {
        let collectors =
            positions.iter().filter(|_| is_wanted).map(|_| Collector::new(len, ceiling)).collect();
        blocks.push((
            tiles.export(positions, ctx)?,
            Ledger { tags: positions.iter().map(tag).collect(), collectors }.to_bytes(),
        ));
        count += usize::from(is_wanted);
    }
    let meetings: Vec<Meeting> = match rows {
        None => (0..count).flat_map(|round| scan::meetings(round, count)).collect(),
        Some(_) => (0..count)
            .flat_map(|row| (count..blocks.len()).map(move |column| (row, column)))
            .collect(),
    };
    let ledgers = workers.run(blocks, meetings)?;
    Ok(Some(ledgers.into_iter().flat_map(|bytes| Ledger::from_bytes(&bytes).collectors).collect()))
}

/// A worker's side of a meeting. The tiles hold the first block, and from `second_start` the second
/// unless the block meets itself.
pub fn meet(
    tiles: &impl Tiles,
    second_start: usize,
    ledgers: &[&[u8]],
    ctx: &Context,
) -> Result<Vec<Vec<u8>>> {
    let mut ledgers: Vec<Ledger> = ledgers.iter().map(|bytes| Ledger::from_bytes(bytes)).collect();
    match &mut ledgers[..] {
        [Ledger { tags, collectors }] => scan::within_block(tiles, tags, collectors, ctx)?,
        [first, second] => {
            let mut tags = first.tags.clone();
            tags.resize(second_start, Tag { name: u32::MAX, group: u32::MAX });
            tags.extend(&second.tags);
            let pieces = |range: Range<usize>| spans(range, scan::BLOCK);
            for (rows, of_rows) in
                pieces(0..first.tags.len()).zip(first.collectors.chunks_mut(scan::BLOCK))
            {
                let mut of_columns = second.collectors.chunks_mut(scan::BLOCK);
                for columns in pieces(second_start..tags.len()) {
                    scan::between_blocks(
                        tiles,
                        &tags,
                        (rows.clone(), of_rows),
                        (columns, of_columns.next()),
                        ctx,
                    )?;
                }
            }
        }
        _ => return invalid("a meeting has one or two blocks."),
    }
    Ok(ledgers.iter().map(Ledger::to_bytes).collect())
}

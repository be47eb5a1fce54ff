//! DIANA in linear memory.
//!
//! Each point keeps its sum of distances to its cluster, which the parts inherit. Subtraction loses
//! digits, so a decision that its error could change is made again on fresh sums, added in the
//! order that R's `diana` adds them.

use std::cmp::Reverse;
use std::ops::Range;

use super::Divider;
use crate::error::Result;
use crate::kernels::scan::{Least, UNRANKED, least, up_to};
use crate::kernels::{sum_of, vectorized};
use crate::linkage::Slot;
use crate::metric::{Distances, Packed, Shape, power_of_two_scale, tiles};
use crate::runtime::Context;

pub const BYTES_PER_POINT: f64 = 190.0;
/// How many distances one decision may read to settle what are ties but for rounding.
const TIE_BUDGET: usize = 1 << 16;

#[derive(Clone, Copy)]
struct Member {
    point: Slot,
    /// The sum of its distances to its cluster, and that sum when it was last added up afresh.
    sum: f64,
    fresh_sum: f64,
    /// A pair is owned by its more outlying point, so that it leaves when an outlier does.
    outlying: f64,
    /// No owned pair is farther. The bound is exact while `partner` is in the same cluster.
    farthest: f64,
    partner: Option<Slot>,
}

pub struct Diana<'a> {
    source: &'a dyn Distances,
    shape: Shape,
    /// Keeps sums of distances in range.
    scale: f64,
    members: Vec<Member>,
    /// By point: where its cluster starts.
    clusters: Vec<u32>,
}

impl<'a> Diana<'a> {
    pub fn new(source: &'a dyn Distances, shape: Shape, ctx: &Context) -> Result<Self> {
        let (len, packed) = (shape.len, source.pack_all(ctx)?);
        let scale = power_of_two_scale(source.bound(), 900).min(1.0);
        let member = |point| Member {
            point,
            sum: 0.0,
            fresh_sum: 0.0,
            outlying: 0.0,
            farthest: f64::INFINITY,
            partner: None,
        };
        let mut members: Vec<Member> = (0..len as Slot).map(member).collect();
        ctx.each_if(
            shape.is_worth_sharing(len * len),
            members.chunks_mut(tiles::ROWS),
            |members| {
                let rows: Vec<Slot> = members.iter().map(|member| member.point).collect();
                tiles::sweep(&*packed, &rows, 0..len, ctx, |k, _, run| {
                    members[k].sum += sum_of(run, run, |x, _| x * scale)
                })
            },
        )?;
        let mut order: Vec<usize> = (0..len).collect();
        order.sort_by(|&a, &b| members[b].sum.total_cmp(&members[a].sum));
        for (rank, place) in order.into_iter().enumerate() {
            (members[place].outlying, members[place].fresh_sum) =
                ((len - rank) as f64, members[place].sum);
        }
        Ok(Self { source, shape, scale, members, clusters: vec![0; len] })
    }
}

/// One split in progress. The vectors are by place in the cluster.
struct Splinter<'a> {
    packed: Box<dyn Packed + 'a>,
    points: Vec<Slot>,
    scale: f64,
    sums: Vec<f64>,
    fresh_sums: Vec<f64>,
    to_splinter: Vec<f64>,
    /// The place, or `UNRANKED` once the point has moved.
    ranks: Vec<f64>,
    /// Minus the gain from moving.
    losses: Vec<f64>,
    moved: usize,
    row: Vec<f64>,
}

impl Splinter<'_> {
    /// The numbers of other points that remain, and that have moved.
    fn counts(&self) -> (f64, f64) {
        ((self.points.len() - self.moved - 1) as f64, self.moved.max(1) as f64)
    }

    /// Moves a point, if one is given, and returns the least loss after that.
    fn advance(&mut self, place: Option<usize>, pieces: usize, ctx: &Context) -> Result<Least> {
        if let Some(place) = place {
            (self.ranks[place], self.moved) = (UNRANKED, self.moved + 1);
        }
        let (size, (rest, moved)) =
            (self.points.len().div_ceil(pieces).next_multiple_of(16), self.counts());
        let (per_rest, per_moved, scale) = (1.0 / rest, 1.0 / moved, self.scale);
        let pieces = self
            .losses
            .chunks_mut(size)
            .zip(self.to_splinter.chunks_mut(size))
            .zip((0..).step_by(size));
        let results = ctx.map(pieces, |((losses, to_splinter), first)| {
            let columns = first..first + losses.len();
            match place {
                Some(place) => self.packed.fill(&[self.points[place]], columns.clone(), losses)?,
                None => losses.fill(0.0),
            }
            vectorized!(_ => for ((loss, to_splinter), sum) in losses.iter_mut().zip(to_splinter).zip(&self.sums[first..]) {
                *to_splinter += *loss * scale;
                *loss = *to_splinter * per_moved - (sum - *to_splinter) * per_rest;
            });
            Ok(least(losses, &self.ranks[columns]))
        })?;
        Ok(results.into_iter().fold(Least::NONE, Least::min))
    }

    /// A point's gain from fresh sums, which replace its running ones.
    fn fresh_gain(&mut self, place: usize) -> Result<f64> {
        self.packed.fill(&[self.points[place]], 0..self.points.len(), &mut self.row)?;
        let mut sums = [0.0; 2];
        self.row.iter().zip(&self.ranks).for_each(|(distance, &rank)| {
            sums[usize::from(rank == UNRANKED)] += distance * self.scale
        });
        (self.sums[place], self.fresh_sums[place], self.to_splinter[place]) =
            (sums[0] + sums[1], sums[0] + sums[1], sums[1]);
        let (rest, moved) = self.counts();
        Ok(if self.moved == 0 { sums[0] } else { sums[0] / rest - sums[1] / moved })
    }

    /// The next point to move, if any gains. `error` bounds a sum's error as a share of its fresh
    /// value, and no fresh value is above `largest`.
    fn choose(
        &mut self,
        best: Least,
        error: f64,
        largest: f64,
        ctx: &Context,
    ) -> Result<Option<usize>> {
        let (rest, moved) = self.counts();
        let doubt = |fresh: f64, to_splinter: f64| error * (fresh / rest + to_splinter / moved);
        let leader = best.rank as usize;
        let bar = best.value + doubt(self.fresh_sums[leader], self.to_splinter[leader]);
        let (limit, mut rivals) = (bar + doubt(largest, largest), Vec::new());
        up_to(&self.losses, limit, |place| {
            let is_rival =
                self.losses[place] - doubt(self.fresh_sums[place], self.to_splinter[place]) <= bar;
            rivals.extend((is_rival && self.ranks[place] < UNRANKED).then_some(place));
            limit
        });
        let is_clear_gain = self.moved == 0 || bar < 0.0;
        if rivals.len() <= 1 && is_clear_gain {
            return Ok(Some(leader));
        }
        if self.moved > 0 && best.value > limit - best.value {
            return Ok(None);
        }
        let (mut budget, mut chosen) =
            ((TIE_BUDGET / self.points.len()).max(2), (f64::NEG_INFINITY, leader));
        for (step, place) in rivals.into_iter().enumerate() {
            // A sum that has shrunk far is always redone, since its error is then no mere rounding.
            if self.fresh_sums[place] > 4.0 * self.sums[place] || budget > 0 {
                budget -= usize::from(self.fresh_sums[place] <= 4.0 * self.sums[place]);
                ctx.check_at(step, self.points.len())?;
                let gain = self.fresh_gain(place)?;
                chosen = if gain > chosen.0 { (gain, place) } else { chosen };
            }
        }
        Ok((self.moved == 0 || chosen.0 > 0.0).then_some(chosen.1))
    }
}

impl Divider for Diana<'_> {
    fn point(&self, place: usize) -> Slot {
        self.members[place].point
    }

    /// Looks again for the farthest pairs of only those points that could decide the diameter.
    fn height(&mut self, cluster: Range<usize>, ctx: &Context) -> Result<f64> {
        let (start, members) = (cluster.start as u32, &mut self.members[cluster]);
        let is_exact = |member: &Member| {
            member.partner.is_some_and(|partner| self.clusters[partner as usize] == start)
        };
        let mut diameter = members
            .iter()
            .filter(|member| is_exact(member))
            .map(|member| member.farthest)
            .fold(0.0, f64::max);
        if members.iter().all(|member| member.farthest <= diameter) {
            return Ok(diameter);
        }
        let mut columns: Vec<(f64, Slot)> =
            members.iter().map(|member| (member.outlying, member.point)).collect();
        // Computed distances can be laid out so that each point's own pairs are one run.
        let in_runs = self.shape.dim > 0;
        if in_runs {
            columns.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        }
        let (outlying, points): (Vec<f64>, Vec<Slot>) = columns.into_iter().unzip();
        let packed = self.source.pack_many(&points, ctx)?;
        let mut doubtful: Vec<&mut Member> =
            members.iter_mut().filter(|member| member.farthest > diameter).collect();
        doubtful.sort_unstable_by_key(|member| (Reverse(member.farthest.to_bits()), member.point));
        let (mut rest, mut size) = (&mut doubtful[..], 4);
        while let Some(batch) = rest
            .split_off_mut(..size.min(rest.partition_point(|member| member.farthest > diameter)))
            && !batch.is_empty()
        {
            batch.sort_unstable_by(|a, b| a.outlying.total_cmp(&b.outlying));
            ctx.each_if(
                self.shape.is_worth_sharing(batch.len() * points.len()),
                batch.chunks_mut(16),
                |members| {
                    let rows: Vec<Slot> = members.iter().map(|member| member.point).collect();
                    let end = if in_runs {
                        outlying.partition_point(|&rank| rank < members[rows.len() - 1].outlying)
                    } else {
                        points.len()
                    };
                    members
                        .iter_mut()
                        .for_each(|member| (member.farthest, member.partner) = (0.0, None));
                    tiles::sweep(&*packed, &rows, 0..end, ctx, |k, first, run| {
                        let (member, ranks) = (&mut *members[k], &outlying[first..]);
                        let owned = |(&distance, &rank): (&f64, &f64)| {
                            if rank < member.outlying { distance.to_bits() } else { 0 }
                        };
                        let farthest =
                            vectorized!(_ => run.iter().zip(ranks).map(owned).fold(0, u64::max));
                        if farthest > member.farthest.to_bits() {
                            let partner =
                                run.iter().zip(ranks).position(|pair| owned(pair) == farthest);
                            (member.farthest, member.partner) =
                                (f64::from_bits(farthest), partner.map(|k| points[first + k]));
                        }
                    })
                },
            )?;
            diameter = batch.iter().map(|member| member.farthest).fold(diameter, f64::max);
            size *= 2;
        }
        Ok(diameter)
    }

    fn split(&mut self, cluster: Range<usize>, ctx: &Context) -> Result<usize> {
        let (start, len) = (cluster.start, cluster.len());
        let members = &mut self.members[cluster];
        let points: Vec<Slot> = members.iter().map(|member| member.point).collect();
        let mut splinter = Splinter {
            packed: self.source.pack_many(&points, ctx)?,
            points,
            scale: self.scale,
            sums: members.iter().map(|member| member.sum).collect(),
            fresh_sums: members.iter().map(|member| member.fresh_sum).collect(),
            to_splinter: vec![0.0; len],
            ranks: (0..len).map(|place| place as f64).collect(),
            losses: vec![0.0; len],
            moved: 0,
            row: vec![0.0; len],
        };
        // A sum has been through at most one addition and one subtraction for each point.
        let error = (self.shape.len + 8) as f64 * f64::EPSILON;
        let largest = splinter.fresh_sums.iter().copied().fold(0.0, f64::max);
        let (pieces, mut next) = (self.shape.pieces_for_a_row(len, ctx), None);
        loop {
            ctx.check_at(splinter.moved, len)?;
            let best = splinter.advance(next, pieces, ctx)?;
            next = if splinter.moved + 1 < len {
                splinter.choose(best, error, largest, ctx)?
            } else {
                None
            };
            if next.is_none() {
                break;
            }
        }
        let mut parts = [Vec::new(), Vec::new()];
        for (place, member) in members.iter().enumerate() {
            let (has_moved, to_splinter) =
                (splinter.ranks[place] == UNRANKED, splinter.to_splinter[place]);
            let (sum, fresh_sum) = match has_moved {
                true => (to_splinter, to_splinter),
                false => (splinter.sums[place] - to_splinter, splinter.fresh_sums[place]),
            };
            parts[usize::from(has_moved)].push(Member { sum, fresh_sum, ..*member });
        }
        let middle = start + parts[0].len();
        parts[1].iter().for_each(|member| self.clusters[member.point as usize] = middle as u32);
        members.iter_mut().zip(parts.iter().flatten()).for_each(|(place, member)| *place = *member);
        Ok(middle)
    }
}

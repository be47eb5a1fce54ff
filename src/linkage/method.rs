//! The table of methods.

use super::rule::formulas::{Centroid, Largest, Mean, Median, RootWard, Smallest, Weighted};
use super::rule::formulas::{Energy, Flexible, PowerMean};
use super::rule::formulas::{IncreaseVariance, JoinInertia, JoinVariance, Ward};
use super::rule::{Linkage, Rule, Units};
use crate::error::{Result, invalid};

pub enum Kind {
    Recurrence(Linkage),
    Clink { farthest_first: bool },
}

pub struct Method {
    pub name: String,
    pub kind: Kind,
}

fn recurrence(rule: impl Rule + 'static, units: Units) -> Kind {
    Kind::Recurrence(Linkage { rule: Box::new(rule), units, follows_scipy: false })
}

fn as_in_scipy(rule: impl Rule + 'static) -> Kind {
    Kind::Recurrence(Linkage { rule: Box::new(rule), units: Units::Index, follows_scipy: true })
}

impl Method {
    /// Lower-case names give heights in units of distance. The others are the objects of
    /// `hac_rs.aggregations`, with their parameters.
    pub fn named(name: &str, parameters: &[f64]) -> Result<Self> {
        let kind = match (name, parameters) {
            ("single" | "MinDistance", []) => as_in_scipy(Smallest),
            ("complete" | "MaxDistance", []) => as_in_scipy(Largest),
            ("average" | "MeanDistance", []) => as_in_scipy(Mean),
            ("weighted", []) => as_in_scipy(Weighted),
            ("ward", []) => as_in_scipy(RootWard),
            ("centroid", []) => recurrence(Centroid, Units::Root),
            ("median", []) => recurrence(Median, Units::Root),
            ("increase_variance", []) => recurrence(IncreaseVariance, Units::Root),
            ("join_inertia", []) => recurrence(JoinInertia, Units::Root),
            ("join_variance", []) => recurrence(JoinVariance, Units::Root),
            ("energy", []) => recurrence(Energy(1.0), Units::Index),
            ("GravityCenter", []) => recurrence(Centroid, Units::Index),
            ("Ward", []) => recurrence(Ward, Units::Inertia),
            ("IncreaseVariance", []) => recurrence(IncreaseVariance, Units::Variance),
            ("JoinInertia", []) => recurrence(JoinInertia, Units::Inertia),
            ("JoinVariance", []) => recurrence(JoinVariance, Units::Variance),
            ("Energy", &[exponent]) => recurrence(Energy(exponent), Units::Index),
            ("Flexible", &[alpha, beta, gamma, by_size]) => {
                recurrence(Flexible { alpha, beta, gamma, by_size: by_size != 0.0 }, Units::Index)
            }
            ("Versatile", [f64::NEG_INFINITY]) => recurrence(Smallest, Units::Index),
            ("Versatile", [f64::INFINITY]) => recurrence(Largest, Units::Index),
            ("Versatile", [1.0]) => recurrence(Mean, Units::Index),
            ("Versatile", &[p]) => recurrence(PowerMean(p), Units::Index),
            ("clink", &[farthest]) => Kind::Clink { farthest_first: farthest != 0.0 },
            _ => return invalid(format!("unknown method {name:?}.")),
        };
        Ok(Self { name: name.into(), kind })
    }

    /// A rule of the caller's own.
    pub fn custom(rule: impl Rule + 'static) -> Self {
        Self { name: "a callable method".into(), kind: recurrence(rule, Units::Index) }
    }

    pub fn linkage(&self) -> Option<&Linkage> {
        match &self.kind {
            Kind::Recurrence(linkage) => Some(linkage),
            _ => None,
        }
    }

    pub(super) fn needs_euclidean(&self) -> bool {
        self.linkage().is_some_and(|linkage| linkage.rule.traits().needs_euclidean)
    }

    pub(super) fn takes_weights(&self) -> bool {
        self.linkage().is_some_and(|linkage| linkage.rule.traits().form.has_mass())
    }
}

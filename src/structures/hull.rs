//! The convex hull in the plane.

/// The items at the corners, by Andrew's monotone chain.
pub fn corners(items: &[u32], place: impl Fn(u32) -> [f64; 2]) -> Vec<u32> {
    let mut sorted: Vec<([f64; 2], u32)> = items.iter().map(|&item| (place(item), item)).collect();
    sorted.sort_unstable_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(std::cmp::Ordering::Equal));
    let turns_left =
        |[a, b, c]: [[f64; 2]; 3]| (b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0]);
    let (mut corners, mut chain) = (Vec::new(), Vec::<([f64; 2], u32)>::with_capacity(items.len()));
    for _ in 0..2 {
        for &next in &sorted {
            while let [.., a, b] = chain[..]
                && !turns_left([a.0, b.0, next.0])
            {
                chain.pop();
            }
            chain.push(next);
        }
        // Each side ends where the other starts.
        corners.extend(chain.drain(..).rev().skip(1).map(|(_, item)| item));
        sorted.reverse();
    }
    corners
}

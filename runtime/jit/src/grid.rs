//! The size of a launch, and its check against a kernel's limits.

use amdc_api::{Error, KernelInfo, Result};

/// How many work-items a launch has, and how many of them make a workgroup.
///
/// Along each axis the last workgroup may be partial, unless the kernel asks for whole ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub(crate) items: [u32; 3],
    pub(crate) group: [u32; 3],
    pub(crate) axes: usize,
}

impl Grid {
    /// A grid of `items` work-items (not workgroups), in groups of `group`. Each has one to three axes; a missing
    /// one is 1. The launch checks the sizes.
    pub fn new(items: impl AsRef<[u32]>, group: impl AsRef<[u32]>) -> Grid {
        let (items, group) = (items.as_ref(), group.as_ref());
        let pad = |sizes: &[u32]| std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1));
        let axes = if items.is_empty() || group.is_empty() { 0 } else { items.len().max(group.len()) };
        Grid { items: pad(items), group: pad(group), axes }
    }

    pub(crate) fn has_whole_groups(&self) -> bool {
        self.items.iter().zip(self.group).all(|(items, group)| items.is_multiple_of(group))
    }

    /// The workgroup of the work-item at `item`, and its number in that group, which may be a partial one.
    pub(crate) fn locate(&self, item: [u32; 3]) -> ([u32; 3], u32) {
        let workgroup: [u32; 3] = std::array::from_fn(|axis| item[axis] / self.group[axis]);
        let size = |axis: usize| self.group[axis].min(self.items[axis] - workgroup[axis] * self.group[axis]);
        (workgroup, (0..3).rfold(0, |place, axis| place * size(axis) + item[axis] % self.group[axis]))
    }

    pub(crate) fn check(&self, kernel: &KernelInfo) -> Result<()> {
        let (name, group, items) = (&kernel.name, spell(self.group), spell(self.items));
        if !(1..=3).contains(&self.axes) {
            return Err(Error::new("a grid and its workgroups have one to three axes"));
        }
        if self.items.contains(&0) || self.group.contains(&0) {
            return Err(Error::new(format!("a grid of {items} in workgroups of {group} is empty")));
        }
        if let Some(required) = kernel.group_size.filter(|&required| required != self.group) {
            return Err(Error::new(format!("`{name}` requires workgroups of {}, not {group}", spell(required))));
        }
        if self.group.iter().map(|&size| u128::from(size)).product::<u128>() > kernel.max_group_size.into() {
            let most = kernel.max_group_size;
            return Err(Error::new(format!("a workgroup of `{name}` has at most {most} work-items, not {group}")));
        }
        if kernel.whole_groups && !self.has_whole_groups() {
            return Err(Error::new(format!("`{name}` needs whole workgroups, and {group} does not divide {items}"))
                .with_help("the grid counts work-items: round it up to a multiple of the workgroup"));
        }
        Ok(())
    }
}

fn spell(sizes: [u32; 3]) -> String {
    match sizes {
        [x, 1, 1] => x.to_string(),
        [x, y, 1] => format!("{x} x {y}"),
        [x, y, z] => format!("{x} x {y} x {z}"),
    }
}

//! The size of a launch, as every device runs it: checked against the limits of the kernel and the target.

use amdc_api::internal::isa_target;
use amdc_api::{Error, KernelInfo, Result, Target};

/// Along y and along z, where the two ids share a register.
const MOST_PACKED_GROUPS: u32 = 1 << 16;

/// How many work-items a launch has, and how many of them make a workgroup.
///
/// Along each axis the last workgroup may be partial, unless the kernel asks for whole ones. A workgroup that is larger
/// than the grid shrinks to it, as in HIP, unless the kernel requires its size.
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

    fn has_whole_groups(&self) -> bool {
        self.items.iter().zip(self.group).all(|(items, group)| items.is_multiple_of(group))
    }

    /// The workgroup of the work-item at `item`, and its number in that group, which may be a partial one.
    pub(crate) fn locate(&self, item: [u32; 3]) -> ([u32; 3], u32) {
        let workgroup: [u32; 3] = std::array::from_fn(|axis| item[axis] / self.group[axis]);
        let size = |axis: usize| self.group[axis].min(self.items[axis] - workgroup[axis] * self.group[axis]);
        (workgroup, (0..3).rfold(0, |place, axis| place * size(axis) + item[axis] % self.group[axis]))
    }

    /// It with no workgroup larger than the grid, which is how HIP launches it.
    pub(crate) fn shrunk(self) -> Grid {
        Grid { group: std::array::from_fn(|axis| self.group[axis].min(self.items[axis])), ..self }
    }

    /// The launch as each device is to run it, if `kernel` and `target` allow it.
    pub(crate) fn settle(self, kernel: &KernelInfo, target: Target) -> Result<Grid> {
        self.check_kernel(kernel)?;
        self.check_target(target)?;
        // A required size is a constant in the code.
        Ok(if kernel.group_size.is_some() { self } else { self.shrunk() })
    }

    fn check_target(&self, target: Target) -> Result<()> {
        for (axis, name) in [(1, 'y'), (2, 'z')] {
            let groups = self.items[axis].div_ceil(self.group[axis]);
            if groups > MOST_PACKED_GROUPS && isa_target(target).has_workgroup_ids_in_ttmps() {
                let gpu = target.name();
                return Err(Error::new(format!(
                    "{gpu} has at most {MOST_PACKED_GROUPS} workgroups along {name}, not {groups}"
                ))
                .with_help("put the long axis along x, or make the workgroups larger along this one"));
            }
        }
        Ok(())
    }

    fn check_kernel(&self, kernel: &KernelInfo) -> Result<()> {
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

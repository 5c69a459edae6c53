//! Which registers a wave starts with. A kernel asks only for what it uses, so each input's place depends on the rest.

use amdc_isa::code_object::{Hidden, UserSgprs};
use amdc_isa::{Operand, WaveSize};

use super::Mode;

/// The most SGPRs that the command processor fills.
const MAX_USER_SGPRS: u8 = 16;

/// A set of hidden arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HiddenSet(u32);

impl HiddenSet {
    /// Adds one.
    pub fn insert(&mut self, hidden: Hidden) {
        self.0 |= 1 << hidden as u32;
    }

    /// Takes one out.
    pub fn remove(&mut self, hidden: Hidden) {
        self.0 &= !(1 << hidden as u32);
    }

    /// Whether it has this one.
    pub fn contains(self, hidden: Hidden) -> bool {
        self.0 >> hidden as u32 & 1 != 0
    }

    /// All that overlap these dwords of the block of hidden arguments, given as one bit each.
    pub fn in_dwords(dwords: u64) -> HiddenSet {
        let mut set = HiddenSet::default();
        for &hidden in Hidden::ALL {
            let covered = (1 << hidden.size().div_ceil(4)) - 1;
            set.0 |= u32::from(dwords >> (hidden.offset() / 4) & covered != 0) << hidden as u32;
        }
        set
    }

    /// Those that are in either.
    pub fn union(self, other: HiddenSet) -> HiddenSet {
        HiddenSet(self.0 | other.0)
    }

    /// How many there are.
    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Its members, by rising offset.
    pub fn iter(self) -> impl Iterator<Item = Hidden> {
        Hidden::ALL.iter().copied().filter(move |&hidden| self.contains(hidden))
    }
}

/// What a kernel's code uses of its launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// The address of the dispatch packet.
    pub dispatch_ptr: bool,
    /// The address of the queue.
    pub queue_ptr: bool,
    /// The address of the arguments.
    pub kernarg_ptr: bool,
    /// The dispatch's number.
    pub dispatch_id: bool,
    /// The workgroup's id in x, y and z.
    pub group_id: [bool; 3],
    /// The work-item's id in x, y and z.
    pub local_id: [bool; 3],
    /// Scratch memory.
    pub scratch: bool,
    /// Flat pointers may point into scratch.
    pub flat_scratch: bool,
    /// The hidden arguments that it reads.
    pub hidden: HiddenSet,
    /// The runtime's services that the functions which it calls may read.
    pub services_of_functions: HiddenSet,
    /// How many leading dwords of the arguments it would like in SGPRs. It may get fewer.
    pub preload_dwords: u32,
}

/// A value that is in a register when the kernel's own code starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The buffer descriptor of the wave's scratch memory, where scratch is not architected. Always s[0:3].
    ScratchDescriptor,
    /// The address of the dispatch packet.
    DispatchPtr,
    /// The address of the queue.
    QueuePtr,
    /// The address of the arguments.
    KernargPtr,
    /// The dispatch's number.
    DispatchId,
    /// This dword of the arguments.
    Kernarg(u32),
    /// The workgroup's id in this dimension.
    GroupId(usize),
    /// The work-item's id in this dimension.
    LocalId(usize),
}

/// Where an input is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// Its SGPRs, VGPR or trap register.
    pub register: Operand,
    /// Its first bit.
    pub first_bit: u32,
    /// Its width, if other things lie above it in the register.
    pub bits: Option<u32>,
}

/// The registers of a starting wave. Turning scratch on moves inputs, but neither adds nor removes any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inputs {
    /// The user SGPRs that are enabled.
    pub user_sgprs: UserSgprs,
    /// How many leading dwords of the arguments are in SGPRs.
    pub preload_dwords: u8,
    /// The first system SGPR.
    pub user_sgpr_count: u8,
    /// The workgroup ids that are enabled.
    pub group_id: [bool; 3],
    /// The last dimension whose work-item id is set up.
    pub last_local_id: usize,
    /// How many SGPRs are set up, from s0.
    pub sgpr_count: u8,
    /// How many VGPRs are set up, from v0.
    pub vgpr_count: u8,
    /// The SGPR with the wave's offset into scratch. Only the prologue reads it.
    pub scratch_offset: Option<u8>,
    group_ids_in_ttmps: bool,
}

/// The first SGPR of each kind of user SGPR, if it is enabled, and the SGPR after them all.
fn user_sgpr_places(user: UserSgprs) -> ([Option<u8>; 6], u8) {
    let mut next = 0;
    let mut take = |enabled: bool, count: u8| {
        next += count * u8::from(enabled);
        enabled.then(|| next - count)
    };
    let places = [
        take(user.private_segment_buffer, 4),
        take(user.dispatch_ptr, 2),
        take(user.queue_ptr, 2),
        take(user.kernarg_segment_ptr, 2),
        take(user.dispatch_id, 2),
        take(user.flat_scratch_init, 2),
    ];
    (places, next)
}

impl Inputs {
    /// The layout for a kernel with these needs.
    pub fn new(mode: &Mode, needs: &Needs) -> Inputs {
        let target = mode.target;
        let by_hand = !target.has_architected_scratch();
        let with_scratch = |scratch: bool, flat: bool| UserSgprs {
            private_segment_buffer: by_hand && scratch,
            dispatch_ptr: needs.dispatch_ptr,
            queue_ptr: needs.queue_ptr,
            // Where the firmware cannot preload, the kernel's header loads through it.
            kernarg_segment_ptr: needs.kernarg_ptr || needs.preload_dwords > 0,
            dispatch_id: needs.dispatch_id,
            flat_scratch_init: by_hand && scratch && flat,
            private_segment_size: false,
        };
        let user_sgprs = with_scratch(needs.scratch, needs.flat_scratch);
        let room = MAX_USER_SGPRS - user_sgpr_places(with_scratch(true, needs.flat_scratch)).1;
        let preload_dwords = if target.has_kernarg_preload() { needs.preload_dwords.min(room.into()) as u8 } else { 0 };

        let group_id = [true, needs.group_id[1], needs.group_id[2]];
        let group_ids_in_ttmps = target.has_workgroup_ids_in_ttmps();
        let id_sgprs = if group_ids_in_ttmps { 0 } else { group_id.map(u8::from).iter().sum() };
        let mut user_sgpr_count = user_sgpr_places(user_sgprs).1 + preload_dwords;
        if target.has_user_sgpr_init_bug() && mode.wave == WaveSize::Wave32 {
            user_sgpr_count = user_sgpr_count.max(MAX_USER_SGPRS - id_sgprs);
        }
        let scratch_offset = user_sgprs.private_segment_buffer.then_some(user_sgpr_count + id_sgprs);
        let last_local_id = needs.local_id.iter().rposition(|&needed| needed).unwrap_or(0);
        Inputs {
            user_sgprs,
            preload_dwords,
            user_sgpr_count,
            group_id,
            last_local_id,
            sgpr_count: user_sgpr_count + id_sgprs + u8::from(scratch_offset.is_some()),
            vgpr_count: if target.has_packed_work_item_ids() { 1 } else { last_local_id as u8 + 1 },
            scratch_offset,
            group_ids_in_ttmps,
        }
    }

    /// Where an input is, if the wave gets it.
    pub fn place(&self, input: Input) -> Option<Place> {
        let field = |register, first_bit, bits| Some(Place { register, first_bit, bits });
        let sgprs = |first: Option<u8>, count| field(Operand::Sgpr(first?, count), 0, None);
        let ([descriptor, dispatch, queue, kernarg, dispatch_id, _], preloaded) = user_sgpr_places(self.user_sgprs);
        match input {
            Input::ScratchDescriptor => sgprs(descriptor, 4),
            Input::DispatchPtr => sgprs(dispatch, 2),
            Input::QueuePtr => sgprs(queue, 2),
            Input::KernargPtr => sgprs(kernarg, 2),
            Input::DispatchId => sgprs(dispatch_id, 2),
            Input::Kernarg(dword) => sgprs((dword < self.preload_dwords.into()).then(|| preloaded + dword as u8), 1),
            Input::GroupId(dimension) if !self.group_id[dimension] => None,
            Input::GroupId(dimension) if self.group_ids_in_ttmps => match dimension {
                0 => field(Operand::Ttmp(9, 1), 0, None),
                1 => field(Operand::Ttmp(7, 1), 0, self.group_id[2].then_some(16)),
                _ => field(Operand::Ttmp(7, 1), 16, None),
            },
            Input::GroupId(dimension) => {
                let earlier = self.group_id[..dimension].iter().filter(|&&enabled| enabled).count();
                sgprs(Some(self.user_sgpr_count + earlier as u8), 1)
            }
            Input::LocalId(dimension) if dimension > self.last_local_id => None,
            Input::LocalId(dimension) if self.vgpr_count == 1 => {
                field(Operand::Vgpr(0, 1), 10 * dimension as u32, (dimension < self.last_local_id).then_some(10))
            }
            Input::LocalId(dimension) => field(Operand::Vgpr(dimension as u8, 1), 0, None),
        }
    }

    /// The first of the two SGPRs that the prologue makes `flat_scratch` from.
    pub fn flat_scratch_init(&self) -> Option<u8> {
        let ([.., flat_scratch_init], _) = user_sgpr_places(self.user_sgprs);
        flat_scratch_init
    }
}

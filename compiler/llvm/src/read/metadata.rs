//! Metadata: what is attached to an instruction, and the few nodes whose contents matter.

use amdc_ir::{Result, Type, Unroll};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Reader;
use super::cursor::{Cursor, Name, decimal};
use super::literal::float_literal;

/// The most text that is read of a hint, and of a list. A longer node counts as empty, so each use costs little.
const HINT_BYTES: usize = 256;
const LIST_BYTES: usize = 16 << 10;

/// An item of a node.
#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    Text(&'a [u8]),
    /// The word after a type, such as `256` or `2.5`.
    Literal(&'a [u8]),
    Node(Name<'a>),
}

pub(super) type Items<'a> = SmallVec<[Item<'a>; 8]>;

/// What follows an instruction's operands.
#[derive(Clone, Copy, Default)]
pub(super) struct Trailer<'a> {
    pub align: Option<u32>,
    pub nontemporal: bool,
    pub invariant: bool,
    pub coarse_grained: bool,
    pub ignores_denormals: bool,
    /// The node of `!fpmath`, `!llvm.loop` or `!mmra`; no instruction has two of them.
    pub node: Option<Cursor<'a>>,
}

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn trailer(&mut self) -> Result<Trailer<'a>> {
        let mut trailer = Trailer::default();
        while self.text.eat(b',') {
            self.attachment(&mut trailer)?;
        }
        Ok(trailer)
    }

    pub(super) fn attachment(&mut self, trailer: &mut Trailer<'a>) -> Result<()> {
        if self.text.eat_word(b"align") {
            trailer.align = Some(self.text.alignment()?);
            return Ok(());
        }
        // The commonest of those that say nothing to us.
        let text = &mut self.text;
        if text.eat_exactly(b"!tbaa !")
            || text.eat_exactly(b"!dbg !")
            || text.eat_exactly(b"!amdgpu.noclobber !")
            || text.eat_exactly(b"!alias.scope !")
            || text.eat_exactly(b"!noalias !")
        {
            return self.skip_node_contents();
        }
        self.text.expect(b'!')?;
        match self.text.word() {
            b"nontemporal" => trailer.nontemporal = true,
            b"invariant.load" => trailer.invariant = true,
            b"amdgpu.no.fine.grained.memory" => trailer.coarse_grained = true,
            b"amdgpu.ignore.denormal.mode" | b"atomic.ignore.denormal.mode" => trailer.ignores_denormals = true,
            b"fpmath" | b"llvm.loop" => trailer.node = Some(self.text),
            b"mmra" if trailer.node.is_none() => trailer.node = Some(self.text),
            _ => {}
        }
        self.skip_node()
    }

    /// Passes `!7`, `!{...}` or `!DILocation(...)`.
    pub(super) fn skip_node(&mut self) -> Result<()> {
        self.text.expect(b'!')?;
        self.skip_node_contents()
    }

    fn skip_node_contents(&mut self) -> Result<()> {
        if self.text.peek() == b'{' { self.text.skip_brackets(b'{', b'}') } else { self.text.skip_attribute() }
    }

    /// The items of the node that is written or named at `place`, up to the first that is of no known form.
    fn items_at(&self, mut place: Cursor<'a>, limit: usize) -> Items<'a> {
        if place.is_at(b"!{") {
            return tuple(place.limited(limit));
        }
        place.name(b'!').map(|name| self.items(name, limit)).unwrap_or_default()
    }

    fn items(&self, name: Name<'a>, limit: usize) -> Items<'a> {
        self.outline.metadata.get(&name).map(|place| tuple(place.limited(limit))).unwrap_or_default()
    }

    /// The items of the node that is next in the text.
    pub(super) fn peek_list(&self) -> Items<'a> {
        self.items_at(self.text, LIST_BYTES)
    }

    /// The items of each node that `items` name.
    fn children(&self, items: Items<'a>) -> impl Iterator<Item = Items<'a>> {
        items
            .into_iter()
            .filter_map(|item| if let Item::Node(name) = item { Some(self.items(name, HINT_BYTES)) } else { None })
    }

    /// The string that starts each node of the list at `place`.
    pub(super) fn strings_of_children(&self, place: Cursor<'a>) -> Vec<&'a [u8]> {
        let mut seen = FxHashSet::default();
        let string = |item| match item {
            Item::Node(name) if seen.insert(name) => match self.items(name, usize::MAX)[..] {
                [Item::Text(text), ..] => Some(text),
                _ => None,
            },
            _ => None,
        };
        tuple(place).into_iter().filter_map(string).collect()
    }

    /// Whether an `!fpmath` node allows an error of this many ulps.
    pub(super) fn allows_error(&self, node: Cursor<'a>, ulps: f64) -> bool {
        let [Item::Literal(word)] = self.items_at(node, HINT_BYTES)[..] else { return false };
        float_literal(word, Type::F32).is_some_and(|(bits, _)| f64::from(f32::from_bits(bits as u32)) >= ulps)
    }

    /// What an `!llvm.loop` node asks for.
    pub(super) fn unrolling(&self, node: Cursor<'a>) -> Option<Unroll> {
        self.children(self.items_at(node, HINT_BYTES)).find_map(|hint| match hint[..] {
            [Item::Text(b"llvm.loop.unroll.full" | b"llvm.loop.unroll.enable")] => Some(Unroll::IfPossible),
            [Item::Text(b"llvm.loop.unroll.disable")] => Some(Unroll::Never),
            [Item::Text(b"llvm.loop.unroll.count"), Item::Literal(count)] => {
                Unroll::by(str::from_utf8(count).ok()?.parse::<u32>().ok()?.min(u8::MAX.into()))
            }
            _ => None,
        })
    }

    /// Whether a fence with this `!mmra` node orders global memory, and LDS.
    pub(super) fn fenced_spaces(&self, node: Cursor<'a>) -> (bool, bool) {
        let items = self.items_at(node, HINT_BYTES);
        let (mut global, mut local) = (false, false);
        for tag in self.children(items.clone()).chain([items]) {
            if let [Item::Text(b"amdgpu-synchronize-as" | b"amdgpu-as"), Item::Text(space)] = tag[..] {
                global |= space != b"local";
                local |= space != b"global";
            }
        }
        if global || local { (global, local) } else { (true, true) }
    }

    /// The number of the module flag that has one of these names.
    pub(super) fn module_flag(&self, names: &[&[u8]]) -> Option<u64> {
        self.children(self.items(Name::Text(b"llvm.module.flags"), LIST_BYTES)).find_map(|flag| match flag[..] {
            [_, Item::Text(name), Item::Literal(value)] if names.contains(&name) => decimal(value),
            _ => None,
        })
    }

    /// Whether the module says that it is for a code object before version 5, whose hidden arguments lie elsewhere.
    pub(super) fn has_old_hidden_arguments(&self) -> bool {
        self.module_flag(&[b"amdhsa_code_object_version", b"amdgpu_code_object_version"])
            .is_some_and(|version| version < 500)
    }
}

fn tuple(mut text: Cursor) -> Items {
    let mut items = Items::new();
    text.eat_word(b"distinct");
    let mut more = text.eat(b'!') && text.eat(b'{');
    while more {
        let item = if !text.eat(b'!') {
            text.word();
            let (start, mut length) = (text.rest(), text.word().len());
            // An exponent's `+` would end the word.
            if start.get(length) == Some(&b'+') && text.eat(b'+') {
                length += 1 + text.word().len();
            }
            Ok(Item::Literal(&start[..length]))
        } else if text.peek() == b'"' {
            let Ok(string) = text.string() else { return Items::new() };
            Ok(Item::Text(string))
        } else {
            text.bare_name().map(Item::Node)
        };
        items.extend(item);
        more = text.eat(b',');
    }
    // A node that was cut short says nothing.
    if text.rest().is_empty() { Items::new() } else { items }
}

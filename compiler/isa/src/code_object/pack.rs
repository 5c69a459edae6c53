//! Metadata to MessagePack, for the note, and to YAML, for the assembler. Both come from one list of fields.

use std::fmt::Write;

use rmp::encode::{self, ByteBuf};

use super::{Argument, KernelMetadata};
use crate::Target;

/// The version of the metadata in code object version 5.
const VERSION: [u32; 2] = [1, 2];

enum Value<'a> {
    Flag(bool),
    Number(u32),
    Numbers(&'a [u32]),
    /// A string in two parts.
    Text(&'a str, &'a str),
    Texts(&'a [String]),
    Arguments(&'a [Argument]),
    Kernels(&'a [&'a KernelMetadata]),
}

/// The entries of a map, of which some may be absent.
type Fields<'a, const N: usize> = [(&'static str, Option<Value<'a>>); N];

fn present<'a, 'b>(
    fields: &'b [(&'static str, Option<Value<'a>>)],
) -> impl Iterator<Item = (&'static str, &'b Value<'a>)> {
    fields.iter().filter_map(|(key, value)| Some((*key, value.as_ref()?)))
}

fn text(text: &str) -> Value<'_> {
    Value::Text(text, "")
}

fn argument_fields(argument: &Argument) -> Fields<'_, 12> {
    let flag = |set: bool| set.then_some(Value::Flag(true));
    [
        (".access", argument.access.map(|access| text(access.name()))),
        (".actual_access", argument.actual_access.map(|access| text(access.name()))),
        (".address_space", argument.address_space.map(|space| text(space.name()))),
        (".is_const", flag(argument.is_const)),
        (".is_restrict", flag(argument.is_restrict)),
        (".is_volatile", flag(argument.is_volatile)),
        (".name", argument.name.as_deref().map(text)),
        (".offset", Some(Value::Number(argument.offset))),
        (".pointee_align", argument.pointee_align.map(Value::Number)),
        (".size", Some(Value::Number(argument.size))),
        (".type_name", argument.type_name.as_deref().map(text)),
        (".value_kind", Some(text(argument.kind.name()))),
    ]
}

fn kernel_fields(kernel: &KernelMetadata) -> Fields<'_, 18> {
    let number = |number: u32| Some(Value::Number(number));
    [
        (".agpr_count", kernel.agpr_count.and_then(number)),
        (".args", Some(Value::Arguments(&kernel.arguments))),
        (".group_segment_fixed_size", number(kernel.group_segment_size)),
        (".kernarg_segment_align", number(kernel.kernarg_segment_align)),
        (".kernarg_segment_size", number(kernel.kernarg_segment_size)),
        (".max_flat_workgroup_size", number(kernel.max_workgroup_size)),
        (".name", Some(text(&kernel.name))),
        (".private_segment_fixed_size", number(kernel.private_segment_size)),
        (".reqd_workgroup_size", kernel.required_workgroup_size.as_ref().map(|size| Value::Numbers(size))),
        (".sgpr_count", number(kernel.sgpr_count)),
        (".sgpr_spill_count", number(kernel.sgpr_spill_count)),
        (".symbol", Some(Value::Text(&kernel.name, ".kd"))),
        (".uniform_work_group_size", kernel.uniform_workgroup_size.then_some(Value::Number(1))),
        (".uses_dynamic_stack", Some(Value::Flag(kernel.uses_dynamic_stack))),
        (".vgpr_count", number(kernel.vgpr_count)),
        (".vgpr_spill_count", number(kernel.vgpr_spill_count)),
        (".wavefront_size", number(kernel.wavefront_size)),
        (".workgroup_processor_mode", kernel.workgroup_processor_mode.and_then(|on| number(on.into()))),
    ]
}

fn root_fields<'a>(target_id: &'a str, kernels: &'a [&'a KernelMetadata], printf: &'a [String]) -> Fields<'a, 4> {
    [
        ("amdhsa.kernels", Some(Value::Kernels(kernels))),
        ("amdhsa.printf", (!printf.is_empty()).then_some(Value::Texts(printf))),
        ("amdhsa.target", Some(Value::Text("amdgcn-amd-amdhsa--", target_id))),
        ("amdhsa.version", Some(Value::Numbers(&VERSION))),
    ]
}

/// `start`, and after it the contents of the metadata note.
pub(super) fn message_pack(
    mut start: Vec<u8>,
    target: Target,
    kernels: &[&KernelMetadata],
    printf: &[String],
) -> Vec<u8> {
    start.reserve(1024 * kernels.len());
    let mut out = ByteBuf::from_vec(start);
    pack_map(&mut out, &root_fields(&target.to_string(), kernels, printf));
    out.into_vec()
}

fn pack_map(out: &mut ByteBuf, fields: &[(&'static str, Option<Value>)]) {
    let Ok(_) = encode::write_map_len(out, present(fields).count() as u32);
    for (key, value) in present(fields) {
        let Ok(()) = encode::write_str(out, key);
        match *value {
            Value::Flag(flag) => {
                let Ok(()) = encode::write_bool(out, flag);
            }
            Value::Number(number) => pack_number(out, &number),
            Value::Text(first, second) => {
                let Ok(_) = encode::write_str_len(out, (first.len() + second.len()) as u32);
                out.as_mut_vec().extend_from_slice(first.as_bytes());
                out.as_mut_vec().extend_from_slice(second.as_bytes());
            }
            Value::Numbers(numbers) => pack_array(out, numbers, pack_number),
            Value::Texts(all) => pack_array(out, all, |out, text| {
                let Ok(()) = encode::write_str(out, text);
            }),
            Value::Arguments(all) => pack_array(out, all, |out, argument| pack_map(out, &argument_fields(argument))),
            Value::Kernels(all) => pack_array(out, all, |out, kernel| pack_map(out, &kernel_fields(kernel))),
        }
    }
}

fn pack_number(out: &mut ByteBuf, number: &u32) {
    let Ok(_) = encode::write_uint(out, u64::from(*number));
}

fn pack_array<T>(out: &mut ByteBuf, elements: &[T], pack: impl Fn(&mut ByteBuf, &T)) {
    let Ok(_) = encode::write_array_len(out, elements.len() as u32);
    elements.iter().for_each(|element| pack(out, element));
}

/// The YAML document that goes between `.amdgpu_metadata` and `.end_amdgpu_metadata`.
pub fn metadata_yaml(target: Target, kernels: &[&KernelMetadata], printf: &[String]) -> String {
    let mut out = String::from("---\n");
    yaml_map(&mut out, &root_fields(&target.to_string(), kernels, printf), 0);
    out + "...\n"
}

/// Writes a block mapping whose first line is already indented.
fn yaml_map(out: &mut String, fields: &[(&'static str, Option<Value>)], indent: usize) {
    for (index, (key, value)) in present(fields).enumerate() {
        write!(out, "{:1$}{key}:", "", if index == 0 { 0 } else { indent }).ok();
        match *value {
            Value::Flag(flag) => *out += &format!(" {flag}\n"),
            Value::Number(number) => *out += &format!(" {number}\n"),
            Value::Numbers(numbers) => *out += &format!(" {numbers:?}\n"),
            Value::Text(first, second) => yaml_text(out, &[first, second].concat()),
            Value::Texts(all) => {
                out.push('\n');
                for text in all {
                    write!(out, "{:indent$}  -", "").ok();
                    yaml_text(out, text);
                }
            }
            Value::Arguments(all) => yaml_list(out, all.iter().map(argument_fields), indent),
            Value::Kernels(all) => yaml_list(out, all.iter().map(|kernel| kernel_fields(kernel)), indent),
        }
    }
}

fn yaml_list<'a, const N: usize>(out: &mut String, maps: impl ExactSizeIterator<Item = Fields<'a, N>>, indent: usize) {
    *out += if maps.len() == 0 { " []\n" } else { "\n" };
    for fields in maps {
        write!(out, "{:indent$}  - ", "").ok();
        yaml_map(out, &fields, indent + 4);
    }
}

/// LLVM reads even a quoted `n` or `1` as a flag or a number unless it is tagged, and its assembler looks for comments
/// and statement ends inside the document. So all that is not a plain word is tagged and escaped.
fn yaml_text(out: &mut String, text: &str) {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && text.chars().all(is_plain);
    let longest_keyword = "infinity".len();
    if is_word && (text.len() > longest_keyword || text.contains('_')) && !text.starts_with("nan") {
        *out += &format!(" {text}\n");
        return;
    }
    *out += " !str \"";
    for c in text.chars() {
        match c {
            _ if is_plain(c) || matches!(c, ':' | '+' | '*') => out.push(c),
            _ => *out += &format!("\\U{:08x}", u32::from(c)),
        }
    }
    *out += "\"\n";
}

use super::*;
use crate::Target;

fn kernel(name: &str, start: usize) -> KernelImage {
    let pointer = Argument {
        name: Some("p".into()),
        size: 8,
        kind: ValueKind::GlobalBuffer,
        address_space: Some(AddressSpace::Global),
        actual_access: Some(AccessQualifier::ReadOnly),
        is_restrict: true,
        ..Argument::default()
    };
    let hidden = Argument { offset: 20, size: 2, kind: ValueKind::Hidden(Hidden::GroupSizeX), ..Argument::default() };
    let lds = Argument {
        offset: 8,
        size: 4,
        kind: ValueKind::DynamicSharedPointer,
        address_space: Some(AddressSpace::Local),
        pointee_align: Some(16),
        ..Argument::default()
    };
    let metadata = KernelMetadata {
        name: name.into(),
        arguments: vec![pointer, lds, hidden],
        kernarg_segment_size: 264,
        wavefront_size: 32,
        required_workgroup_size: Some([16, 16, 1]),
        workgroup_processor_mode: Some(true),
        ..KernelMetadata::default()
    };
    let descriptor = KernelDescriptor {
        vgprs: 24,
        wave32: true,
        user_sgpr_count: 15,
        workgroup_id: [true, false, true],
        denormal_mode_16_64: DenormalMode::Keep,
        instruction_prefetch: 3,
        ..KernelDescriptor::default()
    };
    KernelImage { metadata, descriptor, code: start..start + 12 }
}

fn sample() -> (Target, [KernelImage; 2], Vec<u8>) {
    let target = "gfx1100".parse().unwrap();
    let kernels = [kernel("first", 0), kernel("sécond one", CODE_ALIGN)];
    let data_references =
        [false, true].map(|high| DataReference { literal: 4 + 4 * high as usize, from: 4, to: 2, high });
    let text = [7; 2 * CODE_ALIGN];
    let image = Image {
        target,
        text: &text,
        kernels: &kernels,
        data: b"abcdef",
        data_align: 256,
        data_references: &data_references,
        data_symbols: &[],
    };
    let file = write(&image);
    (target, kernels, file)
}

#[test]
fn what_is_written_is_read_back() {
    let (target, kernels, file) = sample();
    let object = CodeObject::read(&file).unwrap();
    assert_eq!((object.target, object.version, object.kernels.len()), (target, 5, 2));
    for (read, written) in object.kernels.iter().zip(&kernels) {
        assert_eq!(read.metadata, written.metadata);
        assert_eq!(KernelDescriptor { entry_offset: 0, ..read.descriptor }, written.descriptor);
        assert_eq!((read.entry % 256, read.descriptor_address % 64, read.code_size), (0, 0, 12));
    }
}

#[test]
fn lds_arguments_become_numbers_and_nothing_else_changes() {
    let (_, mut kernels, file) = sample();
    let changed = with_lds_arguments_by_value(&file).unwrap();
    let (before, after) = (CodeObject::read(&file).unwrap(), CodeObject::read(&changed).unwrap());
    for ((kernel, before), after) in kernels.iter_mut().zip(&before.kernels).zip(&after.kernels) {
        kernel.metadata.arguments[1] = Argument { offset: 8, size: 4, ..Argument::default() };
        assert_eq!(
            (&after.metadata, after.descriptor, after.entry),
            (&kernel.metadata, before.descriptor, before.entry)
        );
    }
    assert_eq!(with_lds_arguments_by_value(&changed).unwrap(), changed);
}

#[test]
fn code_finds_its_data() {
    let (_, _, file) = sample();
    let object = CodeObject::read(&file).unwrap();
    let from = object.kernels[0].entry + 4;
    let distance = u64::from_le_bytes(object.bytes(from, 8).unwrap().try_into().unwrap());
    let address = from.wrapping_add(distance);
    assert_eq!(address % 256, 2);
    assert_eq!(&object.load(0)[address as usize..][..4], b"cdef");
}

#[test]
fn other_files_are_named() {
    let (_, _, mut file) = sample();
    file[16] = object::elf::ET_REL as u8;
    assert_eq!(CodeObject::read(&file).unwrap_err(), ReadError::Unlinked);
    file[18] = object::elf::EM_X86_64 as u8;
    assert_eq!(CodeObject::read(&file).unwrap_err(), ReadError::NotHsa);
    assert_eq!(CodeObject::read(b"kernel k() {}").unwrap_err(), ReadError::NotElf);
}

#[test]
fn no_changed_byte_and_no_cut_panics() {
    let (_, _, file) = sample();
    let mut refused = 0;
    for at in 0..file.len() {
        assert!(CodeObject::read(&file[..at]).is_err());
        for byte in [0, 0xdd, 0xff] {
            let mut changed = file.clone();
            changed[at] = byte;
            assert!(with_lds_arguments_by_value(&changed).is_none_or(|copy| copy.len() == file.len()));
            match CodeObject::read(&changed) {
                Ok(object) if object.image_size() < 1 << 20 => assert!(object.load(0).len() < 1 << 20),
                Ok(_) => {}
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 0);
}

#[test]
fn deep_nesting_in_an_unknown_key_needs_no_stack() {
    let note = [&b"\x81\xa1x"[..], &vec![0x91; 1_000_000], b"\x00"].concat();
    assert_eq!(unpack::note(&note), Some(unpack::Note::default()));
}

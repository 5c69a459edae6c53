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
    let mut data = Data::default();
    let letters = data.add(Area::Constants, b"abcdef", 6, 256).unwrap();
    let table = data.add(Area::Variables, b"first", 32, 8).unwrap();
    let zeros = data.add(Area::Zeros, &[], 5000, 1 << 14).unwrap();
    for (offset, to, addend) in [(8, letters, 1), (16, zeros, -4), (24, table, 0)] {
        data.addresses.push(StoredAddress { offset, to, addend });
    }
    for (name, place, size) in [("letters", letters, 6), ("table", table, 32), ("zeros", zeros, 5000)] {
        data.symbols.push(DataSymbol { name: name.into(), place, size });
    }
    data.printf.push("1:1:4:%d".into());
    let to = Place::new(Area::Constants, 2);
    let data_references = [false, true].map(|high| DataReference { literal: 4 + 4 * high as usize, from: 4, to, high });
    let rows = [(0, 1, 7, 3), (8, 0, 0, 0), (256, 0, 2, 0)];
    let rows = rows.map(|(address, file, line, column)| LineRow { address, file, line, column }).into();
    let lines = LineTable { files: vec!["a.cl".into(), "dir/b.h".into()], rows };
    let text = [7; 2 * CODE_ALIGN];
    let image = Image {
        data: &data,
        data_references: &data_references,
        lines: Some(&lines),
        ..Image::of_code(target, &text, &kernels)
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
fn variables_are_found_by_name_and_hold_addresses() {
    let (_, _, file) = sample();
    let object = CodeObject::read(&file).unwrap();
    let [letters, table, zeros] = &object.variables[..] else { panic!("{:?}", object.variables) };
    assert_eq!([letters.writable, table.writable, zeros.writable], [false, true, true]);
    assert_eq!((object.variable("zeros"), zeros.address % (1 << 14)), (Some(zeros), 0));
    let base = 1 << 40;
    let image = object.load(base);
    let dwords: Vec<_> =
        image[table.address as usize..][..32].as_chunks().0.iter().map(|&it| u64::from_le_bytes(it)).collect();
    assert_eq!(dwords[1..], [letters.address + 1, zeros.address - 4, table.address].map(|it| base + it));
    assert_eq!((&dwords[0].to_le_bytes(), &image[zeros.address as usize..]), (b"first\0\0\0", &[0; 5000][..]));
    assert_eq!(object.printf, ["1:1:4:%d"]);
}

#[test]
fn lines_are_read_back() {
    let (_, _, file) = sample();
    let (entry, table) = (CodeObject::read(&file).unwrap().kernels[0].entry, LineTable::read(&file).unwrap());
    let at = |offset| table.locate(entry.wrapping_add_signed(offset)).map(|it| (it.file, it.line, it.column));
    assert_eq!([-4, 4, 8, 260, 512].map(at), [None, Some(("dir/b.h", 7, 3)), None, Some(("a.cl", 2, 0)), None]);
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
            assert!(LineTable::read(&changed).is_none_or(|table| table.rows.len() < file.len()));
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

//! Files as people save them, and outputs that are whole or absent.

use crate::{ADD, FILL, Folder};

#[test]
fn however_a_file_is_saved_it_gives_the_same_bytes() {
    let folder = Folder::new();
    for (extension, text) in [("ir", ADD), ("ll", FILL)] {
        let compile = |contents: &[u8]| {
            folder.write(&format!("my kernel é.{extension}"), contents);
            folder.succeeds(&format!("compile my~kernel~é.{extension} --target gfx906"));
            folder.read("my kernel é.hsaco")
        };
        let marked = format!("\u{feff}{text}");
        let variants: [Vec<u8>; 11] = [
            format!("{text}\0").into(),
            format!("{marked}\0").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.clone().into(),
            text.replace('\n', "\r\n").into(),
            text.replace('\n', "\r").into(),
            text.replace("  ", "\t").into(),
            text.trim_end().into(),
            format!("; größer — 大\n{text}").into(),
            [b"; gr\xf6\xdfer\n", text.as_bytes()].concat(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ];
        let clean = compile(text.as_bytes());
        for (index, variant) in variants.iter().enumerate() {
            assert!(compile(variant) == clean, "variant {index} of .{extension}");
        }
    }
}

#[test]
fn what_is_not_a_programs_text_is_named() {
    let folder = Folder::new();
    let unmarked: Vec<u8> = ADD.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (contents, message) in [
        (&b"BC\xc0\xde\x35\x14\0\0"[..], "llvm-dis"),
        (b"\x7fELF\x02\x01", "`amdc run` takes a code object"),
        (&unmarked, "UTF-16 without a byte-order mark"),
        (b"\xff\xfe\0\0k\0\0\0", "UTF-32"),
        (b"\ndata s: i8 = \";\xe9\"", "odd:2:16"),
        (b"target triple = \"x86_64-pc-linux-gnu\"\n", "x86_64"),
    ] {
        folder.write("odd", contents);
        folder.fails("compile odd --target gfx906", 1, message);
    }
}

#[test]
fn imports_are_found_from_the_importers_folder() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("lib")).unwrap();
    folder.write("lib/a.ir", "import \"b.ir\"\nfunc twice(x: i32) -> i32 { return x * TWO }\r\n");
    folder.write("lib/b.ir", "const TWO = 2");
    folder.write("main.ir", "import \"lib/a.ir\"\nkernel k(p: ptr.global) { store p, twice(21) }");
    folder.succeeds("run main.ir --device interp --grid 1 --block 1 out:result:4");
    assert_eq!(folder.read("result"), [42, 0, 0, 0]);
    folder.write("lib/b.ir", "import \"../main.ir\"");
    folder.fails("compile main.ir", 1, "cycle");
}

#[test]
fn a_failure_leaves_existing_files_untouched() {
    let folder = Folder::new();
    folder.write("kept", "1234");
    folder.fails("compile add.ir --target gfx803 --wave-size 32 -o kept", 1, "32 lanes");
    folder.fails("run add.ir --grid 2 --block 1 inout:kept in:kept i32:1", 1, "error");
    folder.fails("run add.ir --grid 1 --block 1 inout:kept out:no/such/file:4 i32:1", 1, "cannot write");
    assert_eq!(folder.read("kept"), b"1234");
    assert_eq!(folder.path("").read_dir().unwrap().count(), 3);
}

#[cfg(unix)]
#[test]
fn devices_links_and_closed_pipes_are_written_through() {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

    let folder = Folder::new();
    folder.write("real", "");
    std::fs::set_permissions(folder.path("real"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real", folder.path("link")).unwrap();
    folder.succeeds("compile add.ir --emit ir -o link");
    assert!(folder.path("link").is_symlink());
    assert_eq!(folder.path("real").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(folder.succeeds("compile add.ir --emit ir -o /dev/stdout").as_bytes(), folder.read("real"));

    let _socket = std::os::unix::net::UnixListener::bind(folder.path("special")).unwrap();
    folder.fails("compile add.ir --emit ir -o special", 1, "cannot write special");
    assert!(folder.path("special").metadata().unwrap().file_type().is_socket());
    folder.succeeds("compile add.ir --emit ir -o /dev/null");

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = folder.command("compile add.ir --emit ir").stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

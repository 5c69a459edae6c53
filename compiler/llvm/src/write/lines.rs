//! Source lines, as the least debug information that `llc` makes a line table of.

use amdc_ir::{Function, Origin, Pos};

use super::Unit;
use super::term::quoted;

/// The node of a function, and the file that it names.
pub(super) struct Subprogram {
    pub node: String,
    file: u32,
}

impl Unit<'_> {
    fn file_node(&mut self, file: u32) -> String {
        let name = self.lines.and_then(|lines| lines.files().get(file as usize)).map_or("", |name| name);
        self.numbered(format!("!DIFile(filename: {}, directory: \"\")", quoted(name.as_bytes())))
    }

    pub(super) fn compile_unit(&mut self) -> String {
        let file = self.file_node(0);
        self.numbered(format!(
            "distinct !DICompileUnit(language: DW_LANG_C, file: {file}, producer: \"amdc\", emissionKind: LineTablesOnly)"
        ))
    }

    /// `None` unless lines were asked for. `name` is the function's own in the text.
    pub(super) fn subprogram(&mut self, function: &Function, name: &str) -> Option<Subprogram> {
        let Origin { file, line, .. } = self.lines?.origin(function.pos).unwrap_or(NOWHERE);
        let (unit, source, types) = (self.compile_unit(), self.file_node(file), self.node(String::new()));
        let (ty, name) = (self.numbered(format!("!DISubroutineType(types: {types})")), name.trim_start_matches('@'));
        let fields = format!("name: {name}, file: {source}, line: {line}, type: {ty}, unit: {unit}");
        Some(Subprogram {
            node: self.numbered(format!("distinct !DISubprogram({fields}, spFlags: DISPFlagDefinition)")),
            file,
        })
    }

    /// What follows an instruction at `pos`. LLVM wants one on every call, so line 0 stands for none.
    pub(super) fn location(&mut self, pos: Pos, within: &Subprogram) -> String {
        let origin = self.lines.and_then(|lines| lines.origin(pos));
        let Origin { file, line, column } = origin.unwrap_or(Origin { file: within.file, ..NOWHERE });
        let mut scope = within.node.clone();
        if file != within.file {
            let file = self.file_node(file);
            scope = self.numbered(format!("!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: 0)"));
        }
        let column = u16::try_from(column).unwrap_or(0);
        format!(", !dbg {}", self.numbered(format!("!DILocation(line: {line}, column: {column}, scope: {scope})")))
    }
}

const NOWHERE: Origin = Origin { file: 0, line: 0, column: 0 };

//! Writes assembly source that mixes text and encoded instructions.

use super::AsmSyntax;
use crate::Code;

/// Writes assembly text interleaved with encoded machine code.
pub struct AsmWriter<'a> {
    syntax: &'a dyn AsmSyntax,
    text: Vec<u8>,
    /// Pending machine code, flushed before the next line.
    pub code: Code,
}

impl<'a> AsmWriter<'a> {
    pub fn new(syntax: &'a dyn AsmSyntax) -> Self {
        Self { syntax, text: Vec::new(), code: Code::default() }
    }

    pub fn write_line(&mut self, text: impl AsRef<[u8]>) {
        self.flush_code();
        self.text.extend(text.as_ref());
        self.text.push(b'\n');
    }

    pub fn into_text(mut self) -> Vec<u8> {
        self.flush_code();
        self.text
    }

    fn flush_code(&mut self) {
        let (directive, width) = self.syntax.get_asm_info().raw_code_directive;
        let decode_item = |item: &[u8]| item.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte));
        let items: Vec<_> = self.code.bytes.chunks(width).map(|item| format!("{:#x}", decode_item(item))).collect();
        if !items.is_empty() {
            self.text.extend(format!("{directive} {}\n", items.join(",")).bytes());
            self.code.bytes.clear();
        }
    }
}

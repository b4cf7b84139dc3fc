//! The names and the data layout of a target.

use crate::DataLayout;

/// The properties of a target that precede code generation. Each backend supplies one.
#[derive(Debug)]
pub struct TargetInfo {
    /// Each `-march` name and its description in `--version`. The first name is canonical.
    pub march_names: &'static [(&'static str, &'static str)],
    /// The spellings of the architecture component of a triple.
    pub triple_names: &'static [&'static str],
    /// The triple that prefixes the names of the GNU cross tools.
    pub gnu_triple: &'static str,
    /// The arguments with which the GNU assembler accepts every instruction of the architecture.
    pub assembler_arguments: &'static [&'static str],
    /// LLVM's default data layout string.
    pub data_layout: &'static str,
}

impl TargetInfo {
    pub fn get_name(&self) -> &'static str {
        self.march_names[0].0
    }

    pub fn create_data_layout(&self) -> DataLayout {
        DataLayout::parse_string(self.data_layout).expect("malformed built-in data layout")
    }
}

impl PartialEq for TargetInfo {
    fn eq(&self, other: &Self) -> bool {
        self.gnu_triple == other.gnu_triple
    }
}

//! Measures the templates of inline assembly, so that their functions can reserve space for them.

use llc_ir::{Diagnostic, GlobalId, Result};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};

use super::assembler_input::AssemblerInput;
use super::assembly::{Assemble, PlaceholderSection};
use crate::{AssemblySnippet, Plan, SnippetLayout};

/// The assembly of one function.
pub struct FunctionAssembly {
    pub function: GlobalId,
    pub snippets: Vec<AssemblySnippet>,
    pub is_naked: bool,
}

/// Returns the layout of each snippet of `functions`, apart from the naked ones. All of the module's assembly is needed,
/// in source order, since a snippet may use a macro that an earlier one defines.
pub fn measure_templates(
    plan: &Plan,
    functions: &[FunctionAssembly],
    assembler: &Assemble,
) -> Result<Vec<SnippetLayout>> {
    let mut text = AssemblerInput::default();
    text.write_module_assembly(plan);
    functions.iter().for_each(|it| text.write_function_assembly(plan, it.function, &it.snippets, it.is_naked));
    let Some((object, position)) = text.run_assembler(assembler)? else { return Ok(Vec::new()) };
    let template_count = functions.iter().filter(|it| !it.is_naked).map(|it| it.snippets.len()).sum();
    read_layouts(&object, template_count)
        .map_err(|error| Diagnostic::new_unsupported(position, format!("cannot import the assembler output: {error}")))
}

fn read_layouts(object: &[u8], template_count: usize) -> object::Result<Vec<SnippetLayout>> {
    let (file, mut layouts) =
        (ElfFile64::<LittleEndian>::parse(object)?, vec![SnippetLayout::default(); template_count]);
    let find_template = |name| match PlaceholderSection::parse_name(name, 0, 0) {
        Some(PlaceholderSection::Template(index)) if (index as usize) < template_count => Some(index as usize),
        _ => None,
    };
    for section in file.sections() {
        if let Some(index) = find_template(section.name_bytes()?) {
            (layouts[index].size, layouts[index].alignment) = (section.size() as u32, section.align() as u32);
        }
    }
    for symbol in file.symbols() {
        if let Some(suffix) = symbol.name().unwrap_or_default().strip_prefix(AssemblySnippet::MARKER_PREFIX)
            && let Some(marker) =
                suffix.rsplit('.').next().and_then(|digits| digits.parse::<u16>().ok()).map(usize::from)
            && let Some(section) = symbol.section_index()
            && let Some(index) = find_template(file.section_by_index(section)?.name_bytes()?)
        {
            let offsets = &mut layouts[index].marker_offsets;
            offsets.resize(offsets.len().max(marker + 1), 0);
            offsets[marker] = symbol.address() as u32;
        }
    }
    Ok(layouts)
}

//! Formats the module header, and the parts of globals other than their bodies.

use llc_ir::{FlagValue, Function, Global, GlobalId, GlobalKind, Linkage, Param, TlsModel, Type, Visibility};

use super::attributes::{format_convention, format_function_attributes};
use super::{Printer, format_keyword, format_name, format_string, join_items};

impl Printer<'_> {
    pub(super) fn format_module_header(&self) -> String {
        let module = self.module;
        let mut text = String::from_iter(
            module.source_filename.as_ref().map(|name| format!("source_filename = {}\n", format_string(name))),
        );
        text += &format!("target triple = \"{}\"\n", module.target.gnu_triple);
        text.extend(module.assembly.iter().map(|line| format!("module asm {}\n", format_string(&line.1))));
        let format_comdat = |comdat: &llc_ir::Comdat| {
            format!("${} = comdat {}\n", format_name(&comdat.name), format_keyword(comdat.selection))
        };
        text.extend(module.comdats.values().map(format_comdat));
        text + "\n"
    }

    pub(super) fn format_module_flags(&self) -> String {
        /// The merge behaviour `Warning`. The original behaviour is not retained.
        const BEHAVIOUR: u32 = 2;
        let flags = self.module.flags.iter().filter(|flag| &*flag.name != "Debug Info Version").map(|flag| {
            let value = match &flag.value {
                FlagValue::Int(value) => format!("i{} {value}", if i32::try_from(*value).is_ok() { 32 } else { 64 }),
                FlagValue::String(value) => format!("!{}", format_string(value.as_bytes())),
            };
            format!("!{{i32 {BEHAVIOUR}, !{}, {value}}}", format_string(flag.name.as_bytes()))
        });
        let (references, nodes): (Vec<_>, String) =
            (0..).zip(flags).map(|(id, node)| (format!("!{id}"), format!("!{id} = {node}\n"))).unzip();
        if nodes.is_empty() {
            nodes
        } else {
            format!("\n!llvm.module.flags = !{{{}}}\n{nodes}", join_items(references))
        }
    }

    pub(super) fn format_declaration(&self, id: GlobalId) -> String {
        match self.module.globals[id].as_function() {
            Some(function) => format!("\ndeclare{}\n", self.format_function_header(id, function, None)),
            None => self.format_data_global(id, None),
        }
    }

    /// `param_names` is `None` for a declaration.
    pub(super) fn format_function_header(
        &self,
        id: GlobalId,
        function: &Function,
        param_names: Option<&[String]>,
    ) -> String {
        let global = &self.module.globals[id];
        let format_param = |(index, param): (usize, &Param)| {
            let name = param_names.map_or(String::new(), |names| format!(" {}", names[index]));
            format!("{}{}{name}", self.format_type(param.ty), self.format_param_attributes(param.attributes, false))
        };
        let params =
            function.params.iter().enumerate().map(format_param).chain(function.variadic.then(|| "...".into()));
        let mut text = format!(
            "{}{}{} {} {}({}){}{}",
            format_linkage(global, param_names.is_some()),
            format_convention(function.convention),
            self.format_param_attributes(function.result.attributes, false),
            self.format_type(function.result.ty),
            self.format_global_name(id),
            join_items(params),
            format_address_properties(global),
            format_function_attributes(&global.attributes),
        );
        text += &self.format_placement(global, param_names.is_some(), " ");
        text.extend(function.gc.as_ref().map(|strategy| format!(" gc {}", format_string(strategy.as_bytes()))));
        text
    }

    /// Formats a variable, an alias or an ifunc. `initializer` is `None` for a declaration.
    pub(super) fn format_data_global(&self, id: GlobalId, initializer: Option<String>) -> String {
        let (global, is_defined) = (&self.module.globals[id], initializer.is_some());
        let mut text = format!("{} ={}", self.format_global_name(id), format_linkage(global, is_defined));
        text += match global.thread_local {
            None => "",
            Some(TlsModel::GeneralDynamic) => " thread_local",
            Some(TlsModel::LocalDynamic) => " thread_local(localdynamic)",
            Some(TlsModel::InitialExec) => " thread_local(initialexec)",
            Some(TlsModel::LocalExec) => " thread_local(localexec)",
        };
        text += &format_address_properties(global);
        let (initializer, pointer) =
            (initializer.unwrap_or_default(), self.format_type(Type::get_pointer(global.address_space)));
        text += &match &global.kind {
            GlobalKind::Variable(variable) => format!(
                "{} {} {} {initializer}{}",
                if variable.externally_initialized { " externally_initialized" } else { "" },
                if variable.constant { "constant" } else { "global" },
                self.format_type(variable.value_type),
                self.format_placement(global, is_defined, ", "),
            ),
            GlobalKind::Alias { value_type } => {
                format!(" alias {}, {}", self.format_type(*value_type), format_aliasee(&pointer, &initializer))
            }
            GlobalKind::IFunc | GlobalKind::Function(_) => {
                format!(" ifunc void (), {}", format_aliasee(&pointer, &initializer))
            }
        };
        text + "\n"
    }

    fn format_placement(&self, global: &Global, is_defined: bool, separator: &str) -> String {
        let items = [
            global.section.as_ref().map(|name| format!("section {}", format_string(name))),
            global
                .comdat
                .filter(|_| is_defined)
                .map(|comdat| format!("comdat(${})", format_name(&self.module.comdats[comdat].name))),
            global.align.map(|align| format!("align {}", align.to_bytes())),
        ];
        items.into_iter().flatten().map(|item| format!("{separator}{item}")).collect()
    }
}

/// An aliasee that is a constant expression has no leading type.
fn format_aliasee(pointer_type: &str, aliasee: &str) -> String {
    if aliasee.starts_with('@') { format!("{pointer_type} {aliasee}") } else { aliasee.into() }
}

fn format_linkage(global: &Global, is_defined: bool) -> String {
    let linkage = match global.linkage {
        Linkage::ExternWeak => " extern_weak".into(),
        _ if !is_defined && global.as_function().is_none() => " external".into(),
        linkage if !is_defined || linkage == Linkage::External => String::new(),
        Linkage::AvailableExternally => " available_externally".into(),
        Linkage::LinkOnceOdr => " linkonce_odr".into(),
        Linkage::WeakOdr => " weak_odr".into(),
        linkage => format!(" {}", format_keyword(linkage)),
    };
    match global.visibility {
        Visibility::Default if global.dso_local && !global.linkage.is_local() => format!("{linkage} dso_local"),
        Visibility::Default => linkage,
        visibility => format!("{linkage} {}", format_keyword(visibility)),
    }
}

fn format_address_properties(global: &Global) -> String {
    let mut text = String::from(if global.unnamed_addr { " unnamed_addr" } else { "" });
    text.extend((global.address_space != 0).then(|| format!(" addrspace({})", global.address_space)));
    text
}

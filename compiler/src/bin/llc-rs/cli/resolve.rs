//! Derives the library options, the output file and the linker from the command-line options.

use std::ffi::OsString;
use std::path::Path;

use clap::{ArgMatches, FromArgMatches};
use llc_rs::inspect::Detail;
use llc_rs::{
    Architecture, Assembler, CodeModel, CodegenOptions, DebugInfo, Failure, Format, OptLevel, OptimizerOptions,
    Options, Pass, RelocationModel, Report, SectionOptions,
};

use super::*;
use crate::arguments::create_error;
use crate::link::{LinkOutput, Linker};
use crate::output::Destination;

/// The libraries whose references to a program are known to internalisation.
const SYSTEM_LIBRARIES: [&str; 7] = ["-lc", "-lm", "-ldl", "-lpthread", "-lrt", "-latomic", "-lstdc++"];

impl Cli {
    /// Converts `matches`, and moves the linker's inputs from `inputs` to `linker_arguments`.
    pub fn from_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut cli = Self::from_arg_matches(matches)?;
        let is_linking = cli.get_linker().is_some();
        let mut arguments = Vec::new();
        for (id, prefix) in [("inputs", ""), ("libraries", "-l"), ("library_directories", "-L"), ("linker_options", "")]
        {
            let values = matches.indices_of(id).into_iter().flatten().zip(matches.get_raw(id).into_iter().flatten());
            for (index, value) in
                values.filter(|&(_, value)| id != "inputs" || is_linking && is_linker_input(value.as_ref()))
            {
                // The linker must not parse a file name as an option or a response file.
                let is_ambiguous = id == "inputs" && matches!(value.as_encoded_bytes(), [b'-' | b'@', ..]);
                arguments
                    .push((index, OsString::from_iter([if is_ambiguous { "./" } else { prefix }.as_ref(), value])));
            }
        }
        arguments.sort();
        cli.linker_arguments = arguments.into_iter().map(|argument| argument.1).collect();
        let has_inputs = !cli.inputs.is_empty();
        cli.inputs.retain(|path| !(is_linking && is_linker_input(path)));
        match cli.linker_arguments.first() {
            Some(argument) if !is_linking => Err(create_error(format!(
                "`{}` requires `-filetype=exe`, `-filetype=so` or `--run`",
                argument.display()
            ))),
            _ if has_inputs && cli.inputs.is_empty() => {
                Err(create_error("no input is LLVM IR; name a module, or `-` for standard input".into()))
            }
            _ if cli.inputs.iter().filter(|&path| path == "-").count() > 1 => {
                Err(create_error("standard input, `-`, is named more than once".into()))
            }
            _ => Ok(cli),
        }
    }

    /// Returns the path of each IR input, or `None` for standard input. There is at least one.
    pub fn get_input_paths(&self) -> Vec<Option<&Path>> {
        let paths = self.inputs.iter().map(|path| Some(path.as_path()).filter(|&path| path != "-"));
        if self.inputs.is_empty() { vec![None] } else { paths.collect() }
    }

    /// Returns the entry points if the inputs are a whole program. An executable is one if nothing else in it can refer
    /// to the IR by name; at `-O0` it keeps all definitions for the debugger.
    pub fn get_exports(&self) -> Option<Vec<&str>> {
        let is_system_library = |argument: &OsString| {
            argument.as_encoded_bytes().starts_with(b"-L") || SYSTEM_LIBRARIES.iter().any(|library| argument == library)
        };
        let is_whole_executable = self.get_file_type() == FileType::Exe
            && !matches!(self.level, OptLevelArg::None)
            && !self.debug_ir
            && self.linker_arguments.iter().all(is_system_library);
        (self.internalize || is_whole_executable)
            .then(|| self.exports.iter().map(String::as_str).chain(["main"]).collect())
    }

    pub fn get_input_name(&self) -> String {
        self.get_input_paths()[0].map_or("<stdin>".into(), |path| path.to_string_lossy().into())
    }

    /// Returns the current directory with `-g`, otherwise an empty string: no other output depends on it.
    pub fn get_compilation_directory(&self) -> String {
        let directory = self.debug_ir.then(std::env::current_dir).and_then(Result::ok);
        directory.unwrap_or_default().to_string_lossy().into()
    }

    pub fn get_summary_detail(&self) -> Detail {
        Detail { code: self.with_code, layout: self.with_layout }
    }

    fn get_file_type(&self) -> FileType {
        let output = self.output.as_deref();
        let has_object_extension = || output.and_then(Path::extension).is_some_and(|name| name == "o" || name == "obj");
        match self.filetype {
            Some(file_type) => file_type,
            None if self.run => FileType::Exe,
            None if has_object_extension() => FileType::Obj,
            None if output.is_some_and(is_shared_library_name) => FileType::So,
            None => FileType::Asm,
        }
    }

    pub fn get_output_format(&self) -> Format {
        match self.get_file_type() {
            FileType::Obj | FileType::Exe | FileType::So => Format::Object,
            FileType::Asm => Format::Assembly,
            FileType::LlvmIr => Format::LlvmIr,
            FileType::Clif => Format::Clif,
            FileType::Null => Format::Nothing,
        }
    }

    /// Returns `None` unless the output is an executable or a shared library.
    pub fn get_linker(&self) -> Option<Linker<'_>> {
        let output = match self.get_file_type() {
            FileType::Exe => LinkOutput::Executable,
            FileType::So => LinkOutput::SharedLibrary,
            FileType::Obj | FileType::Asm | FileType::LlvmIr | FileType::Clif | FileType::Null => return None,
        };
        let relocation_model = self.build_codegen_options().relocation_model;
        Some(Linker { output, program: self.linker.as_deref(), arguments: &self.linker_arguments, relocation_model })
    }

    pub fn get_destination(&self) -> Destination {
        let (file_type, input) = (self.get_file_type(), self.get_input_paths()[0]);
        let is_ir = input.and_then(Path::extension).is_some_and(|extension| extension == "ll" || extension == "bc");
        let extension = match (&self.output, file_type) {
            (Some(output), _) if output.as_os_str() != "-" => return Destination::File(output.clone()),
            (Some(_), _) | (_, FileType::LlvmIr | FileType::Clif | FileType::Null) => return Destination::Stdout,
            (_, FileType::Exe) if !is_ir => return Destination::File("a.out".into()),
            (_, FileType::Exe) => "",
            (_, FileType::So) => "so",
            (_, FileType::Obj) => "o",
            (_, FileType::Asm) => "s",
        };
        match input {
            Some(input) if is_ir => Destination::File(input.with_extension(extension)),
            Some(input) => Destination::File(input.with_added_extension(extension)),
            None => Destination::Stdout,
        }
    }

    pub fn build_options<'a>(
        &self,
        exports: Option<&'a [&'a str]>,
        directory: &'a str,
        assembler: &'a dyn Assembler,
    ) -> Result<Options<'a>, Failure> {
        let debug_info = match (self.debug_ir, self.strip_debug) {
            (true, _) => DebugInfo::Ir,
            (_, true) => DebugInfo::Strip,
            _ => DebugInfo::Source,
        };
        Ok(Options {
            directory,
            architecture: self.resolve_architecture()?,
            format: self.get_output_format(),
            codegen: self.build_codegen_options(),
            optimiser: self.build_optimiser_options(),
            sections: SectionOptions {
                function_sections: self.function_sections == Some(true),
                data_sections: self.data_sections == Some(true),
            },
            debug_info,
            exports,
            assembler,
            time_passes: self.time_passes,
            ..Options::default()
        })
    }

    /// Returns the list that `-mcpu=help` or `-mattr=help` requests. Without a target, it covers every architecture.
    pub fn format_target_help(&self) -> Result<Option<String>, Failure> {
        let (heading, list_names): (_, fn(Architecture) -> Vec<&'static str>) = if self.mcpu.as_deref() == Some("help")
        {
            ("CPUs", Architecture::list_cpus)
        } else if self.mattr.iter().any(|features| features.trim_start_matches('+') == "help") {
            ("features", Architecture::list_features)
        } else {
            return Ok(None);
        };
        let selected = self.resolve_architecture()?;
        let architectures =
            Architecture::ALL.iter().filter(|&&architecture| selected.is_none_or(|selected| selected == architecture));
        let sections = architectures.map(|&architecture| {
            format!(
                "Available {heading} for {}:\n  {}\n",
                architecture.get_march_names()[0].0,
                list_names(architecture).join("\n  ")
            )
        });
        Ok(Some(sections.collect()))
    }

    fn build_optimiser_options(&self) -> OptimizerOptions {
        let alternatives = self.pass_remarks.iter().flat_map(|pattern| pattern.split('|'));
        let has_remarks =
            |pass: &Pass| alternatives.clone().any(|text| text.split(".*").all(|part| pass.get_name().contains(part)));
        OptimizerOptions {
            prefers_size: matches!(self.level, OptLevelArg::Size),
            print_after: if self.print_after_all { Pass::ALL.into() } else { self.print_after.clone() },
            remarks: Pass::ALL.iter().copied().filter(has_remarks).collect(),
        }
    }

    fn resolve_architecture(&self) -> Result<Option<Architecture>, Failure> {
        let from_triple = self.mtriple.as_deref().map(llc_rs::architecture_of).transpose()?.flatten();
        match self.march.as_deref() {
            None | Some("") => Ok(from_triple),
            Some(name) => Architecture::from_name(name).map(Some).ok_or_else(|| {
                let supported = format_architectures(" and ");
                Report::error(format!("`-march={name}` is not supported; the targets are {supported}")).into()
            }),
        }
    }

    fn build_codegen_options(&self) -> CodegenOptions {
        CodegenOptions {
            level: match self.level {
                OptLevelArg::None => OptLevel::None,
                OptLevelArg::Less => OptLevel::Less,
                OptLevelArg::Default | OptLevelArg::Size => OptLevel::Default,
                OptLevelArg::Aggressive => OptLevel::Aggressive,
            },
            cpu: self.mcpu.clone().unwrap_or_default(),
            features: self.mattr.join(","),
            relocation_model: match self.relocation_model {
                RelocationModelArg::Pic => RelocationModel::Pic,
                RelocationModelArg::Static => RelocationModel::Static,
            },
            code_model: match self.code_model {
                CodeModelArg::Tiny => CodeModel::Tiny,
                CodeModelArg::Small => CodeModel::Small,
                CodeModelArg::Kernel => CodeModel::Kernel,
                CodeModelArg::Medium => CodeModel::Medium,
                CodeModelArg::Large => CodeModel::Large,
            },
            frame_pointers: self.frame_pointer == Some(FramePointer::All),
            guaranteed_tail_calls: self.tailcallopt == Some(true),
            disables_tail_calls: self.disable_tail_calls == Some(true),
            operating_system: self
                .mtriple
                .as_deref()
                .filter(|triple| !triple.is_empty())
                .map(llc_rs::OperatingSystem::from_triple),
            emulates_tls: self.emulated_tls,
            dwarf_version: self.dwarf_version,
            records_stack_sizes: self.stack_size_section == Some(true),
        }
    }
}

fn is_linker_input(path: &Path) -> bool {
    is_shared_library_name(path)
        || path.extension().is_some_and(|name| ["o", "obj", "a", "rlib"].iter().any(|&known| name == known))
}

/// Whether `path` ends in `.so`, or in `.so` and a version such as `.1.2`.
fn is_shared_library_name(path: &Path) -> bool {
    let is_version = |component: &&str| component.parse::<u32>().is_ok();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split_once('.')
        .is_some_and(|(_, extensions)| extensions.rsplit('.').find(|name| !is_version(name)) == Some("so"))
}

//! The registry of backends.

use llc_backend::Target;
use llc_backend::features::FeatureTable;
use llc_ir::{CodegenOptions, Module, Result, TargetInfo};
use llc_linkage::ElfTarget;

/// The items that the crate of a backend exports.
pub(crate) struct Backend {
    pub elf_target: &'static ElfTarget,
    pub feature_table: &'static FeatureTable,
    pub create_target: fn(&Module, &CodegenOptions) -> Result<Box<dyn Target>>,
}

macro_rules! register_backends {
    ($($variant:ident => $backend:ident,)*) => {
        /// A target architecture.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Architecture {
            $(#[doc = concat!("The ", stringify!($variant), " architecture.")] $variant,)*
        }

        impl Architecture {
            /// Every supported architecture.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }

        pub(crate) static TARGET_INFOS: &[&TargetInfo] = &[$(&$backend::TARGET_INFO),*];
        static BACKENDS: &[Backend] =
            &[$(Backend {
                elf_target: &$backend::ELF_TARGET,
                feature_table: &$backend::FEATURE_TABLE,
                create_target: $backend::create_target,
            }),*];
    };
}

register_backends! {
    X86_64 => llc_backend_x86,
    Aarch64 => llc_backend_aarch64,
}

impl Architecture {
    /// Returns the architecture that `-march=NAME` selects.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|architecture| {
            architecture.get_info().triple_names.contains(&name)
                || architecture.get_march_names().iter().any(|entry| entry.0 == name)
        })
    }

    /// Returns each `-march` name with its description. The first name is canonical.
    pub fn get_march_names(self) -> &'static [(&'static str, &'static str)] {
        self.get_info().march_names
    }

    /// Returns the values of `-mcpu`, sorted.
    pub fn list_cpus(self) -> Vec<&'static str> {
        let mut names = Vec::from_iter(self.get_backend().feature_table.iter_cpu_names());
        names.sort_unstable();
        names
    }

    /// Returns the features of `-mattr`, sorted.
    pub fn list_features(self) -> Vec<&'static str> {
        self.get_backend().feature_table.iter_feature_names().collect()
    }

    /// Returns the triple that prefixes the GNU tools for this architecture, or `None` if the host's own tools serve.
    pub fn get_cross_triple(self) -> Option<&'static str> {
        let is_native =
            cfg!(target_os = "linux") && llc_reader::find_host_target(TARGET_INFOS) == Some(self.get_info());
        (!is_native).then_some(self.get_info().gnu_triple)
    }

    /// Returns the name of a GNU tool for this architecture, and that of the Debian package that provides it. The
    /// arguments are its name after a cross prefix, its name on the host, and its package on the host.
    pub fn get_gnu_tool(self, cross_name: &str, host_name: &str, package: &str) -> (String, String) {
        match self.get_cross_triple() {
            Some(triple) => (format!("{triple}-{cross_name}"), format!("{package}-{}", triple.replace('_', "-"))),
            None => (host_name.into(), package.into()),
        }
    }

    pub(crate) fn from_info(info: &TargetInfo) -> Self {
        Self::ALL[TARGET_INFOS.iter().position(|&entry| entry == info).expect("every target is in `TARGET_INFOS`")]
    }

    pub(crate) fn get_info(self) -> &'static TargetInfo {
        TARGET_INFOS[self as usize]
    }

    pub(crate) fn get_backend(self) -> &'static Backend {
        &BACKENDS[self as usize]
    }
}

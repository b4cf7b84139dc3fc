//! The intermediate representation of llc-rs.
//!
//! A [`Module`] holds the declaration of every global. A [`Source`] materialises function bodies and initialisers on
//! demand, each as a [`Body`]. This crate is independent of the input syntax, Cranelift and ELF.

mod attributes;
mod body;
mod call;
pub mod cfg;
mod diagnostic;
pub mod fold;
mod intrinsic;
mod layout;
mod library;
pub mod metadata;
mod module;
mod op;
mod options;
pub mod suggest;
mod target_info;
mod types;

pub use attributes::*;
pub use body::*;
pub use call::*;
pub use diagnostic::*;
pub use intrinsic::*;
pub use layout::*;
pub use library::*;
pub use metadata::MetadataId;
pub use module::*;
pub use op::*;
pub use options::*;
pub use target_info::*;
pub use types::*;

/// The maximum size of the non-zero literal data in one function or initialiser.
pub const MAX_LITERAL_BYTES: u64 = 1 << 31;

/// Lazily materialises the contents of a module. Can be called from any thread.
pub trait Source: Send + Sync {
    /// Replaces `body` with the verified code of a function definition.
    fn read_body(&self, function: GlobalId, body: &mut Body) -> Result<()>;

    /// Replaces `body` with the nodes of one constant and returns its root: the initialiser of a variable, the aliasee
    /// of an alias or the resolver of an ifunc.
    fn read_initializer(&self, global: GlobalId, body: &mut Body) -> Result<Value>;

    /// Reads the metadata node `id` into `node`, without caching.
    fn read_metadata<'a>(&'a self, id: MetadataId, node: &mut metadata::Node<'a>) -> Result<()>;
}

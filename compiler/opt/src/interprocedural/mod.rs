//! Module-level analyses: references between globals, the call graph and inferred function attributes.

mod attributes;
mod call_graph;
mod constant_arguments;
mod liveness;
mod references;

pub use self::attributes::{InferredAttributes, remove_dead_arguments};
pub use self::call_graph::CallGraph;
pub use self::constant_arguments::apply_constant_arguments;
pub use self::liveness::find_live_globals;
pub use self::references::References;

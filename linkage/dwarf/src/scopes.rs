//! The scopes of one function: its lexical blocks, and one subprogram instance for each inlined call.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};
use llc_ir::metadata::{Field, Kind, Node};
use llc_ir::{Body, DebugLocation, InlineSiteId, MetadataId, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::nodes::NodeFields;
use crate::recorder::Recorder;

/// Deeper lexical blocks are merged into their parent, because debuggers read nested DIEs recursively.
const MAX_BLOCK_DEPTH: u32 = 4096;

/// Each entry into a scope adds a code range to its ancestors too, so the range count could reach the instruction count
/// times the depth. Once this budget is spent, code in a scope deeper than [`MAX_UNBUDGETED_DEPTH`] is assigned to the
/// function's scope.
const RANGES_PER_INSTRUCTION: usize = 16;
const MAX_UNBUDGETED_DEPTH: u32 = 64;

/// A scope chain is checked for cycles only beyond this length.
const MAX_UNCHECKED_CHAIN_LENGTH: usize = 64;

type ScopeKey = (MetadataId, InlineInstance);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId(u32);
entity_impl!(ScopeId);

impl ScopeId {
    pub const FUNCTION: Self = Self(0);
}

/// Distinguishes inlined copies of a scope: the `inlinedAt` from LLVM's inliner, within the inline site from llc-rs's
/// inliner.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct InlineInstance {
    inlined_at: Option<MetadataId>,
    site: Option<InlineSiteId>,
}

#[derive(Clone, Copy)]
pub struct SourceLocation {
    pub scope: ScopeId,
    pub instance: InlineInstance,
    pub file: Option<MetadataId>,
    pub line: u32,
    pub column: u32,
}

pub struct Scope {
    pub node: MetadataId,
    pub instance: InlineInstance,
    pub parent: Option<ScopeId>,
    /// For an inlined function, the location of the call.
    pub call_site: Option<SourceLocation>,
    /// For a function, its `retainedNodes`.
    pub retained_nodes: Option<MetadataId>,
    /// The scope's code ranges, including those of nested scopes.
    pub ranges: Vec<Range<u32>>,
    /// The child scopes that have code, in address order.
    pub children: Vec<ScopeId>,
    depth: u32,
}

/// A `DILocation` whose scope has not been resolved.
#[derive(Clone, Copy)]
struct UnresolvedLocation {
    scope: ScopeKey,
    line: u32,
    column: u32,
}

impl UnresolvedLocation {
    fn read_node(recorder: &mut Recorder, id: MetadataId, site: Option<InlineSiteId>) -> Result<Self> {
        recorder.with_node_of_kind(id, Kind::Location, "a `!DILocation`", |_, node| {
            let instance = InlineInstance { inlined_at: node.get_node(Field::InlinedAt), site };
            let [line, column] = [Field::Line, Field::Column].map(|field| node.get_integer(field) as u32);
            Ok(Self { scope: (node.get_required_node(Field::Scope, "scope")?, instance), line, column })
        })
    }

    fn with_scope(self, (scope, file): (ScopeId, Option<MetadataId>)) -> SourceLocation {
        SourceLocation { scope, instance: self.scope.1, file, line: self.line, column: self.column }
    }
}

pub struct Scopes<'b> {
    body: &'b Body,
    pub scopes: PrimaryMap<ScopeId, Scope>,
    /// The scope and file of each node. A `DILexicalBlockFile` shares the scope of its parent.
    scope_cache: FxHashMap<ScopeKey, (ScopeId, Option<MetadataId>)>,
    /// The innermost scope of the last code range. Its last range, and those of its ancestors, have no end yet.
    current_scope: ScopeId,
    range_count: usize,
    instruction_count: usize,
}

impl<'b> Scopes<'b> {
    pub fn new(body: &'b Body, id: MetadataId, subprogram: &Node) -> Self {
        let mut scopes = Self {
            body,
            scopes: PrimaryMap::new(),
            scope_cache: FxHashMap::default(),
            current_scope: ScopeId::FUNCTION,
            range_count: 0,
            instruction_count: body.blocks.values().map(|block| block.insts.len()).sum(),
        };
        let root = scopes.add_scope(id, subprogram, InlineInstance::default(), None, None);
        scopes.scope_cache.insert((id, InlineInstance::default()), (root, subprogram.get_node(Field::File)));
        scopes
    }

    fn add_scope(
        &mut self,
        id: MetadataId,
        node: &Node,
        instance: InlineInstance,
        parent: Option<ScopeId>,
        call: Option<SourceLocation>,
    ) -> ScopeId {
        let (retained_nodes, depth) =
            (node.get_node(Field::RetainedNodes), parent.map_or(0, |parent| self.scopes[parent].depth + 1));
        self.scopes.push(Scope {
            node: id,
            instance,
            parent,
            call_site: call,
            retained_nodes,
            ranges: Vec::new(),
            children: Vec::new(),
            depth,
        })
    }

    /// Resolves `location` to a scope, file, line and column. Returns `None` if it has no metadata.
    pub fn resolve_location(
        &mut self,
        recorder: &mut Recorder,
        location: DebugLocation,
    ) -> Result<Option<SourceLocation>> {
        let Some(id) = location.metadata.expand() else { return Ok(None) };
        let location = UnresolvedLocation::read_node(recorder, id, location.inline_site.expand())?;
        Ok(Some(location.with_scope(self.get_or_insert_scope(recorder, location.scope)?)))
    }

    /// Returns the scope for node `id` in `instance`, if a location in it has been resolved.
    pub fn get_existing_scope(&self, id: MetadataId, instance: InlineInstance) -> Option<ScopeId> {
        self.scope_cache.get(&(id, instance)).map(|entry| entry.0)
    }

    /// Returns the scope and file of `key`. Iterative, because rustc nests one block for each `let` binding.
    fn get_or_insert_scope(
        &mut self,
        recorder: &mut Recorder,
        mut key: ScopeKey,
    ) -> Result<(ScopeId, Option<MetadataId>)> {
        let (mut chain, mut visited) = (Vec::new(), FxHashSet::default());
        let mut entry = loop {
            if let Some(&entry) = self.scope_cache.get(&key) {
                break entry;
            }
            let node = recorder.read_node(key.0)?;
            if chain.len() > MAX_UNCHECKED_CHAIN_LENGTH && !visited.insert(key) {
                return Err(node.create_error("debug scope chain is cyclic"));
            }
            let (parent, call) = self.read_parent(recorder, &node, key.1)?;
            chain.push((key, node, call));
            key = parent;
        };
        while let Some((key, node, call)) = chain.pop() {
            let (parent, parent_file) = entry;
            let file = node.get_node(Field::File).or(parent_file.filter(|_| call.is_none()));
            let is_merged =
                node.kind == Kind::LexicalBlockFile || call.is_none() && self.scopes[parent].depth >= MAX_BLOCK_DEPTH;
            let call = call.map(|call| call.with_scope(entry));
            entry = (if is_merged { parent } else { self.add_scope(key.0, &node, key.1, Some(parent), call) }, file);
            self.scope_cache.insert(key, entry);
            recorder.free_nodes.push(node);
        }
        Ok(entry)
    }

    /// Returns the parent of the scope `node` in `instance`, and the location of the call if it is an inlined function.
    fn read_parent(
        &self,
        recorder: &mut Recorder,
        node: &Node,
        instance: InlineInstance,
    ) -> Result<(ScopeKey, Option<UnresolvedLocation>)> {
        match node.kind {
            Kind::LexicalBlock | Kind::LexicalBlockFile => {
                Ok(((node.get_required_node(Field::Scope, "scope")?, instance), None))
            }
            Kind::Subprogram => {
                let outer_location = instance.site.map(|site| self.body.inline_sites[site]).unwrap_or_default();
                let (call, site) = match instance.inlined_at {
                    Some(call) => (Some(call), instance.site),
                    None => (outer_location.metadata.expand(), outer_location.inline_site.expand()),
                };
                let call = call.ok_or_else(|| {
                    node.create_error(
                        "subprogram is the scope of a location in another function that has no `inlinedAt`",
                    )
                })?;
                let call = UnresolvedLocation::read_node(recorder, call, site)?;
                Ok((call.scope, Some(call)))
            }
            kind => {
                Err(node
                    .create_error(format!("expected a subprogram or lexical block as scope, found node kind {kind:?}")))
            }
        }
    }

    /// Assigns the code from `offset` to `scope` and its ancestors. Offsets must increase, and the last call must pass
    /// the size of the code and [`ScopeId::FUNCTION`].
    pub fn enter_scope(&mut self, scope: ScopeId, offset: u32) {
        let is_over_budget = self.range_count > RANGES_PER_INSTRUCTION * self.instruction_count;
        let scope =
            if is_over_budget && self.scopes[scope].depth > MAX_UNBUDGETED_DEPTH { ScopeId::FUNCTION } else { scope };
        let (mut exited, mut entered) = (std::mem::replace(&mut self.current_scope, scope), scope);
        let get_parent = |scope: &Scope| scope.parent.expect("only the function's scope has no parent");
        while exited != entered {
            if self.scopes[exited].depth >= self.scopes[entered].depth {
                self.scopes[exited].ranges.last_mut().expect("an entered scope has a range").end = offset;
                exited = get_parent(&self.scopes[exited]);
            } else {
                let parent = get_parent(&self.scopes[entered]);
                if self.scopes[entered].ranges.is_empty() {
                    self.scopes[parent].children.push(entered);
                }
                self.scopes[entered].ranges.push(offset..offset);
                (entered, self.range_count) = (parent, self.range_count + 1);
            }
        }
    }
}

//! Collects the entities reachable from a unit, and nests each in its scope.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use llc_ir::{MetadataId, Result};
use rustc_hash::FxHashMap;

use super::CompileUnit;
use crate::die_buffer::{DieBuffer, DieFixup, Entity};
use crate::entity_registry::{EntityId, EntityKey};
use crate::nodes::NodeFields;
use crate::recorder::Recorder;

/// Maps each entity ID to the entity and the DIE buffer that contains it.
pub struct EntityIndex<'t>(SecondaryMap<EntityId, Option<(&'t DieBuffer, &'t Result<Entity>)>>);

impl<'t> EntityIndex<'t> {
    pub fn new(buffers: impl Iterator<Item = &'t DieBuffer>, entity_count: usize) -> Self {
        let mut index = SecondaryMap::new();
        index.resize(entity_count);
        for buffer in buffers {
            buffer.entities.iter().for_each(|(id, entity)| index[*id] = Some((buffer, entity)));
        }
        Self(index)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TreeNodeId(u32);
entity_impl!(TreeNodeId);

impl TreeNodeId {
    pub const ROOT: Self = Self(0);
}

pub struct TreeNode<'t> {
    pub buffer: &'t DieBuffer,
    pub entity: &'t Entity,
    /// The first of the entities whose scope is this node.
    pub first_child: PackedOption<TreeNodeId>,
    last_child: PackedOption<TreeNodeId>,
    pub next_sibling: PackedOption<TreeNodeId>,
    has_die: bool,
    is_attached: bool,
}

/// Maps entities to tree nodes. Each thread reuses one map, because each unit references few of the entities.
#[derive(Default)]
pub struct EntityNodeMap {
    abstract_nodes: SecondaryMap<EntityId, PackedOption<TreeNodeId>>,
    /// For a subprogram, the node of its concrete DIE.
    concrete_nodes: SecondaryMap<EntityId, PackedOption<TreeNodeId>>,
    used_entities: Vec<EntityId>,
}

impl EntityNodeMap {
    pub fn get_node(&self, id: EntityId) -> TreeNodeId {
        self.concrete_nodes[id].expand().unwrap_or_else(|| self.get_abstract_node(id))
    }

    pub fn get_abstract_node(&self, id: EntityId) -> TreeNodeId {
        self.abstract_nodes[id].expect("the tree contains every entity that its fixups reference")
    }

    fn clear(&mut self) {
        for id in self.used_entities.drain(..) {
            (self.abstract_nodes[id], self.concrete_nodes[id]) = Default::default();
        }
    }
}

pub struct DieTree<'t> {
    index: &'t EntityIndex<'t>,
    pub nodes: PrimaryMap<TreeNodeId, TreeNode<'t>>,
    pub node_map: &'t mut EntityNodeMap,
    pub fallbacks: FxHashMap<MetadataId, TreeNodeId>,
    /// Capacity hints for the unit writer.
    pub reference_count: usize,
    pub byte_count: usize,
}

impl<'t> DieTree<'t> {
    pub fn build_tree(
        recorder: &mut Recorder,
        unit: &'t CompileUnit,
        index: &'t EntityIndex,
        node_map: &'t mut EntityNodeMap,
    ) -> Result<Self> {
        node_map.clear();
        let (nodes, fallbacks, reference_count, byte_count) = Default::default();
        let mut tree = Self { index, nodes, node_map, fallbacks, reference_count, byte_count };
        tree.add_node(&unit.unit_die.0, &unit.unit_die.1);
        tree.nodes[TreeNodeId::ROOT].is_attached = true;
        let entity_registry = &recorder.writer.entity_registry;
        for &(buffer, function) in &unit.functions {
            let node_id = tree.add_node(buffer, &function.entity);
            if let Some(id) =
                function.metadata.and_then(|(subprogram, _)| entity_registry.find_entity(EntityKey::Node(subprogram)))
            {
                tree.node_map.concrete_nodes[id] = node_id.into();
                tree.node_map.used_entities.push(id);
            }
        }
        for &root in &unit.roots {
            tree.get_or_insert_node(entity_registry.find_entity(root).expect("every root has been recorded"))?;
        }
        let (mut next, mut chain) = (TreeNodeId::ROOT, Vec::new());
        while tree.nodes.is_valid(next) {
            tree.attach_to_scope(next, &mut chain)?;
            tree.add_referenced_entities(recorder, next)?;
            next.0 += 1;
        }
        // Fallback DIEs come last, after any function that contains the variable itself.
        for fallback in tree.nodes.keys() {
            if tree.nodes[fallback].entity.is_fallback {
                tree.append_child(TreeNodeId::ROOT, fallback);
            }
        }
        Ok(tree)
    }

    fn add_referenced_entities(&mut self, recorder: &mut Recorder, node_id: TreeNodeId) -> Result<()> {
        let TreeNode { buffer, entity, .. } = self.nodes[node_id];
        self.byte_count += entity.range.bytes.len();
        for &(_, fixup) in buffer.get_fixups(&entity.range) {
            let target = match fixup {
                DieFixup::Reference(id) => self.get_or_insert_node(id)?,
                DieFixup::AbstractOrigin(id) | DieFixup::Child(id) => self.get_or_insert_abstract_node(id)?,
                _ => continue,
            };
            self.reference_count += 1;
            if !self.nodes[target].has_die {
                let id =
                    self.nodes[target].entity.node.expect("an entity without a DIE is a scope with a metadata node");
                return recorder.with_node(id, |_, node| {
                    Err(node.create_error(format!("expected a type or declaration, found node kind {:?}", node.kind)))
                });
            }
        }
        Ok(())
    }

    fn add_node(&mut self, buffer: &'t DieBuffer, entity: &'t Entity) -> TreeNodeId {
        let (first_child, last_child, next_sibling) = Default::default();
        let (has_die, is_attached) = (!buffer.get_fixups(&entity.range).is_empty(), entity.is_fallback);
        self.nodes.push(TreeNode { buffer, entity, first_child, last_child, next_sibling, has_die, is_attached })
    }

    fn get_or_insert_node(&mut self, id: EntityId) -> Result<TreeNodeId> {
        self.node_map.concrete_nodes[id].expand().map_or_else(|| self.get_or_insert_abstract_node(id), Ok)
    }

    fn get_or_insert_abstract_node(&mut self, id: EntityId) -> Result<TreeNodeId> {
        if let Some(node_id) = self.node_map.abstract_nodes[id].expand() {
            return Ok(node_id);
        }
        let (buffer, entity) = self.index.0[id].expect("each job records the entities that it registers");
        let entity = entity.as_ref().map_err(Clone::clone)?;
        let node_id = self.add_node(buffer, entity);
        self.node_map.abstract_nodes[id] = node_id.into();
        self.node_map.used_entities.push(id);
        if let Some(variable) = entity.node.expand().filter(|_| entity.is_fallback) {
            self.fallbacks.insert(variable, node_id);
        }
        Ok(node_id)
    }

    /// Attaches `first` and its unattached ancestors to their scopes. A cyclic scope chain is attached to the root.
    fn attach_to_scope(&mut self, first: TreeNodeId, chain: &mut Vec<TreeNodeId>) -> Result<()> {
        let mut ancestor = first;
        while !std::mem::replace(&mut self.nodes[ancestor].is_attached, true) {
            chain.push(ancestor);
            ancestor = self.nodes[ancestor]
                .entity
                .scope
                .expand()
                .map_or(Ok(TreeNodeId::ROOT), |scope| self.get_or_insert_node(scope))?;
        }
        if chain.contains(&ancestor) {
            ancestor = TreeNodeId::ROOT;
        }
        for node_id in chain.drain(..).rev() {
            self.append_child(ancestor, node_id);
            ancestor = node_id;
        }
        Ok(())
    }

    fn append_child(&mut self, parent: TreeNodeId, child: TreeNodeId) {
        match std::mem::replace(&mut self.nodes[parent].last_child, child.into()).expand() {
            Some(sibling) => self.nodes[sibling].next_sibling = child.into(),
            None => self.nodes[parent].first_child = child.into(),
        }
    }
}

//! Type-based alias analysis (TBAA), from `!tbaa` metadata in the scalar and struct-path formats.

use cranelift_entity::{PrimaryMap, entity_impl};
use llc_ir::metadata::{Node, Operand};
use llc_ir::{MetadataId, Source};
use rustc_hash::FxHashMap;

/// Bounds the path of a tag, since malformed metadata may form a cycle.
const MAX_PATH_LENGTH: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct AccessTag(u32);
entity_impl!(AccessTag);

/// Types are identified by name, because equal nodes may have different ids. Conflating two types with the same name
/// can only add aliasing.
type TypeName = u32;

struct TypeNode {
    name: TypeName,
    /// The byte offset and type of each field, sorted by offset. The only field of a scalar type is its parent.
    fields: Vec<(i128, MetadataId)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct TagInfo {
    accessed_type: TypeName,
    /// Each type from the base type, through the accessed type, to the root, with the offset of the access in it.
    path: Vec<(TypeName, i128)>,
}

/// A per-thread cache. Metadata that is malformed or in another format yields no tag, and so may alias anything.
#[derive(Default)]
pub struct TypeBasedAnalysis {
    names: FxHashMap<Box<[u8]>, TypeName>,
    types: FxHashMap<MetadataId, Option<TypeNode>>,
    tag_ids: FxHashMap<MetadataId, Option<AccessTag>>,
    interned_tags: FxHashMap<TagInfo, AccessTag>,
    tags: PrimaryMap<AccessTag, TagInfo>,
}

impl TypeBasedAnalysis {
    #[inline]
    pub fn resolve_tag(&mut self, source: &dyn Source, id: MetadataId) -> Option<AccessTag> {
        if let Some(&tag) = self.tag_ids.get(&id) {
            return tag;
        }
        let tag = self
            .read_tag(source, id)
            .map(|info| *self.interned_tags.entry(info).or_insert_with_key(|info| self.tags.push(info.clone())));
        self.tag_ids.insert(id, tag);
        tag
    }

    fn read_tag(&mut self, source: &dyn Source, id: MetadataId) -> Option<TagInfo> {
        let mut node = Node::default();
        source.read_metadata(id, &mut node).ok()?;
        let (mut current, accessed, mut offset) = match node.elements[..] {
            [Operand::Node(base), Operand::Node(accessed), Operand::Int(offset), ..] => (base, accessed, offset),
            [Operand::String(_), ..] => (id, id, 0),
            _ => return None,
        };
        let (accessed_type, mut path) = (self.get_type(source, accessed)?.name, Vec::new());
        while path.len() < MAX_PATH_LENGTH {
            let TypeNode { name, fields } = self.get_type(source, current)?;
            path.push((*name, offset));
            if fields.is_empty() {
                return path.iter().any(|entry| entry.0 == accessed_type).then_some(TagInfo { accessed_type, path });
            }
            let field = fields[fields.partition_point(|field| field.0 <= offset).checked_sub(1)?];
            (offset, current) = (offset.checked_sub(field.0)?, field.1);
        }
        None
    }

    fn get_type(&mut self, source: &dyn Source, id: MetadataId) -> Option<&TypeNode> {
        let read_type = || {
            let mut node = Node::default();
            source.read_metadata(id, &mut node).ok()?;
            let (name, fields) = node.elements.split_first()?;
            let next_name = self.names.len() as TypeName;
            let name = *self.names.entry(name.as_string()?.into()).or_insert(next_name);
            let read_field =
                |field: &[Operand]| Some((field.get(1).map_or(Some(0), Operand::as_int)?, field[0].as_node()?));
            let fields: Vec<_> = fields.chunks(2).map(read_field).collect::<Option<_>>()?;
            fields.is_sorted_by_key(|field| field.0).then_some(TypeNode { name, fields })
        };
        self.types.entry(id).or_insert_with(read_type).as_ref()
    }

    #[inline]
    pub fn can_alias(&self, first: AccessTag, second: AccessTag) -> bool {
        let (first, second) = (&self.tags[first], &self.tags[second]);
        let get_root = |tag: &TagInfo| tag.path.last().map(|entry| entry.0);
        get_root(first) != get_root(second) || first.can_contain(second) || second.can_contain(first)
    }
}

impl TagInfo {
    /// Whether `inner` may access the same bytes through a subobject of this tag's base type.
    fn can_contain(&self, inner: &Self) -> bool {
        let (base, offset) = inner.path[0];
        self.path.iter().any(|entry| {
            entry.0 == base && (entry.1 == offset || base == self.accessed_type || base == inner.accessed_type)
        })
    }
}

//! Assigns each entity an ID and the job that records it.

use std::hash::BuildHasher;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cranelift_entity::entity_impl;
use llc_ir::{GlobalId, MetadataId, Type};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::lock_ignoring_poison;

/// Identifies a DIE that other DIEs can reference.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum EntityKey {
    Node(MetadataId),
    /// The DIEs that describe the IR file itself.
    Type(Type),
    Global(GlobalId),
    /// The type of array indices.
    IndexType,
}

/// A dense ID for a key, so that writing a unit needs no hashing. IDs depend on scheduling and must not determine
/// output order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct EntityId(u32);
entity_impl!(EntityId);

/// The entities that have been assigned to a job for recording.
#[derive(Default)]
pub struct EntityRegistry {
    shards: [Mutex<FxHashMap<EntityKey, EntityId>>; 32],
    entity_count: AtomicU32,
}

impl EntityRegistry {
    /// Returns the ID of `key`, and whether this call registered it, in which case the caller must record the entity.
    pub fn register_entity(&self, key: EntityKey) -> (EntityId, bool) {
        let mut is_first = false;
        let id = *lock_ignoring_poison(self.get_shard(key)).entry(key).or_insert_with(|| {
            is_first = true;
            EntityId(self.entity_count.fetch_add(1, Relaxed))
        });
        (id, is_first)
    }

    pub fn find_entity(&self, key: EntityKey) -> Option<EntityId> {
        lock_ignoring_poison(self.get_shard(key)).get(&key).copied()
    }

    pub fn get_entity_count(&self) -> usize {
        self.entity_count.load(Relaxed) as usize
    }

    fn get_shard(&self, key: EntityKey) -> &Mutex<FxHashMap<EntityKey, EntityId>> {
        &self.shards[(FxBuildHasher.hash_one(key) >> 32) as usize % self.shards.len()]
    }
}

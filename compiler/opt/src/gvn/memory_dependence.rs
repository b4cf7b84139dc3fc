//! Memory dependence analysis: records the recent accesses of each control-flow path in a persistent linked list.

use llc_ir::Value;

use crate::alias_analysis::{AliasAnalysis, Clobber, MemoryLocation};
use crate::editor::Editor;

/// The maximum number of earlier accesses scanned per query.
const MAX_SCANNED_ACCESSES: usize = 40;

/// The index of the most recent memory access on a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct MemoryState(u32);

impl MemoryState {
    pub const UNKNOWN: Self = Self(u32::MAX);
}

#[derive(Clone, Copy)]
struct AccessRecord {
    /// For a read, the location that it reads.
    clobber: Clobber,
    /// The load, store or memory intrinsic that determines the contents of the location.
    definition: Option<Value>,
    is_write: bool,
    previous: MemoryState,
}

/// An earlier access that covers the queried location.
#[derive(Clone, Copy)]
pub struct Dependence {
    pub inst: Value,
    /// The byte offset of the queried location in the accessed location.
    pub offset: u64,
    /// The state before `inst`.
    pub state: MemoryState,
}

#[derive(Default)]
pub struct MemoryDependence {
    accesses: Vec<AccessRecord>,
}

impl MemoryDependence {
    pub fn clear(&mut self) {
        self.accesses.clear();
    }

    /// Returns the most recent access that determines the contents of `location` in `state`.
    pub fn find_dependence(
        &self,
        editor: &Editor,
        aliases: &AliasAnalysis,
        mut state: MemoryState,
        location: &MemoryLocation,
    ) -> Option<Dependence> {
        for _ in 0..MAX_SCANNED_ACCESSES {
            let access = self.accesses.get(state.0 as usize)?;
            state = access.previous;
            if let (Clobber::Location(accessed), Some(inst)) = (&access.clobber, access.definition)
                && let Some(offset) = accessed.find_contained_offset(location)
                && (access.is_write || accessed.size == location.size)
            {
                return Some(Dependence { inst, offset, state });
            }
            if access.is_write && aliases.can_clobber(editor, &access.clobber, location) {
                break;
            }
        }
        None
    }

    /// Whether no access between the states `earlier` and `later` may write `location`.
    pub fn is_unmodified(
        &self,
        editor: &Editor,
        aliases: &AliasAnalysis,
        [earlier, mut later]: [MemoryState; 2],
        location: &MemoryLocation,
    ) -> bool {
        for _ in 0..MAX_SCANNED_ACCESSES {
            match self.accesses.get(later.0 as usize) {
                _ if later == earlier => return true,
                Some(access) if !access.is_write || !aliases.can_clobber(editor, &access.clobber, location) => {
                    later = access.previous
                }
                _ => break,
            }
        }
        false
    }

    pub fn record_read(&mut self, previous: MemoryState, location: MemoryLocation, load: Value) -> MemoryState {
        self.push(AccessRecord {
            clobber: Clobber::Location(location),
            definition: Some(load),
            is_write: false,
            previous,
        })
    }

    pub fn record_write(&mut self, previous: MemoryState, clobber: Clobber, definition: Option<Value>) -> MemoryState {
        self.push(AccessRecord { clobber, definition, is_write: true, previous })
    }

    fn push(&mut self, access: AccessRecord) -> MemoryState {
        self.accesses.push(access);
        MemoryState(self.accesses.len() as u32 - 1)
    }

    /// Adds to `merged` the writes on the path from `dominator_state` to `predecessor_state`.
    pub fn merge_path(
        &mut self,
        mut merged: MemoryState,
        dominator_state: MemoryState,
        mut predecessor_state: MemoryState,
    ) -> MemoryState {
        for _ in 0..MAX_SCANNED_ACCESSES {
            if predecessor_state == dominator_state || merged == MemoryState::UNKNOWN {
                return merged;
            }
            let Some(&access) = self.accesses.get(predecessor_state.0 as usize) else { break };
            if access.is_write {
                merged = self.record_write(merged, access.clobber, None);
            }
            predecessor_state = access.previous;
        }
        MemoryState::UNKNOWN
    }
}

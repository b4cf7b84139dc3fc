//! A pool of reusable buffers. A thread has exclusive use of an entry for the duration of one callback.

use std::sync::{Mutex, PoisonError};

#[derive(Default)]
pub struct Pool<T>(Mutex<Vec<Box<T>>>);

impl<T: Default> Pool<T> {
    pub fn with_buffers<R>(&self, callback: impl FnOnce(&mut T) -> R) -> R {
        let lock_free_list = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let reused = lock_free_list().pop();
        let mut buffers = reused.unwrap_or_default();
        let result = callback(&mut buffers);
        lock_free_list().push(buffers);
        result
    }
}

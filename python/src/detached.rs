//! Dropping without the GIL.

use std::ops::Deref;

use pyo3::Python;

/// A value whose drop waits for its device, which another thread's launch may hold for long.
pub struct Detached<T: Send>(Option<T>);

impl<T: Send> From<T> for Detached<T> {
    fn from(value: T) -> Self {
        Detached(Some(value))
    }
}

impl<T: Send> Deref for Detached<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only dropping takes it")
    }
}

impl<T: Send> Drop for Detached<T> {
    fn drop(&mut self) {
        let value = self.0.take();
        Python::try_attach(|py| py.detach(|| drop(value)));
    }
}

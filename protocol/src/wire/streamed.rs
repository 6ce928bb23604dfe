//! An array whose elements need not exist all at once.

use std::fmt;
use std::sync::Arc;

use super::{DecodeError, Reader, Width, Wire, Writer};

type Source<T> = dyn Fn(&mut dyn FnMut(&T)) + Send + Sync;

/// An array that is produced while it is encoded, so that a reply about a million partitions can reuse one element.
#[derive(Clone)]
pub struct Streamed<T> {
    len: usize,
    source: Arc<Source<T>>,
}

impl<T> Streamed<T> {
    /// Each call of `source` must hand exactly `len` elements to the function that it is given.
    pub fn new(len: usize, source: impl Fn(&mut dyn FnMut(&T)) + Send + Sync + 'static) -> Self {
        Self { len, source: Arc::new(source) }
    }

    pub fn for_each(&self, mut visit: impl FnMut(&T)) {
        (self.source)(&mut visit);
    }

    pub fn to_vec(&self) -> Vec<T>
    where
        T: Clone,
    {
        let mut items = Vec::with_capacity(self.len);
        self.for_each(|item| items.push(item.clone()));
        items
    }
}

impl<T: Send + Sync + 'static> From<Vec<T>> for Streamed<T> {
    fn from(items: Vec<T>) -> Self {
        Self::new(items.len(), move |emit| items.iter().for_each(emit))
    }
}

impl<T> Default for Streamed<T> {
    fn default() -> Self {
        Self::new(0, |_| {})
    }
}

impl<T: fmt::Debug> fmt::Debug for Streamed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut list = f.debug_list();
        self.for_each(|item| _ = list.entry(item));
        list.finish()
    }
}

impl<T: Clone + PartialEq> PartialEq for Streamed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.to_vec() == other.to_vec()
    }
}

impl<T: Wire + Send + Sync + 'static> Wire for Streamed<T> {
    fn encode(&self, writer: &mut Writer) {
        writer.put_length(Width::Long, Some(self.len));
        let mut written = 0;
        (self.source)(&mut |item| {
            item.encode(writer);
            written += 1;
        });
        assert_eq!(written, self.len, "a streamed array must be as long as it said");
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        reader.get::<Vec<T>>().map(Self::from)
    }
}

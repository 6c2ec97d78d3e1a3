//! The names of parameters, blocks and instructions, which are unique within a function.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::{Body, Value};

handle! {
    /// A name in a body's pool.
    Name
}

#[derive(Clone, Default)]
pub(super) struct Names {
    text: Vec<u8>,
    ends: Vec<u32>,
    /// The names in use. A body that is only read and printed never needs this, so it is built on first need.
    taken: Option<HashTable<Name>>,
    last_suffix: u32,
}

impl Names {
    fn text(&self, name: Name) -> &[u8] {
        let start = name.index().checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.text[start as usize..self.ends[name.index()] as usize]
    }

    fn add(&mut self, text: &[u8]) -> Name {
        self.text.extend_from_slice(text);
        self.ends.push(self.text.len() as u32);
        let name = Name::new(self.ends.len() - 1);
        self.enter(name);
        name
    }

    fn hash(&self, name: Name) -> u64 {
        FxBuildHasher.hash_one(self.text(name))
    }

    fn enter(&mut self, name: Name) {
        if let Some(mut taken) = self.taken.take() {
            taken.insert_unique(self.hash(name), name, |&other| self.hash(other));
            self.taken = Some(taken);
        }
    }

    fn release(&mut self, name: Name) {
        let hash = self.hash(name);
        if let Some(Ok(entry)) = self.taken.as_mut().map(|taken| taken.find_entry(hash, |&other| other == name)) {
            entry.remove();
        }
    }

    fn is_taken(&self, text: &[u8]) -> bool {
        let taken = self.taken.as_ref().expect("the names in use have been listed");
        taken.find(FxBuildHasher.hash_one(text), |&name| self.text(name) == text).is_some()
    }
}

impl Body {
    /// A value's name, which is empty if it is numbered.
    #[inline]
    pub fn name(&self, value: impl Into<Value>) -> &[u8] {
        self.local(value.into()).and_then(|local| local.name).map_or(&[], |name| self.names.text(name))
    }

    /// Names a value, or makes it numbered if `name` is empty. A name that is taken gets a numeric suffix.
    pub fn set_name(&mut self, value: impl Into<Value>, name: impl AsRef<[u8]>) {
        let (value, name) = (value.into(), name.as_ref());
        let Some(local) = self.local_mut(value) else { return };
        if let Some(old) = local.name.take() {
            self.names.release(old);
        }
        if name.is_empty() {
            return;
        }
        if self.names.taken.is_none() {
            self.list_names_in_use();
        }
        let mut unique = smallvec::SmallVec::<[u8; 64]>::from_slice(name);
        while self.names.is_taken(&unique) {
            self.names.last_suffix += 1;
            unique.truncate(name.len());
            unique.extend_from_slice(itoa::Buffer::new().format(self.names.last_suffix).as_bytes());
        }
        self.set_fresh_name(value, &unique);
    }

    /// Names an unnamed value, for a caller that knows that no other has this name.
    #[inline]
    pub fn set_fresh_name(&mut self, value: Value, name: &[u8]) {
        let name = (!name.is_empty()).then(|| self.names.add(name));
        if let Some(local) = self.local_mut(value) {
            local.name = name;
        }
    }

    /// Moves the name of `from`, or its lack of one, to `to`.
    pub fn take_name(&mut self, to: impl Into<Value>, from: impl Into<Value>) {
        let (to, from) = (to.into(), from.into());
        if to != from && self.local(to).is_some() {
            self.set_name(to, "");
            let name = self.local_mut(from).and_then(|local| local.name.take());
            if let Some(local) = self.local_mut(to) {
                local.name = name;
            }
        }
    }

    fn list_names_in_use(&mut self) {
        self.names.taken = Some(HashTable::new());
        let locals = self.args.iter().map(|arg| arg.1).chain(self.blocks.iter().map(|block| block.local));
        let locals = locals.chain(self.insts.iter().map(|inst| inst.local));
        for name in locals.filter_map(|local| local.name) {
            self.names.enter(name);
        }
    }
}

//! The names of parameters, blocks and instructions, which are unique within a function.

use rustc_hash::FxHashSet;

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
    taken: Option<FxHashSet<Box<[u8]>>>,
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
        if let Some(taken) = &mut self.taken {
            taken.insert(text.into());
        }
        Name::new(self.ends.len() - 1)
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
        if let Some(old) = local.name.take()
            && let Some(mut taken) = self.names.taken.take()
        {
            taken.remove(self.names.text(old));
            self.names.taken = Some(taken);
        }
        if name.is_empty() {
            return;
        }
        let taken = self.names.taken.take().unwrap_or_else(|| self.names_in_use());
        let mut unique = name.to_vec();
        while taken.contains(&unique[..]) {
            self.names.last_suffix += 1;
            unique = [name, self.names.last_suffix.to_string().as_bytes()].concat();
        }
        self.names.taken = Some(taken);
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

    fn names_in_use(&self) -> FxHashSet<Box<[u8]>> {
        let locals = self.args.iter().map(|arg| arg.1).chain(self.blocks.iter().map(|block| block.local));
        let locals = locals.chain(self.insts.iter().map(|inst| inst.local));
        locals.filter_map(|local| Some(self.names.text(local.name?).into())).collect()
    }
}

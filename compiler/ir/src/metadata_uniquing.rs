//! Merges equal metadata nodes after forward references have been filled in.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::{Context, Field, Metadata, MetadataKind, Module, Node};

impl Module {
    /// Makes equal nodes one node. A node that refers to itself becomes distinct, as in LLVM.
    pub fn unique_metadata(&mut self) {
        if let Some(canonical) = self.ctx.merge_equal_nodes() {
            self.map_metadata(|metadata| canonical[metadata.index()]);
        }
    }

    /// Replaces every reference to metadata from outside metadata.
    pub fn map_metadata(&mut self, mut map: impl FnMut(Metadata) -> Metadata) {
        for node in self.named_metadata.iter_mut().flat_map(|named| &mut named.nodes) {
            *node = map(*node);
        }
        for id in self.globals.ids().collect::<Vec<_>>() {
            let global = &mut self.globals[id];
            for (_, node) in &mut global.attachments {
                *node = map(*node);
            }
            if let Some(body) = global.body_mut() {
                body.map_metadata(&mut map);
            }
        }
    }
}

impl Context {
    /// The representative of each piece of metadata, if any two were equal.
    fn merge_equal_nodes(&mut self) -> Option<Vec<Metadata>> {
        let mut canonical: Vec<Metadata> = (0..self.metadata.len()).map(Metadata::new).collect();
        let mut merged = false;
        self.uniqued_metadata.clear();
        for metadata in self.uniqued_nodes_bottom_up() {
            let kind = &mut self.metadata[metadata.index()];
            redirect(kind, &canonical);
            if let MetadataKind::Node(node) = kind
                && node.fields.contains(&Field::Md(metadata))
            {
                node.distinct = true;
                continue;
            }
            let all = &self.metadata;
            let hash = |metadata: &Metadata| FxBuildHasher.hash_one(&all[metadata.index()]);
            let equal = |known: &Metadata| all[known.index()] == all[metadata.index()];
            let first = *self.uniqued_metadata.entry(hash(&metadata), equal, hash).or_insert(metadata).get();
            merged |= first != metadata;
            canonical[metadata.index()] = first;
        }
        if merged {
            self.metadata.iter_mut().for_each(|kind| redirect(kind, &canonical));
        }
        merged.then_some(canonical)
    }

    /// Everything but distinct nodes, each after what it refers to, cycles apart.
    fn uniqued_nodes_bottom_up(&self) -> Vec<Metadata> {
        let is_distinct = |kind: &MetadataKind| matches!(kind, MetadataKind::Node(Node { distinct: true, .. }));
        let mut entered: Vec<bool> = self.metadata.iter().map(is_distinct).collect();
        let mut order = Vec::with_capacity(entered.len());
        let mut stack: Vec<(Metadata, usize)> = Vec::new();
        for root in 0..entered.len() {
            if !std::mem::replace(&mut entered[root], true) {
                stack.push((Metadata::new(root), 0));
            }
            while let Some((metadata, next)) = stack.pop() {
                let Some(field) = self.md_fields(metadata).get(next) else {
                    order.push(metadata);
                    continue;
                };
                stack.push((metadata, next + 1));
                stack.extend(field.md().filter(|c| !std::mem::replace(&mut entered[c.index()], true)).map(|c| (c, 0)));
            }
        }
        order
    }
}

fn redirect(kind: &mut MetadataKind, canonical: &[Metadata]) {
    if let MetadataKind::Node(node) = kind {
        for field in &mut node.fields {
            if let Field::Md(child) = field {
                *child = canonical[child.index()];
            }
        }
    }
}

//! Digests that cover everything a node leads to, in a graph with cycles.

use petgraph::graph::{DiGraph, NodeIndex};

/// Half of a BLAKE3 hash.
pub(crate) type Digest = [u8; 16];

fn digest(bytes: &[u8]) -> Digest {
    *blake3::hash(bytes).as_bytes().first_chunk().expect("a hash has 32 bytes")
}

/// A node as it is being described.
#[derive(Default)]
pub(crate) struct Description {
    contents: Vec<u8>,
    edges: Vec<usize>,
}

impl Description {
    pub(crate) fn number(&mut self, number: u64) {
        self.contents.extend(number.to_le_bytes());
    }

    pub(crate) fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.contents.extend(bytes);
    }

    pub(crate) fn edge(&mut self, node: usize) {
        self.edges.push(node);
    }

    pub(crate) fn finish(self) -> Node {
        Node { own: digest(&self.contents), edges: self.edges }
    }
}

/// The digest of a node's own contents, and the nodes that it leads to, in order.
pub(crate) struct Node {
    own: Digest,
    edges: Vec<usize>,
}

/// One digest for a collection whose order means nothing.
pub(crate) fn combine(mut digests: Vec<Digest>) -> Digest {
    digests.sort_unstable();
    digest(digests.as_flattened())
}

/// Each node's digest, in linear time. The members of a cycle are hashed together, after all that they lead to.
pub(crate) fn deep_digests(nodes: &[Node]) -> Vec<Digest> {
    let mut graph = DiGraph::<(), ()>::new();
    for _ in nodes {
        graph.add_node(());
    }
    for (from, node) in nodes.iter().enumerate() {
        for &to in &node.edges {
            graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
        }
    }
    let mut digests: Vec<Option<Digest>> = vec![None; nodes.len()];
    for mut members in petgraph::algo::kosaraju_scc(&graph) {
        members.sort_unstable();
        let mut text = Vec::new();
        for member in &members {
            let node = &nodes[member.index()];
            text.extend(node.own);
            text.extend((node.edges.len() as u64).to_le_bytes());
            for &to in &node.edges {
                match members.binary_search(&NodeIndex::new(to)) {
                    Ok(place) => text.extend((place as u128).to_le_bytes()),
                    Err(_) => text.extend(digests[to].expect("components come after those that they lead to")),
                }
            }
        }
        let whole = u128::from_le_bytes(digest(&text));
        for (place, member) in (0..).zip(&members) {
            digests[member.index()] = Some(whole.wrapping_add(place).to_le_bytes());
        }
    }
    digests.into_iter().map(|digest| digest.expect("each node is in a component")).collect()
}

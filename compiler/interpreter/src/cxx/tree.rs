//! The red-black tree behind `std::map` and `std::set`. The header searches it, and leaves the rest to these functions.
//!
//! A node is its colour and three links. The tree's header is a red node too: its parent is the root, whose parent it
//! is in turn, and its children are the first node and the last. It also stands for the end.

use crate::Result;
use crate::library::Function;
use crate::machine::Machine;

/// As the index of the word that holds that link.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left = 2,
    Right = 3,
}

const PARENT: i64 = 1;
const RED: i32 = 0;
const BLACK: i32 = 1;

impl Side {
    fn other(self) -> Side {
        if self == Side::Left { Side::Right } else { Side::Left }
    }
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name.strip_prefix("_ZSt")? {
        "18_Rb_tree_incrementPSt18_Rb_tree_node_base" | "18_Rb_tree_incrementPKSt18_Rb_tree_node_base" => {
            |m, c| Tree(m).neighbour(c[0], Side::Right)
        }
        "18_Rb_tree_decrementPSt18_Rb_tree_node_base" | "18_Rb_tree_decrementPKSt18_Rb_tree_node_base" => {
            |m, c| Tree(m).neighbour(c[0], Side::Left)
        }
        "29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_" => {
            |m, c| Tree(m).insert(c[1], c[2], if c[0] != 0 { Side::Left } else { Side::Right }, c[3]).map(|()| 0)
        }
        "28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_" => |m, c| Tree(m).remove(c[0], c[1]).map(|()| c[0]),
        _ => return None,
    })
}

/// The machine, seen as nodes.
struct Tree<'r, 'm, 's>(&'r mut Machine<'m, 's>);

impl Tree<'_, '_, '_> {
    fn parent(&self, node: u64) -> Result<u64> {
        self.0.word(node, PARENT)
    }

    fn child(&self, node: u64, side: Side) -> Result<u64> {
        self.0.word(node, side as i64)
    }

    fn is_red(&self, node: u64) -> Result<bool> {
        Ok(node != 0 && self.0.int(node, 0)? == RED)
    }

    fn paint(&mut self, node: u64, colour: i32) -> Result<()> {
        self.0.set_int(node, 0, colour)
    }

    fn is_header(&self, node: u64) -> Result<bool> {
        let root = self.parent(node)?;
        Ok(self.is_red(node)? && (root == 0 || self.parent(root)? == node))
    }

    fn side_of(&self, node: u64, parent: u64) -> Result<Side> {
        Ok(if self.child(parent, Side::Left)? == node { Side::Left } else { Side::Right })
    }

    fn attach(&mut self, parent: u64, side: Side, child: u64) -> Result<()> {
        self.0.set_word(parent, side as i64, child)?;
        if child == 0 { Ok(()) } else { self.0.set_word(child, PARENT, parent) }
    }

    /// Gives `new`, which may be null, the place of `old` under its parent.
    fn substitute(&mut self, old: u64, new: u64, header: u64) -> Result<()> {
        let parent = self.parent(old)?;
        if parent != header {
            return self.attach(parent, self.side_of(old, parent)?, new);
        }
        self.0.set_word(header, PARENT, new)?;
        if new == 0 { Ok(()) } else { self.0.set_word(new, PARENT, header) }
    }

    /// Moves a node down to one side, and its child from the other side up.
    fn rotate(&mut self, node: u64, side: Side, header: u64) -> Result<()> {
        let rising = self.child(node, side.other())?;
        self.attach(node, side.other(), self.child(rising, side)?)?;
        self.substitute(node, rising, header)?;
        self.attach(rising, side, node)
    }

    fn outermost(&self, mut node: u64, side: Side) -> Result<u64> {
        while self.child(node, side)? != 0 {
            node = self.child(node, side)?;
        }
        Ok(node)
    }

    /// The next node to one side. The header comes after the last and before the first.
    fn neighbour(&self, mut node: u64, side: Side) -> Result<u64> {
        if self.is_header(node)? {
            return self.child(node, side.other());
        } else if self.child(node, side)? != 0 {
            return self.outermost(self.child(node, side)?, side.other());
        }
        loop {
            let parent = self.parent(node)?;
            if self.is_header(parent)? || self.side_of(node, parent)? != side {
                return Ok(parent);
            }
            node = parent;
        }
    }

    fn insert(&mut self, mut node: u64, parent: u64, side: Side, header: u64) -> Result<()> {
        self.paint(node, RED)?;
        for end in [Side::Left, Side::Right] {
            self.attach(node, end, 0)?;
            if parent == header || end == side && self.child(header, end)? == parent {
                self.0.set_word(header, end as i64, node)?;
            }
        }
        self.0.set_word(node, PARENT, parent)?;
        self.0.set_word(parent, if parent == header { PARENT } else { side as i64 }, node)?;

        // A red node must not have a red parent.
        while self.parent(node)? != header && self.is_red(self.parent(node)?)? {
            let mut parent = self.parent(node)?;
            let grandparent = self.parent(parent)?;
            let side = self.side_of(parent, grandparent)?;
            let uncle = self.child(grandparent, side.other())?;
            self.paint(grandparent, RED)?;
            if self.is_red(uncle)? {
                self.paint(parent, BLACK)?;
                self.paint(uncle, BLACK)?;
                node = grandparent;
                continue;
            }
            if self.side_of(node, parent)? != side {
                self.rotate(parent, side, header)?;
                parent = node;
            }
            self.paint(parent, BLACK)?;
            self.rotate(grandparent, side.other(), header)?;
            break;
        }
        self.paint(self.parent(header)?, BLACK)
    }

    fn remove(&mut self, node: u64, header: u64) -> Result<()> {
        for end in [Side::Left, Side::Right] {
            if self.child(header, end)? == node {
                self.0.set_word(header, end as i64, self.neighbour(node, end.other())?)?;
            }
        }
        // A node with two children cannot just be cut out. The next node can, and then takes its place.
        let (left, right) = (self.child(node, Side::Left)?, self.child(node, Side::Right)?);
        let cut = if left != 0 && right != 0 { self.outermost(right, Side::Left)? } else { node };
        let orphan = self.child(cut, Side::Left)? | self.child(cut, Side::Right)?;
        let (mut parent, was_red) = (self.parent(cut)?, self.is_red(cut)?);
        self.substitute(cut, orphan, header)?;
        if cut != node {
            self.substitute(node, cut, header)?;
            self.attach(cut, Side::Left, left)?;
            self.attach(cut, Side::Right, self.child(node, Side::Right)?)?;
            self.paint(cut, self.0.int(node, 0)?)?;
            if parent == node {
                parent = cut;
            }
        }
        if was_red { Ok(()) } else { self.add_black(orphan, parent, header) }
    }

    /// Repairs a tree in which the paths through `node`, which may be null, have one black node too few.
    fn add_black(&mut self, mut node: u64, mut parent: u64, header: u64) -> Result<()> {
        while parent != header && !self.is_red(node)? {
            let side = self.side_of(node, parent)?;
            let mut sibling = self.child(parent, side.other())?;
            if self.is_red(sibling)? {
                self.paint(sibling, BLACK)?;
                self.paint(parent, RED)?;
                self.rotate(parent, side, header)?;
                sibling = self.child(parent, side.other())?;
            }
            let (near, mut far) = (self.child(sibling, side)?, self.child(sibling, side.other())?);
            if !self.is_red(far)? {
                if !self.is_red(near)? {
                    self.paint(sibling, RED)?;
                    (node, parent) = (parent, self.parent(parent)?);
                    continue;
                }
                self.rotate(sibling, side.other(), header)?;
                (sibling, far) = (near, sibling);
            }
            self.paint(sibling, self.0.int(parent, 0)?)?;
            self.paint(parent, BLACK)?;
            self.paint(far, BLACK)?;
            return self.rotate(parent, side, header);
        }
        if node == 0 { Ok(()) } else { self.paint(node, BLACK) }
    }
}

//! A slice that grows cheaply at both ends.
//!
//! Erasing an instruction hands its debug records on to the next. With a plain vector, erasing a long block from its
//! end would copy all the records once for each instruction.

#[derive(Clone)]
pub(super) struct Run<T> {
    items: Vec<T>,
    /// How many items at the front are only room to grow into.
    spare: usize,
}

impl<T> Default for Run<T> {
    fn default() -> Self {
        Run { items: Vec::new(), spare: 0 }
    }
}

impl<T: Clone> Run<T> {
    pub fn as_slice(&self) -> &[T] {
        &self.items[self.spare..]
    }

    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.items[self.spare..]
    }

    pub fn push(&mut self, item: T) {
        self.items.push(item);
    }

    pub fn into_vec(mut self) -> Vec<T> {
        self.items.drain(..self.spare);
        self.items
    }

    /// These items and then those of `later`, at an amortised cost of the shorter's length.
    pub fn followed_by(mut self, mut later: Run<T>) -> Run<T> {
        let (count, later_count) = (self.as_slice().len(), later.as_slice().len());
        if count >= later_count {
            self.items.extend(later.into_vec());
            return self;
        } else if later.spare < count {
            later.items.splice(..0, vec![self.as_slice()[0].clone(); later_count]);
            later.spare += later_count;
        }
        later.spare -= count;
        later.as_mut_slice()[..count].swap_with_slice(self.as_mut_slice());
        later
    }
}

#[cfg(test)]
mod tests {
    use super::Run;

    #[test]
    fn joining_at_either_end_keeps_the_order() {
        let (mut run, mut expected) = (Run::default(), Vec::new());
        for step in 0..100 {
            let piece = Run { items: Vec::from_iter(10 * step..10 * step + step % 4), spare: 0 };
            let at_front = step % 3 > 0;
            let at = if at_front { 0 } else { expected.len() };
            expected.splice(at..at, piece.items.clone());
            run = if at_front { piece.followed_by(run) } else { run.followed_by(piece) };
            assert_eq!(run.as_slice(), expected);
        }
        assert_eq!(run.into_vec(), expected);
    }
}

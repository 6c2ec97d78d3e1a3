//! `qsort` and `bsearch`, which call back into the program.

use crate::Result;
use crate::library::{Call, Function};
use crate::machine::Machine;

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "qsort" => |m, c| m.sort(c),
        "qsort_r" => |m, c| m.require_linux(c).and_then(|()| m.sort(c)),
        "bsearch" => |m, c| m.search(c[0], c[1], c[2], c[3], c[4]),
        _ => return None,
    })
}

/// Stable, as glibc's is. Rust's own sorts cannot stop at an error, and may panic if the order is inconsistent.
fn merge_sort(items: &mut [u32], is_after: &mut impl FnMut(u32, u32) -> Result<bool>) -> Result<()> {
    if items.len() < 2 {
        return Ok(());
    }
    let middle = items.len() / 2;
    merge_sort(&mut items[..middle], is_after)?;
    merge_sort(&mut items[middle..], is_after)?;
    let left = items[..middle].to_vec();
    let (mut next_right, mut filled) = (middle, 0);
    for item in left {
        while next_right < items.len() && is_after(item, items[next_right])? {
            items[filled] = items[next_right];
            next_right += 1;
            filled += 1;
        }
        items[filled] = item;
        filled += 1;
    }
    Ok(())
}

impl Machine<'_, '_> {
    /// The elements stay where they are until their order is known, so the comparison only sees the array itself.
    fn sort(&mut self, call: &Call) -> Result<u64> {
        let (array, count, size, compare, context) = (call[0], call[1], call[2], call[3], call[4]);
        let total = count.saturating_mul(size);
        if self.memory.bytes_mut(array, total)?.is_empty() {
            return Ok(0);
        }
        let mut order: Vec<u32> = (0..count as u32).collect();
        merge_sort(&mut order, &mut |a, b| {
            let args = [array + u64::from(a) * size, array + u64::from(b) * size, context];
            Ok(self.call_from_host(compare, &args)? as i32 > 0)
        })?;
        let elements = self.memory.bytes_mut(array, total)?;
        let (unsorted, size) = (elements.to_vec(), size as usize);
        for (element, index) in elements.chunks_exact_mut(size).zip(order) {
            element.copy_from_slice(&unsorted[index as usize * size..][..size]);
        }
        Ok(0)
    }

    fn search(&mut self, key: u64, array: u64, count: u64, size: u64, compare: u64) -> Result<u64> {
        let (mut low, mut high) = (0, count);
        while low < high {
            let middle = low.midpoint(high);
            let element = array.wrapping_add(middle.wrapping_mul(size));
            match self.call_from_host(compare, &[key, element])? as i32 {
                0 => return Ok(element),
                ..0 => high = middle,
                1.. => low = middle + 1,
            }
        }
        Ok(0)
    }
}

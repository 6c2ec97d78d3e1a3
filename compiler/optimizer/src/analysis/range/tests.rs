//! Checks each operation against every pair of numbers in its ranges, at a small width.

use super::*;

const WIDTH: u32 = 3;

fn members(range: Range) -> impl Iterator<Item = Int> + Clone {
    (0..8).map(|value| Int::new(WIDTH, value)).filter(move |value| range.contains(value))
}

#[test]
fn every_operation_covers_its_results() {
    let full = Range::full(WIDTH).unwrap();
    let ranges: Vec<Range> = (0..8).flat_map(|low| (1..8).map(move |size| full.run(low, size))).chain([full]).collect();
    for (&a, &b) in ranges.iter().flat_map(|a| ranges.iter().map(move |b| (a, b))) {
        assert!(a.union(b).covers(a) && a.union(b).covers(b));
        assert!(members(a).all(|x| !b.contains(&x) || a.intersect(b).contains(&x)));
        let pairs = || members(a).flat_map(|x| members(b).map(move |y| (x.clone(), y)));
        for &predicate in IntPredicate::ALL {
            let known = a.compare(predicate, b);
            assert!(pairs().all(|(x, y)| known != Some(!flint_ir::eval::int_compare(predicate, &x, &y))));
        }
        for intrinsic in [Intrinsic::Ctpop, Intrinsic::Ctlz, Intrinsic::Cttz] {
            let count = match intrinsic {
                Intrinsic::Ctpop => Int::count_ones,
                Intrinsic::Ctlz => Int::leading_zeros,
                _ => Int::trailing_zeros,
            };
            let counts = a.intrinsic(intrinsic, full);
            assert!(members(a).all(|x| counts.contains(&Int::new(WIDTH, count(&x).into()))), "{intrinsic:?} {a:?}");
        }
        let operators = BinaryOp::ALL.iter().filter(|op| !op.is_float());
        for (&op, flags) in operators.flat_map(|op| [(op, Flags::NSW), (op, !Flags::NSW), (op, Flags::all())]) {
            let flags = op.allowed_flags() & flags;
            let (plain, flagged, proven) =
                (a.binary(op, Flags::empty(), b), a.binary(op, flags, b), a.wrap_flags(op, b));
            for (x, y) in pairs() {
                let result = |flags| flint_ir::eval::int_binary(op, flags, &x, &y).ok();
                assert!(result(Flags::empty()).is_none_or(|result| plain.contains(&result)), "{op:?} {a:?} {b:?}");
                assert!(result(flags).is_none_or(|result| flagged.contains(&result)), "{op:?} {a:?} {b:?}");
                assert_eq!(result(proven), result(Flags::empty()), "{op:?} {a:?} {b:?}");
            }
        }
    }
}

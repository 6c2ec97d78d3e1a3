//! Checks each operation against every pair of numbers that its operands allow, at a small width.

use flint_ir::eval::{self, Scalar};

use super::*;
use crate::analysis::number::Wide;

const WIDTH: u32 = 3;

fn allows<N: Number>(known: Bits<N>, value: &Int) -> bool {
    !known.contradicts(Bits::exactly(known.width, N::from_int(value)))
}

fn for_all_pairs<N: Number>(check: impl Fn(Bits<N>, Bits<N>, &[(Int, Int)])) {
    let mut all = Vec::new();
    for zeros in 0..1_u32 << WIDTH {
        for ones in (0..1_u32 << WIDTH).filter(|ones| ones & zeros == 0) {
            all.push(Bits { width: WIDTH, zeros: N::from(zeros), ones: N::from(ones) });
        }
    }
    let members = |known| (0..1 << WIDTH).map(|value| Int::new(WIDTH, value)).filter(move |int| allows(known, int));
    for &a in &all {
        for &b in &all {
            let pairs: Vec<_> = members(a).flat_map(|x| members(b).map(move |y| (x.clone(), y))).collect();
            check(a, b, &pairs);
        }
    }
}

fn operators_cover_their_results<N: Number>() {
    for_all_pairs::<N>(|a, b, pairs| {
        for &op in BinaryOp::ALL.iter().filter(|op| !op.is_float()) {
            for flags in [Flags::empty(), Flags::NUW, Flags::NSW, Flags::all()] {
                let flags = flags & op.allowed_flags();
                let known = a.binary(op, flags, b);
                assert_eq!(known.zeros & known.ones, N::ZERO);
                for result in pairs.iter().filter_map(|(x, y)| eval::int_binary(op, flags, x, y).ok()) {
                    assert!(allows(known, &result), "{op:?} {flags:?} {a:?} {b:?}");
                }
            }
        }
    });
}

#[test]
fn operators_cover_their_results_in_either_kind_of_number() {
    operators_cover_their_results::<u128>();
    operators_cover_their_results::<Wide>();
}

#[test]
fn intrinsics_cover_their_results() {
    use Intrinsic as I;
    let unary = [I::Ctpop, I::BitReverse];
    let flagged = [I::Abs, I::Ctlz, I::Cttz];
    let binary = [I::UMax, I::UMin, I::SMax, I::SMin, I::UAddSat, I::USubSat, I::SAddSat, I::SSubSat];
    for_all_pairs::<u128>(|a, b, pairs| {
        for &intrinsic in unary.iter().chain(&flagged).chain(&binary) {
            let known = a.intrinsic(intrinsic, b);
            for (x, y) in pairs {
                let second = if flagged.contains(&intrinsic) { Int::from_bool(!y.is_zero()) } else { y.clone() };
                let args = [Scalar::Int(x.clone()), Scalar::Int(second)];
                let args = &args[..if unary.contains(&intrinsic) { 1 } else { 2 }];
                if let Ok(Scalar::Int(result)) = eval::intrinsic(intrinsic, args, &TypeKind::Int(WIDTH)).unwrap() {
                    assert!(allows(known, &result), "{intrinsic:?} {a:?} {b:?}");
                }
            }
        }
    });
}

#[test]
fn a_comparison_allows_all_that_satisfy_it() {
    for_all_pairs::<u128>(|_, b, pairs| {
        for &predicate in IntPredicate::ALL {
            for (x, _) in pairs.iter().filter(|(x, y)| eval::int_compare(predicate, x, y)) {
                assert!(allows(b.allowed_by(predicate), x), "{predicate:?} {b:?}");
            }
        }
    });
}

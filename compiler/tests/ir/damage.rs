//! Damaged input is an error or another module, and never a panic.

use flint_compiler::Tool;

use crate::{rounds, run, samples};

/// Whether the input is accepted. If so it goes on through the other tools, and if not there is a message.
fn check_accepted(damaged: &[u8]) -> bool {
    match run(Tool::LlvmAs, &[], damaged) {
        Ok(bitcode) => {
            let _ = run(Tool::LlvmDis, &[], &bitcode);
            let _ = run(Tool::Opt, &["-O1", "-disable-output"], &bitcode);
            let _ = run(Tool::Llc, &["-O0", "-mtriple=x86_64-linux-gnu", "-filetype=null"], &bitcode);
        }
        Err(errors) => {
            assert!(!errors.is_empty());
            // `llvm-dis` does not verify, so the readers themselves must refuse an open block.
            assert!(!errors.contains("does not have terminator"), "{errors}");
            return false;
        }
    }
    true
}

#[test]
fn truncated_bitcode_is_always_an_error() {
    let bitcode = run(Tool::LlvmAs, &[], &samples()[0]).unwrap();
    for length in 4..bitcode.len() {
        assert!(
            run(Tool::LlvmDis, &[], &bitcode[..length]).unwrap_err().contains("invalid bitcode"),
            "at {length} bytes"
        );
    }
}

#[test]
fn bitcode_with_flipped_bits_is_read_or_refused() {
    let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for bitcode in samples().iter().map(|sample| run(Tool::LlvmAs, &[], sample).unwrap()) {
        for _ in 0..rounds(150) {
            let mut damaged = bitcode.clone();
            for _ in 0..random.usize(1..4) {
                damaged[random.usize(4..bitcode.len())] ^= 1 << random.u8(..8);
            }
            refused += usize::from(!check_accepted(&damaged));
            let _ = run(Tool::LlvmDis, &[], &damaged);
        }
    }
    assert!(refused > 0);
}

/// The readers alone check constants, so here every bit of a module that is mostly constants is flipped in turn.
#[test]
fn no_damaged_constant_gets_past_the_reader() {
    let text = b"%s = type { i32, [2 x i16] }  @a = global %s { i32 1, [2 x i16] [i16 2, i16 3] }
        @b = global ptr getelementptr (%s, ptr @a, i32 0, i32 1, i32 1)
        @c = global i32 trunc (i64 sub (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @b to i64)) to i32)
        @d = global <2 x ptr> getelementptr (i8, ptr @a, <2 x i64> <i64 1, i64 2>)
        @e = alias i8, ptr getelementptr (i8, ptr @a, i32 1)  @s = global [3 x i8] c\"ab\\00\"
        @t = global [3 x ptr] [ptr blockaddress(@f, %n), ptr dso_local_equivalent @f, ptr no_cfi @f]
        define i16 @f() { br label %n  n: %v = load i16, ptr getelementptr (%s, ptr @a, i32 0, i32 1)  ret i16 %v }";
    let bitcode = run(Tool::LlvmAs, &[], text).unwrap();
    let refused = (32..8 * bitcode.len()).filter(|bit| {
        let mut damaged = bitcode.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        !check_accepted(&damaged)
    });
    assert!(refused.count() > bitcode.len());
}

#[test]
fn text_with_misplaced_words_is_read_or_refused() {
    let (mut random, mut refused) = (fastrand::Rng::with_seed(2), 0);
    for sample in samples() {
        let code: Vec<u8> = sample
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|line| !line.starts_with(b";"))
            .flatten()
            .copied()
            .collect();
        let words: Vec<&[u8]> = code.split_inclusive(|byte| b" \n,()".contains(byte)).collect();
        for _ in 0..rounds(150) {
            let mut damaged = words.clone();
            damaged[random.usize(..words.len())] =
                if random.u8(..4) == 0 { b"" } else { words[random.usize(..words.len())] };
            refused += usize::from(!check_accepted(&damaged.concat()));
        }
    }
    assert!(refused > 0);
}

#[test]
fn bitcode_of_an_old_release_is_refused_by_its_version() {
    // The identification block of a file from LLVM 9.0, then an empty module block.
    let mut fields = vec![(1, 2), (13, 8), (3, 4), (0, 18), (4, 32), (3, 3), (1, 6), (7, 6)];
    fields.extend(b"LLVM9.0".iter().flat_map(|&byte| [(u32::from(byte) & 31 | 32, 6), (u32::from(byte) >> 5, 6)]));
    fields.extend([(0, 29), (1, 2), (8, 8), (3, 4), (0, 18), (1, 32), (0, 32)]);
    let bits: Vec<u8> =
        fields.iter().flat_map(|&(value, width)| (0..width).map(move |bit| (value >> bit & 1) as u8)).collect();
    let bytes = bits.chunks(8).map(|byte| byte.iter().rfold(0, |value, bit| value << 1 | bit));
    let errors = run(Tool::LlvmDis, &[], &b"BC\xc0\xde".iter().copied().chain(bytes).collect::<Vec<u8>>()).unwrap_err();
    assert!(errors.contains("bitcode from LLVM 9.0 is not supported"), "{errors}");
}

use flint_filecheck::{GrepSyntax, Invocation, UnsupportedFlag, run_grep};

use crate::harness::{Folder, find_peer, joined, rounds};

fn grep(invocation: Invocation) -> u8 {
    run_grep(GrepSyntax::Basic, invocation).unwrap()
}

#[test]
fn selects_and_prints_lines() {
    let folder = Folder::new("grep");
    let input = "one two\nthree\nfour four\nfive\nSix";
    for (args, status, stdout) in [
        (&["t"][..], 0, "one two\nthree\n"),
        (&["seven"], 1, ""),
        (&["-vc", "o"], 0, "3\n"),
        (&["-ni", "six"], 0, "5:Six\n"),
        (&["-o", r"\<\(\w\+\) \1\>"], 0, "four four\n"),
        (&["-Eo", "t|th|thr"], 0, "t\nthr\n"),
        (&["-w", "-e", "tw", "-e", "five"], 0, "five\n"),
        (&["-Fx", "three"], 0, "three\n"),
        (&["-A1", r"one\|five", "-n"], 0, "1:one two\n2-three\n--\n4:five\n5-Six\n"),
        (&["-m1", "-H", "f"], 0, "(standard input):four four\n"),
        (&["-l", "--", "-|o", "missing"], 2, ""),
        (&[r"\(a"], 2, ""),
    ] {
        let output = folder.ours(grep, args, input);
        assert_eq!((output.status, output.stdout.as_str()), (status, stdout), "{args:?}");
    }
}

#[test]
fn lines_may_span_blocks() {
    let input = format!("{}needle\n", "hay ".repeat(9_000)).repeat(20);
    assert_eq!(Folder::new("grep").ours(grep, &["-c", "^hay.*needle$"], &input).stdout, "20\n");
}

#[test]
fn an_unsupported_flag_is_handed_back() {
    let tool = |invocation: Invocation| {
        assert_eq!(run_grep(GrepSyntax::Basic, invocation), Err(UnsupportedFlag("-P".into())));
        0
    };
    let output = Folder::new("grep").ours(tool, &["a", "-P"], "a");
    assert_eq!(output.stdout + &output.stderr, "");
}

const ATOMS: &[&str] = &["a", "b", "ab", "A", ".", " ", "[ab]", "[^a]", r"\w", r"\s", r"\.", "[[:upper:]]", "a*", ".*"];
const BASIC: &[&str] =
    &[r"\|", r"b\+", r"a\?", r"\(a\|b\)", r"\(.\)\1", r"a\{2\}", r"\<", r"\>", r"\b", "^", "$", "+", "{", "(", r"\("];
const EXTENDED: &[&str] = &["|", "b+", "a?", "(a|ab)*", r"(.)\1", "a{1,2}", "b{,1}", r"\<", "^", "$", "a{", "["];
const FLAGS: &[&str] =
    &["-v", "-c", "-i", "-w", "-x", "-o", "-q", "-n", "-H", "-h", "-l", "-m2", "-a", "-A1", "-B2", "-C1", "-eba"];

#[test]
fn random_searches_give_the_output_of_gnu_grep() {
    let Some(peer) = find_peer(&["grep"], "GNU grep") else { return };
    let folder = Folder::new("gnu-grep");
    for seed in 0..rounds(600) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (syntax, operators) = rng.choice([("-G", BASIC), ("-E", EXTENDED), ("-F", &[][..])]).unwrap();
        let pattern = joined(&mut rng, 1..4, &[ATOMS, operators].concat());
        let mut text = || joined(&mut rng, 0..40, &["a", "a", "b", "ab", "A", ".", " ", "\n", "\n", "+", "{"]);
        let input = text();
        folder.write("file", &text());
        let mut args = vec![syntax, "-e", &pattern];
        args.extend(FLAGS.iter().filter(|_| rng.u8(..8) == 0));
        // With both -w and -x, GNU grep's -o prints a stray blank line.
        if args.contains(&"-x") {
            args.retain(|&arg| arg != "-w");
        }
        args.extend(rng.choice([&[][..], &[], &["file"], &["-", "file"]]).unwrap());
        let (ours, theirs) = (folder.ours(grep, &args, &input), folder.theirs(peer, &args, &input).unwrap());
        assert_eq!((ours.status, ours.stdout), (theirs.status, theirs.stdout), "{args:?} on {input:?}");
    }
}

#[test]
fn many_patterns_select_what_each_would() {
    let folder = Folder::new("grep-many");
    let lines: String = (0..3000).map(|number| format!("line {number} end\n")).collect();
    folder.write("fixed", &lines);
    folder.write("regexes", &(lines.replace("line ", "^l.*e ") + "^[xy]$\n"));
    let input = "line 7 end\nLINE 8 END\na line 12 end line 5 end\nline 3000 end\nx\n";
    for (args, stdout) in [
        (["-xF", "-f", "fixed"], "line 7 end\n"),
        (["-ixF", "-f", "fixed"], "line 7 end\nLINE 8 END\n"),
        (["-oF", "-f", "fixed"], "line 7 end\nline 12 end\nline 5 end\n"),
        (["-vF", "-f", "fixed"], "LINE 8 END\nline 3000 end\nx\n"),
        (["-i", "-f", "regexes"], "line 7 end\nLINE 8 END\nx\n"),
    ] {
        assert_eq!(folder.ours(grep, &args, input).stdout, stdout, "{args:?}");
    }
}

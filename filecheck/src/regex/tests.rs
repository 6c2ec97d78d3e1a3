//! Compares the matchers with a naive one that lists every way to match.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// A position, and the text of each group on the way there.
type Path = (usize, BTreeMap<u32, (usize, usize)>);

fn ends(node: &Node, text: &[u8], path: &Path) -> BTreeSet<Path> {
    let (at, groups) = path;
    let after = |length: usize| (at + length, groups.clone());
    let literal = |literal: &[u8]| text[*at..].starts_with(literal).then(|| after(literal.len())).into_iter().collect();
    let all = |node: &Node, paths: &BTreeSet<Path>| paths.iter().flat_map(|path| ends(node, text, path)).collect();
    match node {
        Node::Literal(bytes) => literal(bytes),
        Node::Run { set, min, max } => {
            let available = text[*at..].iter().take_while(|&&byte| set.contains(byte)).count();
            (*min as usize..=available.min(*max as usize)).map(after).collect()
        }
        Node::Look(look) => look.holds(text, *at).then(|| after(0)).into_iter().collect(),
        Node::Sequence(nodes) => nodes.iter().fold(BTreeSet::from([after(0)]), |paths, node| all(node, &paths)),
        Node::Alternatives(nodes) => nodes.iter().flat_map(|node| ends(node, text, path)).collect(),
        Node::Repeat { body, min, max } => {
            let (mut reached, mut paths) = (BTreeSet::new(), BTreeSet::from([after(0)]));
            for count in 0..=(*max).min(min + text.len() as u32 + 1) {
                if count >= *min {
                    reached.extend(paths.iter().cloned());
                }
                paths = all(body, &paths);
            }
            reached
        }
        Node::Group(group, body) => ends(body, text, path)
            .into_iter()
            .map(|(end, mut groups)| {
                if *group == 1 {
                    groups.insert(*group, (*at, end));
                }
                (end, groups)
            })
            .collect(),
        Node::BackReference(group) => groups.get(group).map(|&(s, e)| literal(&text[s..e])).unwrap_or_default(),
    }
}

fn naive(nodes: &[Node], text: &[u8]) -> Option<Vec<usize>> {
    (0..=text.len()).find_map(|start| {
        let mut ways = BTreeSet::from([(vec![start], (start, BTreeMap::new()))]);
        for node in nodes {
            let extend = |(bounds, path): &(Vec<usize>, Path)| {
                let bounds = bounds.clone();
                ends(node, text, path).into_iter().map(move |path| ([&bounds[..], &[path.0]].concat(), path))
            };
            ways = ways.iter().flat_map(extend).collect();
        }
        ways.into_iter().map(|(bounds, path)| (path.0, bounds)).max().map(|best| best.1)
    })
}

fn random_pattern(rng: &mut fastrand::Rng, depth: u32) -> String {
    let mut pattern = String::new();
    for _ in 0..rng.usize(1..5) {
        if rng.u8(..12) == 0 {
            pattern += rng.choice(["^", "$", r"\b", r"\<"]).unwrap();
            continue;
        }
        match rng.u8(..8) {
            0 if depth > 0 => pattern += &format!("({})", random_pattern(rng, depth - 1)),
            1 if depth > 0 => {
                pattern += &format!("({}|{})", random_pattern(rng, depth - 1), random_pattern(rng, depth - 1));
            }
            _ => pattern += rng.choice(["a", "b", "ab", "c", ".", "[ab]", "[^a]", " ", "[[:space:]]"]).unwrap(),
        }
        pattern += rng.choice(["", "", "", "*", "+", "?", "{2}", "{1,2}", "{0,3}"]).unwrap();
    }
    pattern
}

fn search(node: &Node, text: &[u8], allow_flat: bool) -> Option<Vec<usize>> {
    let mut regex = Regex::new(node.elements().iter().map(Part::Node).collect(), false);
    regex.steps = regex.steps.filter(|_| allow_flat);
    let mut spans = Spans::default();
    regex.find(text, 0, &mut spans).unwrap().map(|_| spans.bounds)
}

fn agree_with_naive_matcher(rounds: u64, pattern: impl Fn(&mut fastrand::Rng) -> String) {
    let mut matches = 0;
    for seed in 0..rounds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let pattern = pattern(&mut rng);
        let (node, _) = parse(pattern.as_bytes(), Dialect::GnuExtended, false, 0).unwrap();
        for _ in 0..4 {
            let text: Vec<u8> = (0..rng.usize(..9)).map(|_| rng.choice(*b"aaabbc \n").unwrap()).collect();
            let expected = naive(node.elements(), &text);
            matches += u64::from(expected.is_some());
            for allow_flat in [true, false] {
                assert_eq!(search(&node, &text, allow_flat), expected, "{pattern} on {}", text.escape_ascii());
            }
        }
    }
    assert!(matches > rounds / 4, "too few of the cases match");
}

#[test]
fn flat_patterns_agree_with_the_naive_matcher() {
    agree_with_naive_matcher(3000, |rng| random_pattern(rng, 0));
}

#[test]
fn nested_patterns_agree_with_the_naive_matcher() {
    agree_with_naive_matcher(1500, |rng| random_pattern(rng, 2));
}

#[test]
fn back_references_agree_with_the_naive_matcher() {
    agree_with_naive_matcher(1000, |rng| format!(r"({}){}\1", random_pattern(rng, 1), rng.choice(["", ".*"]).unwrap()));
}

/// Each of these takes a backtracking matcher quadratic time or worse, and would not end.
#[test]
fn pathological_patterns_finish() {
    let text = vec![b'a'; 50_000];
    for pattern in ["(a*)*[bc]", "(a|aa)+[bc]", ".*.*.*a[bc]", "a+a+a+[bc]"] {
        let (node, _) = parse(pattern.as_bytes(), Dialect::FileCheck, false, 0).unwrap();
        assert_eq!(search(&node, &text, true), None, "{pattern}");
    }
    let (node, _) = parse(br"(a*)*\1[bc]", Dialect::FileCheck, false, 0).unwrap();
    assert_eq!(search(&node, &text[..30], true), None);
}

#[test]
fn limits_are_errors() {
    let error = |pattern: &str| parse(pattern.as_bytes(), Dialect::GnuExtended, false, 0).unwrap_err();
    assert_eq!(error(&"(".repeat(500_000)), SyntaxError::TooDeep);
    assert_eq!(error(&format!("a{}", "*".repeat(500_000))), SyntaxError::TooDeep);
    assert_eq!(error("((a{200}){200}){200}"), SyntaxError::TooBig);
}

#[test]
fn repetitions_of_repetitions_stay_small() {
    let nested = format!("{}ab{}", "(".repeat(15), ")+".repeat(15));
    for (pattern, found) in [(format!("a{}", "+".repeat(100)), 1..2), ("(ab)+{2}+*+".into(), 0..0), (nested, 1..7)] {
        let (node, _) = parse(pattern.as_bytes(), Dialect::GnuExtended, false, 0).unwrap();
        assert!(Program::compile(&[Part::Node(&node)], false).states.len() < 100, "{pattern}");
        let regex = Regex::new(vec![Part::Node(&node)], false);
        assert_eq!(regex.find(b"-ababab-", 0, &mut Spans::default()), Ok(Some(found)), "{pattern}");
    }
}

#[test]
fn all_searches_of_a_pattern_share_one_limit_on_steps() {
    for pattern in ["((a?){100}){100}[bc]", r"(a*)*\1[bc]"] {
        let (node, _) = parse(pattern.as_bytes(), Dialect::FileCheck, false, 0).unwrap();
        let regex = Regex::new(vec![Part::Node(&node)], false);
        let find = || regex.find(&[b'a'; 20], 0, &mut Spans::default());
        assert_eq!(find(), Ok(None), "{pattern}");
        regex.budget.0.set(SPARE_STEPS - regex.budget.0.get() - 1);
        assert_eq!(find(), Err(TooComplex), "{pattern}");
    }
}

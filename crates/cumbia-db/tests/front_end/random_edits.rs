//! Edits a program at random, and after each edit compares the kept database with a new one.

use crate::support::{Random, TestDb, seeds};

/// Each `«a¦b¦c»` is a choice. An alternative that ends in `!` is an error.
const PROGRAM: &str = include_str!("fixtures/choices.cu");
const SEEDS: u64 = 6;
const EDITS: usize = 50;

/// Some text, with a stretch of it deleted as if the user were typing.
fn damaged(text: &str, random: &mut Random) -> String {
    let start = random.below(text.len());
    format!("{}{}", &text[..start], &text[text.len().min(start + 1 + random.below(6))..])
}

#[test]
fn an_incremental_build_equals_a_cold_one() {
    let parts: Vec<Vec<&str>> = PROGRAM.split(['«', '»']).map(|part| part.split('¦').collect()).collect();
    let seeds = seeds(SEEDS);
    let (mut valid, mut kept) = (0, 0);
    for seed in 0..seeds {
        let (mut random, mut chosen) = (Random(seed), vec![0; parts.len()]);
        let mut test = TestDb::new("");
        for edit in 0..EDITS {
            let part = random.below(parts.len() / 2) * 2 + 1;
            let previous = std::mem::replace(&mut chosen[part], random.below(parts[part].len()));
            let mut text: String =
                parts.iter().zip(&chosen).map(|(part, &index)| part[index].trim_end_matches('!')).collect();
            let mut is_valid = !parts[part][chosen[part]].ends_with('!');
            if !is_valid {
                chosen[part] = previous;
            } else if random.below(6) == 0 {
                (text, is_valid) = (damaged(&text, &mut random), false);
            }

            test.set("/main.cu", &text);
            let (mut cold, program) = (TestDb::new(&text), test.analyze());
            let context = format!("seed {seed}, edit {edit}:\n{text}");
            assert_eq!(test.diagnostics(), cold.diagnostics(), "{context}");
            assert!(program == cold.analyze(), "the code differs at {context}");
            assert!(!is_valid || !program.has_errors(), "{}{context}", test.diagnostics());
            valid += usize::from(is_valid);
            kept += usize::from(!test.db.take_executed().contains_key("declarations"));
        }
    }
    let total = seeds as usize * EDITS;
    assert!(
        valid * 2 > total && kept * 3 > total,
        "of {total} edits only {valid} were valid and {kept} kept the checkers"
    );
}

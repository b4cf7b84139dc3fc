//! Renders a generated Markdown document to HTML, and counts the words of the result.

use std::collections::BTreeMap;
use std::fmt::Write;

use pulldown_cmark::{Options, Parser, html};

fn main() {
    let mut document = String::new();
    for section in 0..20_000 {
        let (title, ratio) = (section * 7919 % 1009, f64::from(section) / 7.0);
        let text = format!("Some *emphasis*, `code {ratio:.3}` and a [link](/page/{title}) &amp; ~~more~~.");
        let table = format!("| Key | Value |\n|---|---|\n| {title} | **{section:x}** |");
        writeln!(document, "## Section {title}\n\n{text}\n\n- first\n  1. nested\n\n> {text}\n\n{table}\n").unwrap();
    }
    let mut output = String::new();
    html::push_html(&mut output, Parser::new_ext(&document, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH));
    let mut word_counts = BTreeMap::<&str, usize>::new();
    output.split_whitespace().for_each(|word| *word_counts.entry(word).or_default() += 1);
    let mut ranking = Vec::from_iter(word_counts);
    ranking.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    println!("{} bytes, {} words, {:?}", output.len(), ranking.len(), &ranking[..3]);
}

//! A review as one page that needs no network.

use std::collections::BTreeMap;

use html_escape::{encode_double_quoted_attribute, encode_text};
use walbuf_model::review::{DiffLine, Fate, Report};

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>walbuf review</title>
<style>
  :root { color-scheme: light dark; }
  body { margin: 1rem auto; max-width: 76rem; padding: 0 1.5rem; font: 15px/1.45 system-ui, sans-serif; }
  pre, td { font: 13px/1.4 ui-monospace, monospace; white-space: pre-wrap; tab-size: 4; }
  table { width: 100%; border-collapse: collapse; }
  td { padding: 0 .5rem; vertical-align: top; }
  td:not(:last-child) { width: 1%; white-space: nowrap; opacity: .75; }
  .ran { background: #2ea04333; }
  .not-run, .not-compiled { background: #f8514933; }
  iframe { width: 100%; height: 90vh; border: 1px solid #8888; }
</style>
<h1>walbuf review</h1>
"#;

/// `summary` is the review as text.
pub fn page(report: &Report, summary: &str) -> String {
    let mut page = format!("{HEAD}<pre>{}</pre>\n", encode_text(summary));
    if let Some(found) = report.counterexample() {
        page += &format!(
            "<iframe title=\"The trace\" srcdoc=\"{}\"></iframe>\n",
            encode_double_quoted_attribute(&found.trace.html())
        );
    }
    let fates: BTreeMap<_, _> =
        report.lines.iter().map(|line| ((&line.path, (line.side, line.number)), line.fate)).collect();
    for file in &report.files {
        page += &format!("<h2>{}</h2>\n<table>\n", encode_text(&file.path));
        for DiffLine { text, change } in &file.lines {
            let fate = match change.and_then(|change| fates.get(&(&file.path, change))) {
                Some(Fate::Ran) => "ran",
                Some(Fate::NotRun) => "not run",
                Some(Fate::NotCompiled) => "not compiled",
                None => "",
            };
            let (class, number) =
                (fate.replace(' ', "-"), change.map(|(_, number)| number.to_string()).unwrap_or_default());
            page += &format!("<tr class=\"{class}\"><td>{fate}<td>{number}<td>{}\n", encode_text(text));
        }
        page += "</table>\n";
    }
    page
}

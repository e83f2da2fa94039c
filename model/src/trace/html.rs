//! A trace as one page that needs no network.

use super::Trace;

impl Trace {
    /// The page. Its script inserts everything as text, and no `<` of the data reaches the parser.
    pub fn html(&self) -> String {
        let data = serde_json::to_string(self).expect("a trace is plain data").replace('<', "\\u003c");
        include_str!("page.html").replacen("{{trace}}", &data, 1)
    }
}

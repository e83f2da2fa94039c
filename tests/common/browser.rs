//! Opening a page in Chromium.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use super::logs::scratch;
use super::{arg, run};

/// The document that `html` has become, once `script` has run at its end.
pub fn document_after(html: &str, script: &str) -> String {
    let dir = scratch();
    let page = dir.path().join("page.html");
    std::fs::write(&page, html.replace("</body>", &format!("<script>{script}</script>"))).unwrap();
    // Chromium can wait for ever for a page.
    let mut chromium = Command::new("timeout");
    chromium.arg("300").arg(std::env::var_os("WALBUF_CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    chromium.args(["--window-size=1280,800", "--dump-dom"]);
    // Chromium refuses to start as root with its sandbox on.
    if page.metadata().unwrap().uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    run(chromium.arg(format!("--user-data-dir={}/profile", arg(&dir))).arg(&page), b"").exits(0).stdout
}

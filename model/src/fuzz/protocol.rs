//! Parsing a replication client's messages from hostile bytes.

use walbuf::checking::{Hangup, Request, read_request, read_startup};

/// Reads `bytes` as a whole connection, as its part after startup, and as the text of one command.
pub fn protocol(bytes: &[u8]) {
    let mut connection = bytes;
    if read_startup(&mut connection).is_ok() {
        read_all(connection);
    }
    read_all(bytes);
    read_all(&[b"Q", &(bytes.len() as u32 + 5).to_be_bytes()[..], bytes, &[0]].concat());
}

fn read_all(mut input: &[u8]) {
    loop {
        let before = input.len();
        let request = read_request(&mut input);
        if let Ok(Request::Query(Err(refusal))) | Err(Hangup::Fatal(refusal)) = &request {
            // The client prints this on a terminal.
            assert!(!refusal.message.contains(char::is_control), "{refusal:?}");
        }
        if request.is_err() {
            return;
        }
        assert!(input.len() + 5 <= before, "every message takes its tag and its length");
    }
}

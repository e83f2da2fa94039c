//! The control file: which log a folder holds, and how far that log is known to be durable.

use super::{Fields, Identity, Scratch, Version, check_segment_size, checksum, layout};

/// The control file's name.
pub const CONTROL_FILE: &str = "walbuf.control";
/// The name of a control file in the making.
pub const CONTROL_DRAFT: &str = "walbuf-control.tmp";
/// The bytes of the file that mean something. Zeros follow them.
pub const CONTROL_LEN: usize = 56;

/// The project's name, and the version of the folder's format.
const SIGNATURE: &[u8; 8] = b"walbuf\x00\x02";

/// What the control file says.
///
/// The fields that change lie together after byte 32, so no sector edge ever divides them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Control {
    /// What the log's pages share.
    pub identity: Identity,
    /// The end of a record that has been synced. A log that ends before it is damaged.
    pub durable: u64,
    /// The segments before this position have been given up, whether or not their files are gone.
    pub oldest: u64,
    /// How often the log has been cut on purpose. After a cut, old positions get new bytes.
    pub repairs: u32,
}

impl Control {
    /// The bytes that the file starts with.
    pub fn encode(&self) -> Scratch<CONTROL_LEN> {
        let Identity { version, system_id, timeline, layout } = self.identity;
        let mut bytes = Scratch::new();
        bytes
            .push(SIGNATURE)
            .push(&u32::from(version).to_le_bytes())
            .push(&timeline.to_le_bytes())
            .push(&system_id.to_le_bytes())
            .push(&(layout.segment as u32).to_le_bytes())
            .push(&(layout.page as u32).to_le_bytes())
            .push(&self.durable.to_le_bytes())
            .push(&self.oldest.to_le_bytes())
            .push(&self.repairs.to_le_bytes());
        let checksum = checksum(bytes.filled());
        bytes.push(&checksum.to_le_bytes());
        bytes
    }

    /// Gives `None` for a file that is torn, or that is not for pages of `page` bytes.
    pub fn decode(bytes: &[u8; CONTROL_LEN], page: u64) -> Option<Self> {
        let mut fields = Fields::new(&bytes[SIGNATURE.len()..]);
        let version = Version::try_from(fields.u32()?).ok()?;
        let timeline = fields.u32()?;
        let system_id = fields.u64()?;
        let segment = u64::from(fields.u32()?);
        let _page = fields.u32()?;
        check_segment_size(page, segment).ok()?;
        let control = Self {
            identity: Identity { version, system_id, timeline, layout: layout(page, segment) },
            durable: fields.u64()?,
            oldest: fields.u64()?,
            repairs: fields.u32()?,
        };
        // Encoding it again checks the signature, the page size and the checksum at once.
        if control.encode().filled() == bytes { Some(control) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_control_file_with_any_bit_flipped_says_nothing() {
        let identity = Identity {
            version: Version::default(),
            system_id: 7,
            timeline: 1,
            layout: layout(8192, 1 << 20),
        };
        let control = Control { identity, durable: 0x30_1230, oldest: 0x20_0000, repairs: 1 };
        let bytes: [u8; CONTROL_LEN] = control.encode().filled().try_into().unwrap();
        assert_eq!(Control::decode(&bytes, 8192), Some(control));
        for bit in 0..CONTROL_LEN * 8 {
            let mut flipped = bytes;
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(Control::decode(&flipped, 8192), None, "bit {bit}");
        }
    }
}

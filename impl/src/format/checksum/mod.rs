//! CRC-32C, which guards records, the control file and summaries.
//!
//! The crc32c crate sums fewer than 768 bytes in one chain of instructions, each waiting for the last,
//! and most records are that short. `x86` takes half the time for them. crc-fast is slower than either.

#[cfg(target_arch = "x86_64")]
mod x86;

/// The checksum of `bytes`.
#[inline]
pub fn checksum(bytes: &[u8]) -> u32 {
    extend_checksum(0, bytes)
}

/// The checksum of some bytes that sum to `checksum`, followed by `bytes`.
#[inline(always)]
#[allow(unsafe_code)]
pub fn extend_checksum(checksum: u32, bytes: &[u8]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if x86::is_supported() {
        // SAFETY: the function is safe code, and this processor has the instructions that it uses.
        return unsafe { x86::extend(checksum, bytes) };
    }
    crc32c::crc32c_append(checksum, bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_standard_check_value_comes_out() {
        assert_eq!(checksum(b"123456789"), 0xE306_9283);
    }

    /// The lengths cover every length of lane, both alone and after one and two rounds of the longest.
    #[test]
    fn every_length_and_alignment_sums_as_in_the_crc32c_crate() {
        const LONGEST: usize = 10_000;
        let bytes: Vec<u8> =
            (0..LONGEST as u32 + 8).map(|index| crc32c::crc32c(&index.to_le_bytes()) as u8).collect();
        let mut before = 0;
        for skip in 0..8 {
            for len in 0..=LONGEST {
                let part = &bytes[skip..][..len];
                let expected = crc32c::crc32c_append(before, part);
                assert_eq!(extend_checksum(before, part), expected, "{len} bytes from byte {skip}");
                before = expected;
            }
        }
    }
}

//! CRC-32C with SSE 4.2 and carry-less multiplication.
//!
//! The `crc32` instruction takes three cycles, but the processor can start one in every cycle. So the
//! bytes are cut into three *lanes* of equal length, which are summed side by side. A CRC is linear:
//! the sum of the whole is the XOR of the lanes' sums, each moved past the bytes that follow its lane.

use std::arch::x86_64::{
    _mm_clmulepi64_si128, _mm_crc32_u8, _mm_crc32_u16, _mm_crc32_u32, _mm_crc32_u64, _mm_cvtsi64_si128,
    _mm_cvtsi128_si64,
};

use crate::layout::WORD;

/// Castagnoli's polynomial. As in every sum here, bit 31 stands for x⁰ and bit 0 for x³¹.
const POLYNOMIAL: u32 = 0x82F6_3B78;

/// The fewest words in a lane. Joining shorter lanes costs more than they save.
const MIN_LANE: usize = 4;
/// The most words in a lane.
const MAX_LANE: usize = 128;

/// Entry `n - 1` moves a sum past `n` words. That is a multiplication by x^(64n), of which the two
/// instructions in [`move_past`] supply x³³ by themselves.
static FACTORS: [u32; 2 * MAX_LANE] = {
    let mut factors = [0; 2 * MAX_LANE];
    let mut factor = 1; // x³¹
    let mut index = 0;
    while index < factors.len() {
        factors[index] = factor;
        let mut bit = 0;
        while bit < u64::BITS {
            factor = if factor & 1 == 0 { factor >> 1 } else { (factor >> 1) ^ POLYNOMIAL };
            bit += 1;
        }
        index += 1;
    }
    factors
};

/// Whether this processor can run [`extend`].
#[inline]
pub fn is_supported() -> bool {
    is_x86_feature_detected!("sse4.2") && is_x86_feature_detected!("pclmulqdq")
}

/// Extends `checksum` by `bytes`. Headers are short, and take a way that sets up no lanes.
#[inline]
#[target_feature(enable = "sse4.2,pclmulqdq")]
pub fn extend(checksum: u32, bytes: &[u8]) -> u32 {
    if bytes.len() < 3 * MIN_LANE * WORD {
        extend_in_one_lane(checksum, bytes)
    } else {
        extend_in_lanes(checksum, bytes)
    }
}

#[inline(never)]
#[target_feature(enable = "sse4.2,pclmulqdq")]
fn extend_in_lanes(checksum: u32, mut bytes: &[u8]) -> u32 {
    let mut sum = u64::from(!checksum);
    while bytes.len() >= 3 * MIN_LANE * WORD {
        let lane = MAX_LANE.min(bytes.len() / (3 * WORD));
        let (lanes, rest) = bytes.split_at(3 * lane * WORD);
        sum = sum_three_lanes(sum, lanes.as_chunks().0, lane);
        bytes = rest;
    }
    extend_in_one_lane(!sum as u32, bytes)
}

#[inline]
#[target_feature(enable = "sse4.2")]
fn extend_in_one_lane(checksum: u32, bytes: &[u8]) -> u32 {
    let (words, mut tail) = bytes.as_chunks();
    let mut sum = u64::from(!checksum);
    for word in words {
        sum = _mm_crc32_u64(sum, u64::from_le_bytes(*word));
    }
    let mut sum = sum as u32;
    if let Some((four, rest)) = tail.split_first_chunk() {
        sum = _mm_crc32_u32(sum, u32::from_le_bytes(*four));
        tail = rest;
    }
    if let Some((two, rest)) = tail.split_first_chunk() {
        sum = _mm_crc32_u16(sum, u16::from_le_bytes(*two));
        tail = rest;
    }
    if let Some(&byte) = tail.first() {
        sum = _mm_crc32_u8(sum, byte);
    }
    !sum
}

/// Extends `sum` by `words`, which are three lanes of `lane` words.
#[inline]
#[target_feature(enable = "sse4.2,pclmulqdq")]
fn sum_three_lanes(sum: u64, words: &[[u8; 8]], lane: usize) -> u64 {
    let (first, rest) = words.split_at(lane);
    let (second, third) = rest.split_at(lane);
    let mut sums = [sum, 0, 0];
    for index in 0..lane {
        sums[0] = _mm_crc32_u64(sums[0], u64::from_le_bytes(first[index]));
        sums[1] = _mm_crc32_u64(sums[1], u64::from_le_bytes(second[index]));
        sums[2] = _mm_crc32_u64(sums[2], u64::from_le_bytes(third[index]));
    }
    move_past(sums[0], 2 * lane) ^ move_past(sums[1], lane) ^ sums[2]
}

/// What `sum` becomes when `words` words of zeros follow.
#[inline]
#[target_feature(enable = "sse4.2,pclmulqdq")]
fn move_past(sum: u64, words: usize) -> u64 {
    let factor = _mm_cvtsi64_si128(FACTORS[words - 1].into());
    let product = _mm_clmulepi64_si128(_mm_cvtsi64_si128(sum as i64), factor, 0);
    _mm_crc32_u64(0, _mm_cvtsi128_si64(product) as u64)
}

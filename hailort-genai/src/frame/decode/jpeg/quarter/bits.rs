//! The bits of a scan, up to the next marker.

#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    rest: &'a [u8],
    /// The next bits, from the top. Below the first `count` are zeros, or the bits that follow.
    window: u64,
    count: u32,
    /// The zeros that were made up after the data ended.
    padding: u32,
}

impl<'a> Bits<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        Self {
            rest: data,
            window: 0,
            count: 0,
            padding: 0,
        }
    }

    /// Makes at least 56 bits ready.
    #[inline(always)]
    pub fn refill(&mut self) {
        const ONES: u64 = u64::MAX / 0xFF;
        match self.rest.first_chunk().copied().map(u64::from_be_bytes) {
            // The guard holds if no byte of the word is 0xFF, so that all of them are plain data.
            Some(word) if (!word).wrapping_sub(ONES) & word & (ONES << 7) == 0 => {
                self.window |= word >> self.count;
                // The whole bytes that fit are (63 - count) / 8. This form cannot exceed 7.
                self.rest = &self.rest[(!self.count as usize >> 3) & 7..];
                self.count |= 56;
            }
            _ => *self = self.refilled_by_bytes(),
        }
    }

    #[cold]
    #[inline(always)]
    fn refilled_by_bytes(mut self) -> Self {
        while self.count < 56 {
            match *self.rest {
                [byte @ 0xFF, 0, ref rest @ ..] | [byte @ 0..=0xFE, ref rest @ ..] => {
                    self.window |= u64::from(byte) << (56 - self.count);
                    self.rest = rest;
                }
                _ => self.padding += 8,
            }
            self.count += 8;
        }
        self
    }

    /// The next `len` bits, from 1 to 32 of them.
    #[inline(always)]
    pub fn peek(&self, len: u32) -> usize {
        (self.window >> (64 - len)) as usize
    }

    #[inline(always)]
    pub fn skip(&mut self, len: u32) {
        self.window <<= len;
        self.count -= len;
    }

    /// Reads a coefficient of up to 15 bits, which is negative if the first of them is 0.
    #[inline(always)]
    pub fn read_signed(&mut self, len: u32) -> i32 {
        let value = (self.window >> 1 >> (63 - len)) as i32;
        let negative = (!self.window as i64 >> 63) as i32;
        self.skip(len);
        value - (negative & ((1 << len) - 1))
    }

    /// Whether more bits were read than the data holds.
    pub fn overran(&self) -> bool {
        self.padding > self.count
    }

    /// What follows `marker`, if it comes straight after the byte that was read last.
    pub fn finish(mut self, marker: u8) -> Option<&'a [u8]> {
        self.refill();
        let unread = self.count.checked_sub(self.padding)?;
        self.rest
            .strip_prefix(&[0xFF, marker])
            .filter(|_| unread < 8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stuffing_is_dropped_and_a_marker_ends_the_data() {
        let mut bits = Bits::new(&[0xFF, 0x00, 0b0101_1011, 0xFF, 0xD0, 7]);
        bits.refill();
        assert_eq!(bits.read_signed(8), 255);
        assert_eq!(bits.finish(0xD0), None);
        assert_eq!([3, 0, 3].map(|len| bits.read_signed(len)), [-5, 0, 6]);
        assert_eq!(bits.finish(0xD1), None);
        assert_eq!(bits.finish(0xD0), Some(&[7][..]));
        bits.skip(3);
        assert!(bits.overran());
    }
}

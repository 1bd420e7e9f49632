//! Huffman tables, and reading a block's coefficients with them.
//!
//! An AC symbol holds a run of zeros in its high four bits. Its low four are the length of the
//! value that follows its code.

use super::bits::Bits;

const SHORT_BITS: u32 = 10;
const SKIP_BITS: u32 = 12;
const END_OF_BLOCK: u8 = 0x00;
const SIXTEEN_ZEROS: u8 = 0xF0;

#[derive(Clone, Copy, Default)]
struct Code {
    /// In bits, or 0 for no code.
    len: u8,
    symbol: u8,
}

/// How to step over all the AC symbols whose codes lie within the next [`SKIP_BITS`] at once.
#[derive(Clone, Copy, Default)]
struct Skip {
    /// The bits of their codes and values, which are at most 22.
    len: u8,
    /// The coefficients that they cover, plus [`Skip::ENDS`] if the last ends the block.
    advance: u8,
}

impl Skip {
    const ENDS: u8 = 0x80;
    /// An advance that fits in no block.
    const TOO_FAR: u8 = 64;
}

pub(super) struct Table {
    /// The code that each pattern of [`SHORT_BITS`] starts with.
    short: [Code; 1 << SHORT_BITS],
    skips: [Skip; 1 << SKIP_BITS],
    /// The longer codes in order, each with the first 16-bit pattern that is past it.
    long: Vec<(usize, Code)>,
}

impl Table {
    /// `counts` has the number of codes of each length from 1 to 16.
    pub fn new(counts: &[u8; 16], symbols: &[u8], is_ac: bool) -> Option<Box<Self>> {
        let mut table = Box::new(Self {
            short: [Code::default(); 1 << SHORT_BITS],
            skips: [Skip::default(); 1 << SKIP_BITS],
            long: Vec::new(),
        });
        let lens = (1..=16).zip(counts);
        let lens = lens.flat_map(|(len, &count)| std::iter::repeat_n(len, count.into()));
        let mut start = 0;
        for (len, &symbol) in lens.zip(symbols) {
            let is_valid = match symbol {
                END_OF_BLOCK | SIXTEEN_ZEROS if is_ac => true,
                _ if is_ac => matches!(symbol & 15, 1..=10),
                _ => symbol <= 11,
            };
            let end = start + (1 << (16 - len));
            if !is_valid || end > 1 << 16 {
                return None;
            }
            if u32::from(len) <= SHORT_BITS {
                let shift = 16 - SHORT_BITS;
                table.short[start >> shift..end >> shift].fill(Code { len, symbol });
            } else {
                table.long.push((end, Code { len, symbol }));
            }
            start = end;
        }
        if is_ac {
            table.skips = std::array::from_fn(|pattern| table.skip_for(pattern));
        }
        Some(table)
    }

    fn skip_for(&self, pattern: usize) -> Skip {
        let mut skip = Skip::default();
        while u32::from(skip.len) < SKIP_BITS && skip.advance < Skip::TOO_FAR {
            let next = (pattern << (16 - SKIP_BITS) << skip.len) & 0xFFFF;
            let is_whole = |code: &Code| u32::from(skip.len + code.len) <= SKIP_BITS;
            let Some(code) = self.find(next).filter(is_whole) else {
                break;
            };
            skip.len += code.len + (code.symbol & 15);
            if code.symbol == END_OF_BLOCK {
                skip.advance += Skip::ENDS;
                break;
            }
            skip.advance += (code.symbol >> 4) + 1;
        }
        if skip.len == 0 {
            skip.advance = Skip::TOO_FAR;
        }
        skip
    }

    /// The code that 16 bits start with.
    #[inline(always)]
    fn find(&self, pattern: usize) -> Option<Code> {
        match self.short[pattern >> (16 - SHORT_BITS)] {
            Code { len: 0, .. } => self.find_long(pattern),
            code => Some(code),
        }
    }

    #[cold]
    fn find_long(&self, pattern: usize) -> Option<Code> {
        let index = self.long.partition_point(|&(end, _)| end <= pattern);
        self.long.get(index).map(|&(_, code)| code)
    }

    #[inline(always)]
    fn read_symbol(&self, bits: &mut Bits<'_>) -> Option<u8> {
        let code = self.find(bits.peek(16))?;
        bits.skip(code.len.into());
        Some(code.symbol)
    }

    /// Reads the difference between a block's first coefficient and the last block's.
    #[inline(always)]
    pub fn read_dc(&self, bits: &mut Bits<'_>) -> Option<i32> {
        bits.refill();
        let len = self.read_symbol(bits)?;
        Some(bits.read_signed((len & 15).into()))
    }

    /// Reads the rest of a block straight after its DC, and keeps coefficients 1 to 4.
    #[inline(always)]
    pub fn read_ac(&self, bits: &mut Bits<'_>) -> Option<[i32; 5]> {
        // Index 0 is spare, and takes a value that a run of zeros carries past the others.
        let mut kept = [0; 5];
        let mut index = 1;
        while index < kept.len() {
            let symbol = self.read_symbol(bits)?;
            if symbol == END_OF_BLOCK {
                return Some(kept);
            }
            index += usize::from(symbol >> 4);
            let slot = if index < kept.len() { index } else { 0 };
            kept[slot] = bits.read_signed((symbol & 15).into());
            index += 1;
            bits.refill();
        }
        while index < 64 {
            // A refill is good for two steps.
            for _ in 0..2 {
                let skip = self.skips[bits.peek(SKIP_BITS)];
                let next = index + usize::from(skip.advance & !Skip::ENDS);
                if next < 64 {
                    bits.skip(skip.len.into());
                    if skip.advance & Skip::ENDS != 0 {
                        return Some(kept);
                    }
                    index = next;
                    continue;
                }
                // A full block has no end symbol, so a skip could run on into the next block.
                let symbol = self.read_symbol(bits)?;
                if symbol == END_OF_BLOCK {
                    return Some(kept);
                }
                bits.skip((symbol & 15).into());
                index += usize::from(symbol >> 4) + 1;
                if index >= 64 {
                    break;
                }
            }
            bits.refill();
        }
        (index == 64).then_some(kept)
    }
}

//! Square, blank files of any size. They take almost no time to write, however large they are.

use std::collections::BTreeMap;

/// Bits that fill each byte from its lowest, as in Deflate, GIF and lossless WebP.
#[derive(Default)]
struct Bits {
    bytes: Vec<u8>,
    pending: u64,
    pending_len: u32,
}

impl Bits {
    fn push(&mut self, value: u32, len: u32) {
        self.pending |= u64::from(value) << self.pending_len;
        self.pending_len += len;
        while self.pending_len >= 8 {
            self.bytes.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_len -= 8;
        }
    }

    fn finish(mut self) -> Vec<u8> {
        self.push(0, (8 - self.pending_len) % 8);
        self.bytes
    }
}

/// A zlib stream of `len` zeros, in Deflate's fixed codes.
pub fn zlib_zeros(len: u64) -> Vec<u8> {
    const LAST_FIXED_BLOCK: u32 = 0b011;
    const ZERO: u32 = 0b0000_1100;
    const REPEAT_258_TIMES: u32 = 0b1010_0011;
    let mut bits = Bits::default();
    bits.push(LAST_FIXED_BLOCK, 3);
    for _ in 0..=(len - 1) % 258 {
        bits.push(ZERO, 8);
    }
    for _ in 0..(len - 1) / 258 {
        bits.push(REPEAT_258_TIMES, 13);
    }
    bits.push(0, 7);
    let checksum = (((len % 65_521) as u32) << 16) | 1;
    [&[0x78, 0x01], &bits.finish()[..], &checksum.to_be_bytes()].concat()
}

/// A black PNG, which is transparent if it has alpha.
pub fn png(side: u32, color: png::ColorType, depth: png::BitDepth) -> Vec<u8> {
    let row_len = (u64::from(side) * color.samples() as u64 * depth as u64).div_ceil(8);
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, side, side);
    encoder.set_color(color);
    encoder.set_depth(depth);
    let mut writer = encoder.write_header().unwrap();
    let data = zlib_zeros((1 + row_len) * u64::from(side));
    writer.write_chunk(png::chunk::IDAT, &data).unwrap();
    drop(writer);
    file
}

/// A transparent GIF whose picture starts `left` pixels from the edge of its screen.
pub fn gif(side: u32, left: u32) -> Vec<u8> {
    const CLEAR: u32 = 4;
    const END: u32 = 5;
    // Code 0 is one pixel. Each code from 6 up is one pixel longer than the one before it.
    let mut bits = Bits::default();
    bits.push(CLEAR, 3);
    bits.push(0, 3);
    let mut pixels_left = (side - left) * side - 1;
    let mut newest = 6_u32;
    while pixels_left > 0 {
        let len = pixels_left.min(newest - 4);
        bits.push(if len == 1 { 0 } else { len + 4 }, newest.ilog2() + 1);
        pixels_left -= len;
        newest = (newest + 1).min(4095);
    }
    bits.push(END, newest.ilog2() + 1);

    let shorts = |values: &[u32]| -> Vec<u8> {
        values
            .iter()
            .flat_map(|&value| (value as u16).to_le_bytes())
            .collect()
    };
    let mut file = b"GIF89a".to_vec();
    file.extend(shorts(&[side, side]));
    file.extend([0x80, 0, 0, 0, 0, 0, 0, 0, 0]);
    file.extend(b"!\xF9\x04\x01\0\0\0\0,");
    file.extend(shorts(&[left, 0, side - left, side]));
    file.extend([0, 2]);
    for block in bits.finish().chunks(255) {
        file.push(block.len() as u8);
        file.extend(block);
    }
    file.extend(b"\0;");
    file
}

/// A black, lossless WebP, which is transparent if it has alpha. Its pixels take no bits at all.
pub fn webp(side: u32, has_alpha: bool) -> Vec<u8> {
    let mut bits = Bits::default();
    bits.push(0x2F, 8);
    bits.push(side - 1, 14);
    bits.push(side - 1, 14);
    bits.push(has_alpha.into(), 4);
    // There is no transform, no colour cache and no second group of codes.
    bits.push(0, 3);
    // Each of the five codes has the one symbol 0.
    for _ in 0..5 {
        bits.push(0b0001, 4);
    }
    let data = bits.finish();
    let lens = [12 + data.len(), data.len()].map(|len| (len as u32).to_le_bytes());
    [b"RIFF", &lens[0][..], b"WEBPVP8L", &lens[1], &data].concat()
}

/// A black BMP of 24 bits a pixel.
pub fn bmp(side: u32) -> Vec<u8> {
    let len = 54 + (3 * side).next_multiple_of(4) * side;
    let header = [len, 0, 54, 40, side, side, (24 << 16) | 1].map(u32::to_le_bytes);
    let header = [b"BM", &header.concat()[..]].concat();
    let mut file = vec![0; len as usize];
    file[..header.len()].copy_from_slice(&header);
    file
}

/// A grey JPEG of three components, none of them subsampled. Its coded data is all zeros.
pub fn jpeg(side: u32, is_progressive: bool) -> Vec<u8> {
    let segment = |marker: u8, body: &[u8]| {
        [
            &[0xFF, marker],
            &(body.len() as u16 + 2).to_be_bytes(),
            body,
        ]
        .concat()
    };
    let [high, low] = (side as u16).to_be_bytes();
    let frame = [
        8, high, low, high, low, 3, 1, 0x11, 0, 2, 0x11, 0, 3, 0x11, 0,
    ];
    let mut file = vec![0xFF, 0xD8];
    file.extend(segment(0xDB, &[&[0][..], &[1; 64]].concat()));
    file.extend(segment(if is_progressive { 0xC2 } else { 0xC0 }, &frame));
    // The one code of each table is the bit 0. It means no change of level, or the end of a block.
    for table in [0x00, 0x10] {
        file.extend(segment(0xC4, &[&[table, 1][..], &[0; 16]].concat()));
    }
    let blocks = (side.div_ceil(8) as usize).pow(2);
    let mut scan = |header: &[u8], bits_per_block: usize| {
        file.extend(segment(0xDA, header));
        file.resize(file.len() + (blocks * bits_per_block).div_ceil(8), 0);
    };
    if is_progressive {
        scan(&[3, 1, 0, 2, 0, 3, 0, 0, 0, 0], 3);
        for id in 1..=3 {
            scan(&[1, id, 0, 1, 63, 0], 1);
        }
    } else {
        scan(&[3, 1, 0, 2, 0, 3, 0, 0, 63, 0], 6);
    }
    file.extend([0xFF, 0xD9]);
    file
}

/// A little-endian TIFF whose strips or tiles all share the same `data`.
///
/// It has `chunks` strips of one row, or that many tiles if `tags` has a tile's width.
pub fn tiff_of(size: (u32, u32), tags: &[(u16, u32)], chunks: u32, data: &[u8]) -> Vec<u8> {
    let mut all = BTreeMap::from([(256, size.0), (257, size.1), (258, 8), (262, 1), (278, 1)]);
    all.extend(tags.iter().copied());
    let (starts, lens) = if all.contains_key(&322) {
        (324, 325)
    } else {
        (273, 279)
    };
    all.extend([(starts, 8), (lens, data.len() as u32)]);

    let mut file = [b"II*\0\0\0\0\0", data].concat();
    let mut directory = (all.len() as u16).to_le_bytes().to_vec();
    for (tag, mut value) in all {
        let is_list = tag == starts || tag == lens;
        let count = if is_list { chunks } else { 1 };
        let kind: u16 = if is_list || value > 0xFFFF { 4 } else { 3 };
        if count > 1 {
            let list = value.to_le_bytes().repeat(count as usize);
            value = file.len() as u32;
            file.extend(list);
        }
        directory.extend([tag, kind].map(u16::to_le_bytes).concat());
        directory.extend([count, value].map(u32::to_le_bytes).concat());
    }
    let start = file.len() as u32;
    file[4..8].copy_from_slice(&start.to_le_bytes());
    [file, directory, vec![0; 4]].concat()
}

/// A black, deflated RGB TIFF, which is transparent if it has four samples.
pub fn tiff(side: u32, samples: u32, bits: u32) -> Vec<u8> {
    let row = zlib_zeros((side * samples * bits / 8).into());
    let tags = [(258, bits), (259, 8), (262, 2), (277, samples)];
    tiff_of((side, side), &tags, side, &row)
}

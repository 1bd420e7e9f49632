//! The header segments that the fast path needs.

use std::rc::Rc;

use super::huffman::Table;
use crate::frame::decode::jpeg::segments::{
    BASELINE_FRAME, COMMENT, EXTENDED_FRAME, FIRST_METADATA, HUFFMAN_TABLES, LAST_METADATA,
    QUANTIZATION_TABLES, RESTART_INTERVAL, START_OF_IMAGE, START_OF_SCAN,
};

/// A file's only scan, with all that it takes to decode it.
pub(super) struct Scan<'a> {
    pub width: usize,
    pub height: usize,
    /// Grey, or luma and two chroma components of one block each.
    pub components: Vec<Component>,
    /// The units between restart markers, or 0 for no markers.
    pub restart_interval: usize,
    /// The rest of the file.
    pub data: &'a [u8],
}

pub(super) struct Component {
    /// The blocks in a unit, across and down: 1 or 2 each way.
    pub blocks: (usize, usize),
    /// The quantization of the first coefficients, in zigzag order.
    pub steps: [i32; 5],
    pub dc: Rc<Table>,
    pub ac: Rc<Table>,
}

/// The segments before the scan.
#[derive(Default)]
struct Headers<'a> {
    frame: &'a [u8],
    steps: [Option<[i32; 5]>; 4],
    /// The DC tables, then the AC ones.
    tables: [[Option<Rc<Table>>; 4]; 2],
    restart_interval: usize,
}

impl<'a> Scan<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut headers = Headers::default();
        let mut rest = bytes.strip_prefix(&[0xFF, START_OF_IMAGE])?;
        loop {
            let (&[0xFF, marker, high, low], after) = rest.split_first_chunk()? else {
                return None;
            };
            let (body, after) = after.split_at_checked(number(high, low).checked_sub(2)?)?;
            rest = after;
            match (marker, body) {
                (BASELINE_FRAME | EXTENDED_FRAME, _) if headers.frame.is_empty() => {
                    headers.frame = body
                }
                (HUFFMAN_TABLES, _) => headers.read_huffman(body)?,
                (QUANTIZATION_TABLES, _) => headers.read_quantization(body)?,
                (RESTART_INTERVAL, &[high, low]) => headers.restart_interval = number(high, low),
                (START_OF_SCAN, _) => return headers.into_scan(body, rest),
                (FIRST_METADATA..=LAST_METADATA | COMMENT, _) => {}
                _ => return None,
            }
        }
    }
}

impl<'a> Headers<'a> {
    fn read_huffman(&mut self, mut body: &[u8]) -> Option<()> {
        while let Some((&id, rest)) = body.split_first() {
            let (counts, rest) = rest.split_first_chunk::<16>()?;
            let symbol_count = counts.iter().map(|&count| usize::from(count)).sum();
            let (symbols, rest) = rest.split_at_checked(symbol_count)?;
            body = rest;
            let (class, index) = nibbles(id);
            let slot = self.tables.get_mut(class)?.get_mut(index)?;
            // Building a table takes time, so a file may not ask for it again and again.
            if slot.is_some() {
                return None;
            }
            *slot = Some(Table::new(counts, symbols, class == 1)?.into());
        }
        Some(())
    }

    /// A 16-bit table has an id of 16 or more, and is declined.
    fn read_quantization(&mut self, body: &[u8]) -> Option<()> {
        for table in body.chunks(65) {
            let [id, steps @ ..] = <&[u8; 65]>::try_from(table).ok()?;
            *self.steps.get_mut(usize::from(*id))? = Some(std::array::from_fn(|i| steps[i].into()));
        }
        Some(())
    }

    fn into_scan(self, header: &[u8], data: &'a [u8]) -> Option<Scan<'a>> {
        let &[8, h0, h1, w0, w1, count @ (1 | 3), ref in_frame @ ..] = self.frame else {
            return None;
        };
        // The scan must have every component, and every bit of coefficients 0 to 63.
        let in_scan = header.strip_prefix(&[count])?.strip_suffix(&[0, 63, 0])?;
        if in_frame.len() != 3 * usize::from(count) || in_scan.len() != 2 * usize::from(count) {
            return None;
        }
        let mut components = Vec::new();
        for (in_frame, in_scan) in in_frame.chunks_exact(3).zip(in_scan.chunks_exact(2)) {
            let blocks = match nibbles(in_frame[1]) {
                (1, 1) => (1, 1),
                blocks @ (1..=2, 1..=2) if count == 3 && components.is_empty() => blocks,
                _ => return None,
            };
            if in_frame[0] != in_scan[0] {
                return None;
            }
            let (dc, ac) = nibbles(in_scan[1]);
            components.push(Component {
                blocks,
                steps: (*self.steps.get(usize::from(in_frame[2]))?)?,
                dc: self.tables[0].get(dc)?.clone()?,
                ac: self.tables[1].get(ac)?.clone()?,
            });
        }
        Some(Scan {
            width: number(w0, w1),
            height: number(h0, h1),
            components,
            restart_interval: self.restart_interval,
            data,
        })
    }
}

fn number(high: u8, low: u8) -> usize {
    u16::from_be_bytes([high, low]).into()
}

fn nibbles(byte: u8) -> (usize, usize) {
    ((byte >> 4).into(), (byte & 15).into())
}

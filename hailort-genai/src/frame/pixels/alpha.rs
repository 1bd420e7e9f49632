//! Transparency, which is always laid over white.

/// Whether every one of these four-byte pixels has an alpha of 255.
pub fn is_opaque(pixels: &[u8]) -> bool {
    // The loop reads whole words and has no early exit, so that the compiler vectorizes it.
    let mut common_bits = u32::MAX;
    for pixel in pixels.chunks_exact(4) {
        common_bits &= u32::from_le_bytes([pixel[0], pixel[1], pixel[2], pixel[3]]);
    }
    common_bits >> 24 == 0xFF
}

/// The level that one channel shows when its pixel, with straight alpha, is laid over white.
#[inline]
pub fn over_white(value: u8, alpha: u8) -> u8 {
    let ink = u16::from(u8::MAX - value) * u16::from(alpha);
    u8::MAX - ((ink + 127) / 255) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blending_rounds_to_the_nearest_level() {
        for value in 0..=u8::MAX {
            for alpha in 0..=u8::MAX {
                let opacity = f64::from(alpha) / 255.0;
                let exact = f64::from(value) * opacity + 255.0 * (1.0 - opacity);
                assert_eq!(over_white(value, alpha), exact.round() as u8);
            }
        }
    }
}

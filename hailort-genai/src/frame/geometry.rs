//! Rectangles, rotations and mirrors.

/// A clockwise turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Rotation {
    /// No turn.
    #[default]
    None,
    /// A quarter turn: the top edge becomes the right edge.
    Clockwise90,
    /// A half turn, as for a camera that is mounted upside down.
    Clockwise180,
    /// Three quarters of a turn: the top edge becomes the left edge.
    Clockwise270,
}

impl Rotation {
    const ALL: [Self; 4] = [
        Self::None,
        Self::Clockwise90,
        Self::Clockwise180,
        Self::Clockwise270,
    ];

    /// The turn of so many degrees clockwise, or anticlockwise if negative. It is `None` unless
    /// `degrees` is a multiple of 90.
    pub const fn from_degrees(degrees: i32) -> Option<Self> {
        match degrees % 90 {
            0 => Some(Self::ALL[degrees.rem_euclid(360) as usize / 90]),
            _ => None,
        }
    }

    /// The turn in degrees clockwise: 0, 90, 180 or 270.
    pub const fn degrees(self) -> i32 {
        self as i32 * 90
    }

    pub(super) fn then(self, next: Self) -> Self {
        Self::ALL[(self as usize + next as usize) % 4]
    }
}

/// A width and a height in pixels.
pub(super) type Size = (u32, u32);

/// A rectangle of whole pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Rect {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Rect {
    pub fn whole((width, height): Size) -> Self {
        Self {
            x: 0,
            y: 0,
            width,
            height,
        }
    }

    pub fn size(self) -> Size {
        (self.width, self.height)
    }
}

/// One of the eight ways to show stored pixels: transposed or not, and then mirrored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Orientation {
    pub transpose: bool,
    pub flip_x: bool,
    pub flip_y: bool,
}

impl Orientation {
    /// Values outside 1 to 8, which cameras do write, leave the picture as it is stored.
    pub fn from_exif(value: u16) -> Self {
        Self {
            transpose: matches!(value, 5..=8),
            flip_x: matches!(value, 2 | 3 | 6 | 7),
            flip_y: matches!(value, 3 | 4 | 7 | 8),
        }
    }

    /// This orientation, followed by a turn.
    pub fn rotated(self, rotation: Rotation) -> Self {
        let mut turned = self;
        for _ in 0..rotation.degrees() / 90 {
            turned = Self {
                transpose: !turned.transpose,
                flip_x: !turned.flip_y,
                flip_y: turned.flip_x,
            };
        }
        turned
    }

    /// Turns a stored size into the shown one, or back.
    pub fn size(self, (width, height): Size) -> Size {
        if self.transpose {
            (height, width)
        } else {
            (width, height)
        }
    }

    /// Finds where `shown` lies in a picture whose stored size is `stored`.
    pub fn stored_rect(self, shown: Rect, stored: Size) -> Rect {
        let (shown_width, shown_height) = self.size(stored);
        let mirror = |flip, start, len, all| if flip { all - start - len } else { start };
        let (x, y) = self.size((
            mirror(self.flip_x, shown.x, shown.width, shown_width),
            mirror(self.flip_y, shown.y, shown.height, shown_height),
        ));
        let (width, height) = self.size(shown.size());
        Rect {
            x,
            y,
            width,
            height,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_match_their_exif_values() {
        for (rotation, exif) in Rotation::ALL.into_iter().zip([1, 6, 3, 8]) {
            let turned = Orientation::default().rotated(rotation);
            assert_eq!(turned, Orientation::from_exif(exif));
        }
    }

    #[test]
    fn degrees_wrap_in_both_directions() {
        assert_eq!(Rotation::from_degrees(-90), Some(Rotation::Clockwise270));
        assert_eq!(Rotation::from_degrees(450), Some(Rotation::Clockwise90));
        assert_eq!(Rotation::from_degrees(45), None);
    }

    #[test]
    fn after_a_quarter_turn_the_top_left_was_the_bottom_left() {
        let corner = Orientation::from_exif(6).stored_rect(Rect::whole((2, 3)), (40, 30));
        assert_eq!((corner.x, corner.y, corner.size()), (0, 28, (3, 2)));
    }
}

//! How a picture is fitted to a frame of another shape.

use std::fmt;
use std::str::FromStr;

use super::names;

/// What to do when a picture and a frame differ in aspect ratio.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fit {
    /// Shows the whole picture, undistorted, between black bars.
    ///
    /// This is the default because a model cannot tell that something was cut off or squashed,
    /// and answers just as confidently.
    #[default]
    Contain,
    /// Fills the frame with the middle of the picture, undistorted, and drops the rest.
    Cover,
    /// Fills the frame with the whole picture, and distorts it.
    Stretch,
}

impl Fit {
    const ALL: [Self; 3] = [Self::Contain, Self::Cover, Self::Stretch];

    fn name(self) -> &'static str {
        match self {
            Self::Contain => "contain",
            Self::Cover => "cover",
            Self::Stretch => "stretch",
        }
    }
}

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Fit {
    type Err = crate::Error;

    /// Parses `contain`, `cover` or `stretch`, in any case.
    fn from_str(name: &str) -> crate::Result<Self> {
        names::parse("fit", name, &Self::ALL, Self::name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip() {
        for fit in Fit::ALL {
            assert_eq!(fit.to_string().parse::<Fit>().unwrap(), fit);
        }
        assert_eq!("COVER".parse::<Fit>().unwrap(), Fit::Cover);
    }

    #[test]
    fn an_unknown_name_lists_the_choices() {
        assert_eq!(
            "fill".parse::<Fit>().unwrap_err().to_string(),
            "\"fill\" is not a fit; use one of contain, cover, stretch"
        );
    }
}

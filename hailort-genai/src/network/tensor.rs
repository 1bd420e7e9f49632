//! The values that go into a network and come out of it.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::native::network::{self as native, Stream};
use crate::{Error, Frame, Result};

/// The type of a tensor's values. It is shown, and serialized, as `u8`, `u16` or `f32`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TensorType {
    /// Quantized to 8 bits.
    U8,
    /// Quantized to 16 bits.
    U16,
    /// The real values, which the device quantizes or dequantizes.
    F32,
}

impl TensorType {
    fn size(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::F32 => 4,
        }
    }

    pub(super) fn code(self) -> u32 {
        match self {
            Self::U8 => native::U8,
            Self::U16 => native::U16,
            Self::F32 => native::F32,
        }
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::U8 => "u8",
            Self::U16 => "u16",
            Self::F32 => "f32",
        })
    }
}

/// How a quantized value stands for a real one: `real = (value - zero_point) * scale`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Quantization {
    /// The real difference that one step makes.
    pub scale: f32,
    /// The value that stands for 0.
    pub zero_point: f32,
}

/// The size of an output of non-maximum suppression (NMS).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NmsShape {
    /// How many classes there are.
    pub classes: usize,
    /// The most boxes that one class can have.
    pub boxes_per_class: usize,
}

/// One input or output of a network.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TensorInfo {
    /// Its name in the HEF.
    pub name: String,
    /// The height, the width and the features. Values go row by row, with a pixel's features
    /// together. An output of NMS has the shape `[1, 1, len]`.
    pub shape: [usize; 3],
    /// The type of its values.
    pub element: TensorType,
    /// How many values it has.
    pub len: usize,
    /// The meaning of its values, if they are quantized and all features have the same scale.
    pub quantization: Option<Quantization>,
    /// Its classes, if it is an output of NMS.
    pub nms: Option<NmsShape>,
    /// A `hailo_format_order_t`.
    #[serde(skip)]
    order: u32,
}

impl TensorInfo {
    /// The orders in which the host's side is row by row, with a pixel's features together.
    const PACKED_ORDERS: [u32; 3] = [1, 3, 4];
    const NMS_BY_CLASS: u32 = 22;

    pub(super) fn new((name, stream): (String, Stream)) -> Self {
        let nms = (stream.classes > 0).then_some(NmsShape {
            classes: stream.classes as usize,
            boxes_per_class: stream.boxes_per_class as usize,
        });
        let element = match stream.element_type {
            // The other orders of NMS are C structs, which are given as their bytes.
            _ if nms.is_some() && stream.order != Self::NMS_BY_CLASS => TensorType::U8,
            native::F32 => TensorType::F32,
            native::U16 => TensorType::U16,
            _ => TensorType::U8,
        };
        let len = stream.size / element.size();
        let is_quantized = element != TensorType::F32 && stream.scale != 0.0;
        Self {
            name,
            shape: match nms {
                Some(_) => [1, 1, len],
                None => [stream.height, stream.width, stream.features].map(|side| side as usize),
            },
            element,
            len,
            quantization: is_quantized.then_some(Quantization {
                scale: stream.scale,
                zero_point: stream.zero_point,
            }),
            nms,
            order: stream.order,
        }
    }

    /// Whether it takes the bytes of a [`Frame`] of its width and height.
    pub(super) fn is_rgb(&self) -> bool {
        let is_packed = Self::PACKED_ORDERS.contains(&self.order);
        is_packed && self.shape[2] == 3 && self.element == TensorType::U8
    }

    /// Refuses a tensor of another type or size.
    fn check(&self, tensor: &Tensor) -> Result<()> {
        let Self {
            name, element, len, ..
        } = self;
        let [height, width, features] = self.shape;
        let reason = match &tensor.0 {
            _ if tensor.element() != *element => format!(
                "the input {name:?} takes {element} values, and was given {}. Convert them, or \
                 set input_type on the network's builder",
                tensor.element()
            ),
            Values::Frame(frame) if frame.spec().width() as usize != width => format!(
                "the input {name:?} is {width}×{height}, and was given a frame of {}",
                frame.spec()
            ),
            _ if tensor.len() != *len => format!(
                "the input {name:?} takes {len} values ({height} high, {width} wide, with \
                 {features} features), and was given {}",
                tensor.len()
            ),
            _ => return Ok(()),
        };
        Err(Error::invalid(reason))
    }
}

/// Checks a run's tensors, and gives their bytes in the order of the network's inputs.
pub(super) fn arrange<'a>(
    inputs: &[TensorInfo],
    given: &'a [(String, Tensor)],
) -> Result<Vec<&'a [u8]>> {
    let names: Vec<_> = inputs.iter().map(|input| &input.name).collect();
    if let Some((name, _)) = given.iter().find(|(name, _)| !names.contains(&name)) {
        let reason = format!("the network has no input named {name:?}; its inputs are {names:?}");
        return Err(Error::invalid(reason));
    }
    let find = |input: &TensorInfo| {
        let name = &input.name;
        let mut matching = given.iter().filter(|(given, _)| given == name);
        match (matching.next(), matching.next()) {
            (Some((_, tensor)), None) => input.check(tensor).map(|()| tensor.as_bytes()),
            (None, _) => Err(Error::invalid(format!(
                "the input {name:?} was not given; the network's inputs are {names:?}"
            ))),
            _ => Err(Error::invalid(format!(
                "the input {name:?} was given more than once"
            ))),
        }
    };
    inputs.iter().map(find).collect()
}

/// The memory of one output. The next run uses it again, unless a tensor still shares it.
pub(super) enum OutputBuffer {
    U8(Arc<Vec<u8>>),
    U16(Arc<Vec<u16>>),
    F32(Arc<Vec<f32>>),
}

impl OutputBuffer {
    pub fn new(info: &TensorInfo) -> Self {
        match info.element {
            TensorType::U8 => Self::U8(vec![0; info.len].into()),
            TensorType::U16 => Self::U16(vec![0; info.len].into()),
            TensorType::F32 => Self::F32(vec![0.0; info.len].into()),
        }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::U8(values) => Arc::make_mut(values).as_mut_slice(),
            Self::U16(values) => bytemuck::cast_slice_mut(Arc::make_mut(values).as_mut_slice()),
            Self::F32(values) => bytemuck::cast_slice_mut(Arc::make_mut(values).as_mut_slice()),
        }
    }

    pub fn to_tensor(&self) -> Tensor {
        Tensor(match self {
            Self::U8(values) => Values::U8(values.clone()),
            Self::U16(values) => Values::U16(values.clone()),
            Self::F32(values) => Values::F32(values.clone()),
        })
    }
}

/// The values of one input or output. Clones share them.
///
/// A tensor is made from a `Vec` or a [`Frame`] with no copy, or from a slice with one.
///
/// ```
/// use hailort_genai::{Tensor, TensorType};
///
/// let tensor = Tensor::from(vec![0.5_f32, 1.0]);
/// assert_eq!((tensor.element(), tensor.len()), (TensorType::F32, 2));
/// assert_eq!(tensor.as_f32(), Some(&[0.5, 1.0][..]));
/// assert_eq!(tensor.as_u8(), None);
/// ```
#[derive(Clone)]
pub struct Tensor(Values);

#[derive(Clone)]
enum Values {
    U8(Arc<Vec<u8>>),
    U16(Arc<Vec<u16>>),
    F32(Arc<Vec<f32>>),
    Frame(Frame),
}

impl Tensor {
    /// The type of its values.
    pub fn element(&self) -> TensorType {
        match self.0 {
            Values::U8(_) | Values::Frame(_) => TensorType::U8,
            Values::U16(_) => TensorType::U16,
            Values::F32(_) => TensorType::F32,
        }
    }

    /// How many values it has.
    pub fn len(&self) -> usize {
        self.as_bytes().len() / self.element().size()
    }

    /// Whether it has no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its values, if they are `u8`.
    pub fn as_u8(&self) -> Option<&[u8]> {
        (self.element() == TensorType::U8).then(|| self.as_bytes())
    }

    /// Its values, if they are `u16`.
    pub fn as_u16(&self) -> Option<&[u16]> {
        match &self.0 {
            Values::U16(values) => Some(values),
            _ => None,
        }
    }

    /// Its values, if they are `f32`.
    pub fn as_f32(&self) -> Option<&[f32]> {
        match &self.0 {
            Values::F32(values) => Some(values),
            _ => None,
        }
    }

    fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Values::U8(values) => values,
            Values::U16(values) => bytemuck::cast_slice(values),
            Values::F32(values) => bytemuck::cast_slice(values),
            Values::Frame(frame) => frame.as_bytes(),
        }
    }
}

macro_rules! tensor_from {
    ($($variant:ident: $type:ty),*) => {$(
        impl From<Vec<$type>> for Tensor {
            fn from(values: Vec<$type>) -> Self {
                Self(Values::$variant(Arc::new(values)))
            }
        }

        impl From<&[$type]> for Tensor {
            fn from(values: &[$type]) -> Self {
                values.to_vec().into()
            }
        }
    )*};
}
tensor_from!(U8: u8, U16: u16, F32: f32);

impl From<Frame> for Tensor {
    fn from(frame: Frame) -> Self {
        Self(Values::Frame(frame))
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor([{}; {}])", self.element(), self.len())
    }
}

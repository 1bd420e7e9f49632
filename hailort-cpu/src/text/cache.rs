//! The keys and values that the network has computed for a context.

use candle_core::{DType, Device, Result, Tensor};

/// A layer's buffers grow by this many positions at a time.
const GROWTH: usize = 256;

/// One layer's keys or values, as `[head, position, value]`, with room for more positions.
#[derive(Default)]
pub(super) struct Buffer(Option<Tensor>);

impl Buffer {
    /// Writes `new` at `position`, and gives everything up to its end. What stood at that
    /// position and after it is forgotten.
    pub fn write(&mut self, position: usize, new: &Tensor) -> Result<Tensor> {
        let (heads, count, size) = new.dims3()?;
        let end = position + count;
        let buffer = match self.0.take() {
            Some(buffer) if buffer.dim(1)? >= end => buffer,
            old => {
                let shape = (heads, end.next_multiple_of(GROWTH), size);
                let larger = Tensor::zeros(shape, DType::F32, &Device::Cpu)?;
                if let Some(old) = old {
                    larger.slice_set(&old, 1, 0)?;
                }
                larger
            }
        };
        let buffer = self.0.insert(buffer);
        buffer.slice_set(&new.contiguous()?, 1, position)?;
        buffer.narrow(1, 0, end)
    }

    fn copy(&self) -> Result<Self> {
        self.0.as_ref().map(Tensor::copy).transpose().map(Self)
    }
}

#[derive(Default)]
pub(super) struct LayerCache {
    pub keys: Buffer,
    pub values: Buffer,
}

impl LayerCache {
    /// A copy that shares no memory with this one.
    pub fn copy(&self) -> Result<Self> {
        Ok(Self {
            keys: self.keys.copy()?,
            values: self.values.copy()?,
        })
    }
}

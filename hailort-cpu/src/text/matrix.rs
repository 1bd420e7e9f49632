//! A matrix of weights, which stays in 16 bits if its file has it so.
//!
//! candle cannot multiply 32-bit values by bf16 weights. Widening the weights at the load would
//! double the memory and halve the decoding speed, since decoding reads every weight for each
//! token. So they are widened as they are used, which is exact, and all sums are in 32 bits.

use candle_core::{DType, Device, Result, Tensor, bail};
use half::bf16;
use rayon::prelude::*;

/// From this many inputs on, it is faster to widen a whole matrix and let candle multiply.
const MANY_INPUTS: usize = 8;
/// The rows that a thread takes at a time.
const ROWS_PER_TASK: usize = 64;
/// The sums that a dot product keeps apart, so that the compiler can use vector instructions.
const LANES: usize = 32;

pub(super) enum Matrix {
    Narrow { values: Vec<bf16>, columns: usize },
    Wide(Tensor),
}

impl Matrix {
    pub fn new(tensor: Tensor) -> Result<Self> {
        let (_, columns) = tensor.dims2()?;
        if tensor.dtype() == DType::BF16 && columns > 0 {
            let values = tensor.flatten_all()?.to_vec1()?;
            Ok(Self::Narrow { values, columns })
        } else {
            Ok(Self::Wide(tensor.to_dtype(DType::F32)?))
        }
    }

    /// One row, as a matrix of one row.
    pub fn row(&self, index: usize) -> Result<Tensor> {
        match self {
            Self::Wide(tensor) => tensor.narrow(0, index, 1),
            Self::Narrow { values, columns } => match values.chunks_exact(*columns).nth(index) {
                Some(row) => widen_all(row, *columns),
                None => bail!("the token {index} has no embedding"),
            },
        }
    }

    /// Multiplies each row of `inputs` by this matrix's transpose.
    pub fn apply(&self, inputs: &Tensor) -> Result<Tensor> {
        let (values, columns) = match self {
            Self::Wide(tensor) => return inputs.matmul(&tensor.t()?),
            Self::Narrow { values, columns } => (values, *columns),
        };
        let (count, width) = inputs.dims2()?;
        if width != columns {
            bail!("a layer takes {columns} values, and was given {width}");
        }
        if count >= MANY_INPUTS {
            return inputs.matmul(&widen_all(values, columns)?.t()?);
        }
        let inputs = inputs.to_vec2::<f32>()?;
        let rows = values.len() / columns;
        let mut outputs = vec![0.0; rows * count];
        outputs
            .par_chunks_mut(count)
            .zip(values.par_chunks(columns))
            .with_min_len(ROWS_PER_TASK)
            .for_each(|(outputs, row)| {
                for (output, input) in outputs.iter_mut().zip(&inputs) {
                    *output = dot(row, input);
                }
            });
        let outputs = Tensor::from_vec(outputs, (rows, count), &Device::Cpu)?;
        outputs.t()?.contiguous()
    }
}

/// `bf16::to_f32` gives the same, but its test for NaN makes a loop several times slower.
fn widen(value: bf16) -> f32 {
    f32::from_bits(u32::from(value.to_bits()) << 16)
}

fn widen_all(values: &[bf16], columns: usize) -> Result<Tensor> {
    let wide: Vec<f32> = values.iter().copied().map(widen).collect();
    Tensor::from_vec(wide, (values.len() / columns, columns), &Device::Cpu)
}

fn dot(weights: &[bf16], inputs: &[f32]) -> f32 {
    let (weight_groups, last_weights) = weights.as_chunks::<LANES>();
    let (input_groups, last_inputs) = inputs.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (weights, inputs) in weight_groups.iter().zip(input_groups) {
        for lane in 0..LANES {
            sums[lane] += widen(weights[lane]) * inputs[lane];
        }
    }
    let last = last_weights.iter().zip(last_inputs);
    let last: f32 = last.map(|(weight, input)| widen(*weight) * input).sum();
    sums.iter().sum::<f32>() + last
}

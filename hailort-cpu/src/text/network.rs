//! A loaded model, which computes only the part of a context that it has not seen.

use std::mem;
use std::sync::Arc;

use candle_core::{Tensor, bail};
use hailort_sim::engine::{EngineError, Input, Network};

use super::cache::LayerCache;
use super::decoder::Decoder;
use super::vision::Vision;
use crate::error::Error;
use crate::vocabulary::Vocabulary;

/// A long prompt is computed in passes of this many inputs, which bounds the memory that it needs.
const PASS_INPUTS: usize = 256;
/// A context is set aside, and not overwritten, if it would lose at least this many positions.
const WORTH_KEEPING: usize = 32;

pub(super) struct TextNetwork {
    decoder: Decoder,
    vision: Option<Vision>,
    vocabulary: Arc<Vocabulary>,
    end_token: u32,
    current: Computed,
    /// An earlier context, which makes it cheap to restore one after another was used.
    spare: Computed,
}

/// A context whose keys and values are known.
#[derive(Default)]
struct Computed {
    inputs: Vec<Input>,
    /// The position after each input.
    ends: Vec<usize>,
    layers: Vec<LayerCache>,
}

impl TextNetwork {
    pub fn new(
        decoder: Decoder,
        vision: Option<Vision>,
        vocabulary: Arc<Vocabulary>,
        end_token: u32,
    ) -> Self {
        Self {
            decoder,
            vision,
            vocabulary,
            end_token,
            current: Computed::default(),
            spare: Computed::default(),
        }
    }

    fn compute(&mut self, context: &[Input]) -> candle_core::Result<Vec<f32>> {
        // The last input is always computed, because the logits come from it.
        let Some((_, earlier)) = context.split_last() else {
            bail!("the context is empty");
        };
        self.rewind(earlier)?;
        let mut passes = context[self.current.inputs.len()..].chunks(PASS_INPUTS);
        let last = passes.next_back().unwrap_or_default();
        for pass in passes {
            self.run(pass)?;
        }
        let state = self.run(last)?;
        self.decoder.logits(&state)
    }

    /// Makes the current context the longest start of `wanted` that is already computed.
    fn rewind(&mut self, wanted: &[Input]) -> candle_core::Result<()> {
        if self.spare.shared_with(wanted) > self.current.shared_with(wanted) {
            mem::swap(&mut self.current, &mut self.spare);
        }
        let shared = self.current.shared_with(wanted);
        let lost = self.current.len() - self.current.position_after(shared);
        if lost >= WORTH_KEEPING {
            self.spare = self.current.copy()?;
        }
        self.current.inputs.truncate(shared);
        self.current.ends.truncate(shared);
        Ok(())
    }

    /// Adds inputs to the current context, and gives the state after the last.
    fn run(&mut self, inputs: &[Input]) -> candle_core::Result<Tensor> {
        let start = self.current.len();
        let (mut embeddings, mut ends, mut end) = (Vec::new(), Vec::new(), start);
        for input in inputs {
            let embedded = self.embed(input)?;
            end += embedded.dim(0)?;
            ends.push(end);
            embeddings.push(embedded);
        }
        let embeddings = Tensor::cat(&embeddings, 0)?;
        let layers = &mut self.current.layers;
        let state = self.decoder.forward(&embeddings, start, layers)?;
        self.current.inputs.extend_from_slice(inputs);
        self.current.ends.extend(ends);
        Ok(state)
    }

    fn embed(&mut self, input: &Input) -> candle_core::Result<Tensor> {
        match (input, &mut self.vision) {
            (Input::Token(token), _) => self.decoder.embed(*token),
            (Input::Frame(pixels), Some(vision)) => vision.embed(pixels, &self.decoder),
            (Input::Frame(_), None) => bail!("a language model was given a picture"),
        }
    }
}

impl Network for TextNetwork {
    fn tokenize(&self, text: &str) -> Result<Vec<u32>, EngineError> {
        Ok(self.vocabulary.encode(text)?)
    }

    fn detokenize(&self, tokens: &[u32]) -> Result<String, EngineError> {
        Ok(self.vocabulary.decode_after(self.end_token, tokens)?)
    }

    fn logits(&mut self, context: &[Input]) -> Result<Vec<f32>, EngineError> {
        // On one of rayon's own threads, the many small parallel steps need no thread to be woken.
        let logits = rayon::scope(|_| self.compute(context));
        Ok(logits.map_err(Error::from)?)
    }
}

impl Computed {
    /// The number of positions that it fills.
    fn len(&self) -> usize {
        self.position_after(self.inputs.len())
    }

    fn position_after(&self, inputs: usize) -> usize {
        self.ends[..inputs].last().copied().unwrap_or(0)
    }

    /// The number of inputs at its start that `other` starts with too.
    fn shared_with(&self, other: &[Input]) -> usize {
        let pairs = self.inputs.iter().zip(other);
        pairs.take_while(|(own, other)| own == other).count()
    }

    fn copy(&self) -> candle_core::Result<Self> {
        let layers = self.layers.iter().map(LayerCache::copy);
        Ok(Self {
            inputs: self.inputs.clone(),
            ends: self.ends.clone(),
            layers: layers.collect::<Result<_, _>>()?,
        })
    }
}

//! A loaded network, from its load to its release.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::tensor::OutputBuffer;
use super::{NmsShape, Tensor, TensorInfo, TensorType, hef, locate, tensor};
use crate::model::{Source, Target};
use crate::native::network as native;
use crate::sync::after;
use crate::worker::{Engine, Monitor, Settings, stalled};
use crate::{Error, Fault, FrameSpec, ModelInfo, Result, Status, VDevice, limits};

/// How often a wait for a run looks at whether the network is being released.
const POLL: Duration = Duration::from_millis(20);

#[derive(Debug, Clone)]
pub(super) struct Options {
    /// `None` for the HEF's own.
    pub input_type: Option<TensorType>,
    pub output_type: TensorType,
    /// A detector has one, and must have NMS.
    pub score_threshold: Option<f32>,
    pub run_timeout: Duration,
}

/// The facts about a loaded network.
pub(super) struct Layout {
    pub info: ModelInfo,
    pub inputs: Vec<TensorInfo>,
    pub outputs: Vec<TensorInfo>,
}

impl Layout {
    /// The frame that a detector takes, and the index and the shape of its output of boxes.
    pub fn as_detector(&self) -> Result<(FrameSpec, usize, NmsShape)> {
        let has_boxes =
            |output: &TensorInfo| output.nms.filter(|_| output.element == TensorType::F32);
        let mut outputs = self.outputs.iter().enumerate();
        let boxes = outputs.find_map(|(index, output)| Some((index, has_boxes(output)?)));
        let (index, shape) = boxes.ok_or_else(|| hef::no_nms(&self.info.path))?;
        let spec = self.info.frame_spec.ok_or_else(|| {
            Error::unsupported(format!(
                "{} does not take one RGB picture, so it cannot be a Detector. Run it as a Network",
                self.info.path.display()
            ))
        })?;
        Ok((spec, index, shape))
    }
}

pub(super) struct Loaded {
    network: native::Network,
    monitor: Monitor,
    layout: Arc<Layout>,
    buffers: Vec<OutputBuffer>,
    run_timeout: Duration,
    /// Whether a run has outlasted its deadline, and had not ended when it was last looked at.
    is_stalled: bool,
}

impl Engine for Loaded {
    type Options = Options;
    type Info = Arc<Layout>;

    fn resolve(device: &VDevice, target: &Target, _: &Settings) -> Result<Source> {
        locate::locate(&target.model, device.models())
    }

    fn load(source: &Source, monitor: Monitor, _: &Settings, options: &Options) -> Result<Self> {
        let started = Instant::now();
        let hef = hef::read(&source.path, options.score_threshold.is_some())?;
        let params = native::Params {
            input_type: options.input_type.map_or(native::AUTO, TensorType::code),
            output_type: options.output_type.code(),
            score_threshold: options.score_threshold.unwrap_or(-1.0),
        };
        let network = monitor.load(source, |device, _| {
            match native::Network::load(device, &hef, &params) {
                // libhailort can lose a reply that comes quickly, so one timeout proves nothing. What
                // the first try made stays on the device until that is closed.
                Err(error) if error.status() == Some(Status::Timeout) => {
                    native::Network::load(device, &hef, &params)
                }
                loaded => loaded,
            }
        });
        let network = network.map_err(without_advice_on_llms)?;

        let describe = |streams: Vec<_>| streams.into_iter().map(TensorInfo::new).collect();
        let [inputs, outputs]: [Vec<_>; 2] = network.streams()?.map(describe);
        let frame_spec = match &inputs[..] {
            [only] if only.is_rgb() => {
                Some(FrameSpec::new(only.shape[1] as u32, only.shape[0] as u32))
            }
            _ => None,
        };
        let info = ModelInfo {
            frame_spec,
            ..ModelInfo::new(source, started.elapsed())
        };
        tracing::debug!(model = info.name, time = ?info.load_time, "loaded");
        Ok(Self {
            network,
            monitor,
            buffers: outputs.iter().map(OutputBuffer::new).collect(),
            layout: Arc::new(Layout {
                info,
                inputs,
                outputs,
            }),
            run_timeout: options.run_timeout,
            is_stalled: false,
        })
    }

    fn info(&self) -> &Arc<Layout> {
        &self.layout
    }

    fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    fn release(mut self) -> Result<()> {
        let idle = self.check_idle();
        let network = self.network;
        self.monitor.release(move || {
            drop(network);
            Ok(())
        })?;
        idle
    }
}

impl Loaded {
    /// Runs the network once, and gives its outputs in their order.
    pub fn run(&mut self, inputs: &[(String, Tensor)]) -> Result<Vec<Tensor>> {
        let inputs = tensor::arrange(&self.layout.inputs, inputs)?;
        self.check_idle()?;
        self.monitor.call(|| self.network.start(&inputs))?;
        self.wait()?;
        if self.monitor.has_crc_error() {
            return Err(Fault::Crc.into());
        }
        for (index, buffer) in self.buffers.iter_mut().enumerate() {
            self.network.read_output(index, buffer.bytes_mut())?;
        }
        Ok(self.buffers.iter().map(OutputBuffer::to_tensor).collect())
    }

    /// Nothing can stop a run, so after a stalled one the network is of no use until that ends.
    fn check_idle(&mut self) -> Result<()> {
        if self.is_stalled && !self.has_ended(Duration::ZERO)? {
            return Err(Error::DeviceStuck);
        }
        self.is_stalled = false;
        Ok(())
    }

    fn has_ended(&self, limit: Duration) -> Result<bool> {
        let ended = self.network.wait(limit);
        ended.map_err(|error| self.monitor.fail(error))
    }

    fn wait(&mut self) -> Result<()> {
        let mut deadline = after(self.run_timeout);
        while !self.has_ended(POLL.min(self.run_timeout))? {
            if self.monitor.is_ending() {
                deadline = deadline.min(after(limits::LAST_RUN));
            }
            if Instant::now() >= deadline {
                self.is_stalled = true;
                return Err(stalled(self.run_timeout));
            }
        }
        Ok(())
    }
}

/// [`Error::Load`] explains these statuses by causes that only a language model has.
fn without_advice_on_llms(error: Error) -> Error {
    use Status::{InternalFailure, InvalidArgument, InvalidOperation, Timeout};
    match error.status() {
        Some(status @ (InternalFailure | InvalidArgument | InvalidOperation | Timeout)) => {
            let action = "loading the network";
            Error::Hailo { action, status }
        }
        _ => error,
    }
}

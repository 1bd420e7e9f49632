//! Whether a request's pictures and snapshot suit a model.

use crate::{Error, FrameSpec, ModelInfo, Request, Result};

/// Qwen3-VL's frame. That model takes one frame and no video, and says so only by a bare status.
const ONE_FRAME_ONLY: FrameSpec = FrameSpec::new(512, 288);

impl ModelInfo {
    /// Refuses a request whose pictures or snapshot do not suit this model.
    pub(crate) fn admit(&self, request: &Request) -> Result<()> {
        let (name, chat) = (&self.name, &request.chat);
        request
            .snapshot
            .iter()
            .try_for_each(|snapshot| snapshot.check_model(&self.identity))?;
        let Some(spec) = self.frame_spec else {
            let refusal =
                || Error::unsupported(format!("{name} is an LLM and takes no pictures. Use a VLM"));
            return (!chat.has_pictures()).then_some(()).ok_or_else(refusal);
        };
        let (pictures, videos) = (chat.images().count(), chat.videos().count());
        if spec == ONE_FRAME_ONLY && (pictures > 1 || videos > 0) {
            return Err(Error::unsupported(format!(
                "{name} takes one frame (one picture) and no video, and this conversation has \
                 {pictures} pictures and {videos} videos. Send one picture at a time, or use \
                 Qwen2-VL"
            )));
        }
        chat.images()
            .chain(chat.videos().flatten())
            .try_for_each(|image| image.check(spec))
    }
}

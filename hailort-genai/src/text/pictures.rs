//! The frames of a prompt: preparing them, learning their cost, and keeping their positions right.

use super::Session;
use super::family::qwen_vl::{
    self, IMAGE_PLACEHOLDER, PICTURE_END, PICTURE_START, VIDEO_PLACEHOLDER,
};
use super::plan::{Origin, Piece};
use super::positions::Run;
use super::prefill::IsOver;
use super::prompt::{Frames, Prompt};
use crate::{Frame, Image, Result};

/// The frames of one piece of a prompt, as the device takes them.
#[derive(Default)]
pub(super) struct Prepared {
    pictures: Vec<Frame>,
    videos: Vec<Vec<Frame>>,
}

impl Prepared {
    pub fn pictures(&self) -> Vec<&[u8]> {
        bytes(&self.pictures)
    }

    pub fn videos(&self) -> Vec<Vec<&[u8]>> {
        self.videos.iter().map(|video| bytes(video)).collect()
    }
}

fn bytes(frames: &[Frame]) -> Vec<&[u8]> {
    frames.iter().map(Frame::as_bytes).collect()
}

impl Session {
    pub(super) fn prepare_frames(
        &self,
        prompt: &Prompt,
        piece: &Piece,
        is_over: IsOver,
    ) -> Result<Prepared> {
        let mut prepared = Prepared::default();
        let Some(spec) = self.info.frame_spec else {
            return Ok(prepared);
        };
        for attachment in prompt.attachments_in(&piece.range) {
            let prepare = |image: &Image| image.to_frame_unless(spec, attachment.fit, is_over);
            match &attachment.frames {
                Frames::Picture(image) => prepared.pictures.push(prepare(image)?),
                Frames::Video(images) => {
                    let mut video = images.iter().map(prepare).collect::<Result<Vec<_>>>()?;
                    // The device pairs frames across all videos, and can read past an odd one's end.
                    if video.len() % 2 == 1 {
                        video.extend(video.last().cloned());
                    }
                    prepared.videos.push(video);
                }
            }
        }
        Ok(prepared)
    }

    /// Accounts for the pictures of a piece that has been sent, and gives the piece's real tokens.
    /// `others` is the rest of the device's count.
    pub(super) fn follow_pictures(
        &mut self,
        prompt: &Prompt,
        piece: &Piece,
        others: usize,
    ) -> Result<usize> {
        let attachments: Vec<_> = prompt.attachments_in(&piece.range).collect();
        let units: usize = attachments
            .iter()
            .map(|attachment| attachment.frames.units())
            .sum();
        if units == 0 {
            return Ok(piece.tokens);
        }
        let mut tokens = piece.tokens;
        if !self.frame_cost.measured {
            let text_tokens = tokens.saturating_sub(units * self.frame_cost.tokens);
            let counted = self.monitor.call(|| self.model.usage())?;
            if counted > others + text_tokens {
                self.frame_cost.tokens = (counted - others - text_tokens).div_ceil(units);
                self.frame_cost.measured = true;
                tokens = text_tokens + units * self.frame_cost.tokens;
            }
        }

        let Some(mut cursor) = self.cursor else {
            return Ok(tokens);
        };
        let frame_tokens = self.frame_cost.tokens;
        if cursor.is_at_zero() && cursor.is_whole_grid(frame_tokens) && units == attachments.len() {
            return Ok(tokens);
        }
        let mut runs = Vec::new();
        for attachment in attachments {
            runs.push(Run {
                tokens: attachment.frames.units() * frame_tokens,
                after: self.count(prompt, attachment.placeholder.end..piece.range.end)?,
            });
        }
        cursor.advance(&runs);
        self.cursor = Some(cursor);
        Ok(tokens)
    }

    /// Gives the next picture the positions of a fresh load, and says if that cost the context.
    pub(super) fn align_pictures(&mut self) -> Result<bool> {
        let (Some(mut cursor), Some(spec)) = (self.cursor, self.info.frame_spec) else {
            return Ok(false);
        };
        if cursor.is_at_zero() {
            return Ok(false);
        }
        let takes_video = self.release.video && !qwen_vl::takes_one_frame_only(&self.info);
        let Some(filler) = cursor.filler(self.frame_cost.tokens, takes_video) else {
            tracing::warn!("this model's picture positions are shifted until it is loaded again");
            self.cursor = None;
            return Ok(false);
        };

        let blank = Frame::from_rgb(spec.width(), spec.height(), vec![0; spec.byte_len()])?;
        let mut frames = Prepared::default();
        let (placeholder, units) = match filler.video_frames {
            Some(count) => {
                frames.videos.push(vec![blank; count]);
                (VIDEO_PLACEHOLDER, count / 2)
            }
            None => {
                frames.pictures.push(blank);
                (IMAGE_PLACEHOLDER, 1)
            }
        };
        let run = Run {
            tokens: units * self.frame_cost.tokens,
            after: filler.tokens_after,
        };
        let text = format!(
            "{PICTURE_START}{placeholder}{}",
            PICTURE_END.repeat(run.after)
        );
        self.rewind(Origin::Empty, None)?;
        self.send_alone(&text, 1 + run.tokens + run.after, &frames)?;
        cursor.advance(&[run]);
        self.cursor = Some(cursor);
        Ok(true)
    }
}

//! The forms that an LLM's and a VLM's messages have before HailoRT 5.3.

use std::io;

use super::genai::{Chunk, CreateLlm, CreateVlm, CreateVlmReply, Format, Input, ReadToken, Shape};
use super::{Message, Release, Versioned, messages};

messages! {
    OldCreateLlm {
        lora: String = "1" string,
        file_size: u64 = "4" uint64,
        host_tokenizer: bool = "5" bool,
    }
    OldCreateVlm { file_size: u64 = "3" uint64, host_tokenizer: bool = "4" bool }
    OldCreateVlmReply {
        status: u32 = "1" uint32,
        format: Option<Format> = "2" message optional,
        shape: Option<Shape> = "3" message optional,
        template: String = "4" string,
        frame_tokens: u32 = "7" uint32,
    }
    OldReadToken { input: Option<Input> = "2" message optional }
}

/// HailoRT 5.1.1 uploads the file in one piece, which is here its only chunk.
fn whole_file(size: u64) -> Vec<Chunk> {
    let name = "hef".into();
    vec![Chunk { name, size }]
}

fn total_size(chunks: &[Chunk]) -> u64 {
    chunks.iter().map(|chunk| chunk.size).sum()
}

impl Versioned for CreateLlm {
    fn encode_as(&self, release: Release) -> Vec<u8> {
        if release > Release::V5_1_1 {
            return self.encode_to_vec();
        }
        let old = OldCreateLlm {
            lora: self.lora.clone(),
            file_size: total_size(&self.chunks),
            host_tokenizer: self.host_tokenizer,
        };
        old.encode_to_vec()
    }

    fn decode_as(release: Release, bytes: &[u8]) -> io::Result<Self> {
        if release > Release::V5_1_1 {
            return Ok(Self::decode(bytes)?);
        }
        let old = OldCreateLlm::decode(bytes)?;
        Ok(Self {
            lora: old.lora,
            chunks: whole_file(old.file_size),
            host_tokenizer: old.host_tokenizer,
        })
    }
}

impl Versioned for CreateVlm {
    fn encode_as(&self, release: Release) -> Vec<u8> {
        if release > Release::V5_1_1 {
            return self.encode_to_vec();
        }
        let old = OldCreateVlm {
            file_size: total_size(&self.chunks),
            host_tokenizer: self.host_tokenizer,
        };
        old.encode_to_vec()
    }

    fn decode_as(release: Release, bytes: &[u8]) -> io::Result<Self> {
        if release > Release::V5_1_1 {
            return Ok(Self::decode(bytes)?);
        }
        let old = OldCreateVlm::decode(bytes)?;
        Ok(Self {
            chunks: whole_file(old.file_size),
            host_tokenizer: old.host_tokenizer,
        })
    }
}

impl Versioned for CreateVlmReply {
    fn encode_as(&self, release: Release) -> Vec<u8> {
        if release > Release::V5_1_1 {
            return self.encode_to_vec();
        }
        let old = OldCreateVlmReply {
            status: self.status,
            format: self.format.clone(),
            shape: self.shape.clone(),
            template: self.template.clone(),
            frame_tokens: self.frame_tokens,
        };
        old.encode_to_vec()
    }

    fn decode_as(release: Release, bytes: &[u8]) -> io::Result<Self> {
        if release > Release::V5_1_1 {
            return Ok(Self::decode(bytes)?);
        }
        let old = OldCreateVlmReply::decode(bytes)?;
        Ok(Self {
            status: old.status,
            format: old.format,
            shape: old.shape,
            template: old.template,
            frame_tokens: old.frame_tokens,
        })
    }
}

impl Versioned for ReadToken {
    fn encode_as(&self, release: Release) -> Vec<u8> {
        if release >= Release::V5_3 {
            return self.encode_to_vec();
        }
        let input = self.input.clone();
        OldReadToken { input }.encode_to_vec()
    }

    fn decode_as(release: Release, bytes: &[u8]) -> io::Result<Self> {
        if release >= Release::V5_3 {
            return Ok(Self::decode(bytes)?);
        }
        let input = OldReadToken::decode(bytes)?.input;
        Ok(Self { input })
    }
}

// The entry points for a generation.

#pragma once

#include <chrono>

#include "handles.hpp"

namespace hgenai {

inline Frames to_frames(hgenai_list list) {
    Frames frames;
    for (size_t i = 0; i < list.count; i++) {
        frames.push_back(hailort::MemoryView::create_const(list.items[i].data, list.items[i].size));
    }
    return frames;
}

inline Completion start(hailort::genai::LLMGenerator &generator, const hgenai_prompt &prompt) {
    require(prompt.frames.count == 0 && prompt.video_count == 0, HGENAI_INVALID_ARGUMENT);
    if (prompt.messages.count > 0) {
        write_messages(generator, to_texts(prompt.messages), to_texts(prompt.tools));
    } else {
        check(generator.write(to_text(prompt.text)));
    }
    return take(generator.generate());
}

inline Completion start(hailort::genai::VLMGenerator &generator, const hgenai_prompt &prompt) {
    require(prompt.tools.count == 0, HGENAI_INVALID_ARGUMENT);
    const auto frames = to_frames(prompt.frames);
    std::vector<Frames> videos;
    for (size_t i = 0; i < prompt.video_count; i++) {
        videos.push_back(to_frames(prompt.videos[i]));
    }
    if (prompt.messages.count > 0) {
        return generate(generator, to_texts(prompt.messages), frames, videos, prompt.embeddings);
    }
    return generate(generator, to_text(prompt.text), frames, videos, prompt.embeddings);
}

using Progress = Completion::Status;
static_assert(HGENAI_PROGRESS_GENERATING == static_cast<int>(Progress::GENERATING));
static_assert(HGENAI_PROGRESS_MAX_TOKENS_REACHED == static_cast<int>(Progress::MAX_TOKENS_REACHED));
static_assert(HGENAI_PROGRESS_LOGICAL_END == static_cast<int>(Progress::LOGICAL_END_OF_GENERATION));
static_assert(HGENAI_PROGRESS_ABORTED == static_cast<int>(Progress::ABORTED));

} // namespace hgenai

hgenai_status hgenai_completion_start(hgenai_model *model, const hgenai_sampling *sampling,
                                      const hgenai_prompt *prompt, hgenai_completion **completion) {
    return hgenai::guard([&] {
        hgenai::require_support(*sampling, *prompt);
        const hailort::genai::LLMGeneratorParams params(
            sampling->temperature, sampling->top_p, sampling->top_k, sampling->frequency_penalty,
            sampling->max_generated_tokens, sampling->do_sample, sampling->seed);
        auto started = std::make_unique<hgenai_completion>();
        started->connection = model->connection;
        if (model->llm) {
            auto &generator =
                started->llm_generator.emplace(hgenai::take(model->llm->create_generator(params)));
            started->completion.emplace(hgenai::start(generator, *prompt));
        } else {
            auto &generator =
                started->vlm_generator.emplace(hgenai::take(model->vlm->create_generator(params)));
            started->completion.emplace(hgenai::start(generator, *prompt));
        }
        *completion = started.release();
    });
}

hgenai_status hgenai_completion_read(hgenai_completion *completion, uint32_t timeout_ms,
                                     hgenai_sink text) {
    return hgenai::guard([&] {
        const std::chrono::milliseconds timeout(timeout_ms);
        hgenai::put(text, hgenai::take(completion->completion->read(timeout)));
    });
}

hgenai_status hgenai_completion_progress(hgenai_completion *completion, hgenai_progress *progress) {
    return hgenai::guard([&] {
        *progress = static_cast<hgenai_progress>(completion->completion->generation_status());
    });
}

hgenai_status hgenai_completion_abort(hgenai_completion *completion) {
    return hgenai::guard([&] {
        completion->connection.announce_abort();
        hgenai::check(completion->completion->abort());
    });
}

hgenai_status hgenai_completion_free(hgenai_completion *completion) {
    return hgenai::guard([&] {
        if (completion->completion->generation_status() == hgenai::Progress::GENERATING) {
            // The destructor is about to abort.
            completion->connection.announce_abort();
            if (completion->connection.failed_abort_terminates()) {
                // If this fails, the completion is leaked on purpose.
                hgenai::check(completion->completion->abort());
            }
        }
        delete completion;
    });
}

// What differs between the HailoRT releases that the shim builds against. The build script defines
// HGENAI_SDK_VERSION, as 503 for 5.3, because HailoRT's headers have no version macro.

#pragma once

#ifdef HGENAI_STANDIN
#include <hailort_standin.hpp>
#else
#include <hailo/genai/llm/llm.hpp>
#include <hailo/genai/vlm/vlm.hpp>
#include <hailo/vdevice.hpp>
#endif

#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "guard.hpp"

// A model's connection is reached by deriving from two of HailoRT's classes. Earlier releases lack
// the hook, and a later one may add a pure virtual function, so this is for 5.3 alone.
#define HGENAI_HAS_CONNECTION (HGENAI_SDK_VERSION == 503)

namespace hgenai {

using Completion = hailort::genai::LLMGeneratorCompletion;
using Texts = std::vector<std::string>;
using Frames = std::vector<hailort::MemoryView>;

/// Before 5.3, destroying a completion whose abort fails ends the process.
constexpr bool FAILED_ABORT_TERMINATES = HGENAI_SDK_VERSION < 503;

constexpr hailo_notification_id_t ALERT_IDS[] = {
    HAILO_NOTIFICATION_ID_NN_CORE_CRC_ERROR_EVENT,
    HAILO_NOTIFICATION_ID_HEALTH_MONITOR_TEMPERATURE_ALARM,
    HAILO_NOTIFICATION_ID_HEALTH_MONITOR_OVERCURRENT_ALARM,
#if HGENAI_SDK_VERSION >= 502
    HAILO_NOTIFICATION_ID_THROTTLING_STATE_CHANGE_EVENT,
#endif
};

inline void write_messages(hailort::genai::LLMGenerator &generator, const Texts &messages,
                           const Texts &tools) {
#if HGENAI_SDK_VERSION >= 502
    check(generator.write(messages, tools));
#else
    require(tools.empty(), HGENAI_UNSUPPORTED);
    check(generator.write(messages));
#endif
}

/// `Prompt` is raw text or a list of JSON messages.
template <typename Prompt>
Completion generate(hailort::genai::VLMGenerator &generator, const Prompt &prompt,
                    const Frames &frames, const std::vector<Frames> &videos, bool embeddings) {
#if HGENAI_SDK_VERSION >= 503
    if (embeddings) {
        return take(generator.generate_from_embeddings(prompt, frames, videos));
    }
#endif
    require(!embeddings, HGENAI_UNSUPPORTED);
#if HGENAI_SDK_VERSION >= 502
    return take(generator.generate(prompt, frames, videos));
#else
    require(videos.empty(), HGENAI_UNSUPPORTED);
    return take(generator.generate(prompt, frames));
#endif
}

} // namespace hgenai

// The entry points for a Whisper model.

#pragma once

#include <chrono>
#include <cmath>

#include "handles.hpp"

namespace hgenai {

inline hailort::genai::Speech2TextGeneratorParams
speech_params(hailort::genai::Speech2Text &model, const hgenai_speech_options &options) {
    using Task = hailort::genai::Speech2TextTask;
    const auto penalty = options.repetition_penalty;
    require(std::isfinite(penalty) && penalty >= 0, HGENAI_INVALID_ARGUMENT);
    require(options.language.size > 0 || DETECTS_LANGUAGE, HGENAI_UNSUPPORTED);

    // libhailort has kept the defaults since the load, so this sends nothing.
    auto params = take(model.create_generator_params());
    check(params.set_task(options.translate ? Task::TRANSLATE : Task::TRANSCRIBE));
    check(params.set_language(to_text(options.language)));
    if (penalty > 0) {
        set_repetition_penalty(params, penalty);
    }
    return params;
}

} // namespace hgenai

hgenai_status hgenai_speech_load(const hgenai_device *device, const hgenai_link *link,
                                 hgenai_bytes hef_path, hgenai_speech **speech) {
    return hgenai::guard([&] {
        using namespace hailort::genai;
        auto loaded = std::make_unique<hgenai_speech>();
        loaded->claim = device->claim;
        const Speech2TextParams params(hgenai::to_text(hef_path));
        link->set(hgenai::observe(device->claim->vdevice, [&](auto vdevice) {
            loaded->model.emplace(hgenai::take(Speech2Text::create(vdevice, params)));
        }));
        *speech = loaded.release();
    });
}

hgenai_status hgenai_speech_free(hgenai_speech *speech) {
    return hgenai::guard([&] { delete speech; });
}

hgenai_status hgenai_speech_transcribe(hgenai_speech *speech, const hgenai_speech_options *options,
                                       const float *samples, size_t sample_count, hgenai_sink times,
                                       hgenai_sink texts) {
    return hgenai::guard([&] {
        hgenai::require(sample_count > 0, HGENAI_INVALID_ARGUMENT);
        const auto params = hgenai::speech_params(*speech->model, *options);
        const auto audio = hailort::MemoryView::create_const(samples, sample_count * sizeof(float));
        // After a timeout libhailort still waits for the device, and only discards the transcript.
        const std::chrono::milliseconds no_timeout(HAILO_INFINITE);
        const auto segments =
            hgenai::take(speech->model->generate_all_segments(audio, params, no_timeout));

        std::vector<hgenai_segment_times> all_times;
        for (const auto &segment : segments) {
            all_times.push_back({segment.start_sec, segment.end_sec});
        }
        hgenai::put(times, all_times);
        for (const auto &segment : segments) {
            hgenai::put(texts, segment.text);
        }
    });
}

hgenai_status hgenai_speech_tokenize(hgenai_speech *speech, hgenai_bytes text, hgenai_sink ids) {
    return hgenai::guard(
        [&] { hgenai::put(ids, hgenai::take(speech->model->tokenize(hgenai::to_text(text)))); });
}

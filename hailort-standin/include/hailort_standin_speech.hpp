// Stand-ins for HailoRT's Speech2Text classes, as far as the shim uses them.

#pragma once

#include <cstring>

#include "hailort_standin_device.hpp"

namespace hailort_standin::genai {

struct Speech2TextParams {
    explicit Speech2TextParams(std::string hef) : hef(std::move(hef)) {}
    std::string hef;
};

enum class Speech2TextTask : uint32_t { TRANSCRIBE, TRANSLATE };

class Speech2TextGeneratorParams {
public:
    hailo_status set_task(Speech2TextTask task) {
        m_task = task;
        return HAILO_SUCCESS;
    }

    hailo_status set_language(const std::string &language) {
        m_language = language;
        return HAILO_SUCCESS;
    }

#if HGENAI_SDK_VERSION >= 502
    hailo_status set_repetition_penalty(float penalty) {
        m_penalty = penalty;
        return HAILO_SUCCESS;
    }
#endif

private:
    friend class Speech2Text;

    Speech2TextTask m_task = Speech2TextTask::TRANSCRIBE;
    std::string m_language = HGENAI_SDK_VERSION >= 502 ? "" : "en";
    float m_penalty = 1;
};

class Speech2Text {
public:
    struct SegmentInfo {
        float start_sec, end_sec;
        std::string text;
    };

    static Expected<Speech2Text> create(std::shared_ptr<VDevice> vdevice,
                                        const Speech2TextParams &params) {
        auto session = connect_model(*vdevice, 12149);
        if (!session) {
            return Expected<Speech2Text>(session.status());
        }
        Speech2Text model(session.release());
        const std::string group = vdevice->get_params().group_id;
        const auto status =
            hailort_standin_load_speech(model.m_remote.raw(), ffi::span(params.hef),
                                        ffi::span(group), &model.m_defaults.m_penalty);
        if (status == HAILO_SUCCESS) {
            model.m_remote.last_request = ffi::RELEASE_SPEECH;
        }
        return {status, std::move(model)};
    }

    Expected<Speech2TextGeneratorParams> create_generator_params() {
        return {HAILO_SUCCESS, m_defaults};
    }

    /// It waits for the device whatever the timeout is, as libhailort does.
    Expected<std::vector<SegmentInfo>>
    generate_all_segments(MemoryView audio, const Speech2TextGeneratorParams &params,
                          std::chrono::milliseconds) {
        std::vector<std::string> outputs;
        const auto status = hailort_standin_transcribe(
            m_remote.raw(), static_cast<uint32_t>(params.m_task), ffi::span(params.m_language),
            params.m_penalty, audio, ffi::into(outputs));
        std::vector<SegmentInfo> segments;
        for (const auto &output : outputs) {
            float times[2];
            std::memcpy(times, output.data(), sizeof(times));
            segments.push_back({times[0], times[1], output.substr(sizeof(times))});
        }
        return {status, std::move(segments)};
    }

    Expected<std::vector<int>> tokenize(const std::string &text) {
        return m_remote.numbers(ffi::TOKENIZE_SPEECH, {ffi::span(text)});
    }

private:
    explicit Speech2Text(std::shared_ptr<Session> session)
        : m_remote(std::make_shared<Channel>(std::move(session))) {}

    Remote m_remote;
    Speech2TextGeneratorParams m_defaults;
};

} // namespace hailort_standin::genai

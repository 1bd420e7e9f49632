// Stand-ins for HailoRT's LLM and VLM classes, as far as the shim uses them. They declare only
// what the release in HGENAI_SDK_VERSION has.

#pragma once

#include <chrono>

#include "hailort_standin_device.hpp"
#include "hailort_standin_speech.hpp"

namespace hailort_standin::genai {

using Texts = std::vector<std::string>;
using Frames = std::vector<MemoryView>;

struct LLMParams {
    LLMParams(std::string hef, std::string lora, bool optimize)
        : hef(hef), lora(lora), optimize(optimize) {}
    std::string hef, lora;
    bool optimize;
};

struct VLMParams : LLMParams {
    VLMParams(std::string hef, bool optimize) : LLMParams(hef, "", optimize) {}
};

struct LLMGeneratorParams {
    LLMGeneratorParams(float temperature, float top_p, uint32_t top_k, float penalty,
                       uint32_t max_tokens, bool do_sample, uint32_t seed)
        : raw{temperature, top_p, top_k, penalty, max_tokens, do_sample, seed} {}

    float temperature() const { return raw.temperature; }
    float top_p() const { return raw.top_p; }
    uint32_t top_k() const { return raw.top_k; }
    float frequency_penalty() const { return raw.frequency_penalty; }
    uint32_t max_generated_tokens() const { return raw.max_tokens; }
    bool do_sample() const { return raw.do_sample; }
    uint32_t seed() const { return raw.seed; }

    ffi::Sampling raw;
};

class LLMGeneratorCompletion {
public:
    enum class Status { GENERATING, MAX_TOKENS_REACHED, LOGICAL_END_OF_GENERATION, ABORTED };

    LLMGeneratorCompletion(std::shared_ptr<Channel> channel, ffi::Completion *raw)
        : m_channel(std::move(channel)), m_raw(raw, ffi::hailort_standin_finish) {}

    Expected<std::string> read(std::chrono::milliseconds timeout) {
        Texts text;
        const auto status = hailort_standin_read(m_raw.get(), timeout.count(), ffi::into(text));
        return {status, text.empty() ? "" : text[0]};
    }

    Status generation_status() const {
        uint32_t progress = 0;
        hailort_standin_progress(m_raw.get(), &progress);
        return static_cast<Status>(progress);
    }

    hailo_status abort() { return hailort_standin_abort(m_raw.get()); }

private:
    std::shared_ptr<Channel> m_channel;
    ffi::Owned<ffi::Completion> m_raw;
};

class LLMGenerator {
public:
    LLMGenerator(std::shared_ptr<Channel> channel, const LLMGeneratorParams &params)
        : m_remote(std::move(channel)), m_prefill_only(params.max_generated_tokens() == 0) {
        m_remote.last_request = ffi::RELEASE_GENERATOR;
    }

    hailo_status write(const std::string &prompt) {
        m_prompt += prompt;
        return HAILO_SUCCESS;
    }

#if HGENAI_SDK_VERSION >= 502
    hailo_status write(const Texts &, const Texts &) { return HAILO_NOT_IMPLEMENTED; }
#else
    hailo_status write(const Texts &) { return HAILO_NOT_IMPLEMENTED; }
#endif

    Expected<LLMGeneratorCompletion> generate() {
        ffi::Completion *raw = nullptr;
        const auto status =
            hailort_standin_generate(m_remote.raw(), ffi::span(m_prompt), m_prefill_only, &raw);
        return {status, LLMGeneratorCompletion(m_remote.channel, raw)};
    }

private:
    Remote m_remote;
    bool m_prefill_only;
    std::string m_prompt;
};

class VLMGenerator {
public:
    using Started = Expected<LLMGeneratorCompletion>;

    VLMGenerator(std::shared_ptr<Channel> channel, const LLMGeneratorParams &params)
        : m_remote(std::move(channel)), m_prefill_only(params.max_generated_tokens() == 0) {}

#if HGENAI_SDK_VERSION >= 502
    template <typename Prompt>
    Started generate(const Prompt &prompt, const Frames &frames,
                     const std::vector<Frames> &videos) {
        return start(prompt, frames, videos, false);
    }
#else
    template <typename Prompt> Started generate(const Prompt &prompt, const Frames &frames) {
        return start(prompt, frames, {}, false);
    }
#endif

#if HGENAI_SDK_VERSION >= 503
    template <typename Prompt>
    Started generate_from_embeddings(const Prompt &prompt, const Frames &frames,
                                     const std::vector<Frames> &videos) {
        return start(prompt, frames, videos, true);
    }
#endif

private:
    Started start(const std::string &prompt, Frames frames, const std::vector<Frames> &videos,
                  bool embeddings) {
        std::vector<uint32_t> lengths;
        for (const auto &video : videos) {
            lengths.push_back(static_cast<uint32_t>(video.size()));
            frames.insert(frames.end(), video.begin(), video.end());
        }
        ffi::Completion *raw = nullptr;
        const auto status =
            hailort_standin_generate_vlm(m_remote.raw(), ffi::span(prompt), ffi::span(frames),
                                         ffi::span(lengths), embeddings, m_prefill_only, &raw);
        return {status, LLMGeneratorCompletion(m_remote.channel, raw)};
    }

    Started start(const Texts &, const Frames &, const std::vector<Frames> &, bool) {
        return Started(HAILO_NOT_IMPLEMENTED);
    }

    Remote m_remote;
    bool m_prefill_only;
};

template <typename Generator, bool VISION> class Model {
public:
    static Expected<Model> create(std::shared_ptr<VDevice> vdevice, const LLMParams &params) {
        auto session = connect_model(*vdevice, VISION ? 12147 : 12145);
        if (!session || params.optimize) {
            return Expected<Model>(session ? HAILO_NOT_IMPLEMENTED : session.status());
        }
        Model model(session.release());
        const auto status = hailort_standin_load(model.m_remote.raw(), ffi::span(params.hef),
                                                 ffi::span(params.lora), VISION,
                                                 ffi::into(model.m_template), model.m_format);
        if (status == HAILO_SUCCESS) {
            model.m_remote.last_request = ffi::RELEASE;
        }
        return {status, std::move(model)};
    }

    Expected<LLMGeneratorParams> create_generator_params() {
        LLMGeneratorParams params(0, 0, 0, 0, 0, false, 0);
        const auto status = hailort_standin_sampling(m_remote.raw(), &params.raw);
        return {status, params};
    }

    Expected<Generator> create_generator(const LLMGeneratorParams &params) {
        const auto status = hailort_standin_generator(m_remote.raw(), &params.raw);
        return {status, Generator(m_remote.channel, params)};
    }

    Expected<std::vector<int>> tokenize(const std::string &text) {
        return m_remote.numbers(ffi::TOKENIZE, {ffi::span(text)});
    }
    Expected<size_t> get_context_usage_size() { return count(ffi::USAGE); }
    Expected<size_t> max_context_capacity() { return count(ffi::CAPACITY); }
    hailo_status clear_context() { return m_remote.query(ffi::CLEAR).status(); }
    hailo_status load_context(MemoryView saved) {
        return m_remote.query(ffi::RESTORE, {saved}).status();
    }

    Expected<std::shared_ptr<std::string>> save_context() {
        auto saved = m_remote.text(ffi::SAVE);
        return {saved.status(), std::make_shared<std::string>(saved.release())};
    }

    Expected<std::string> prompt_template() {
        return {m_template.at(0).empty() ? HAILO_NOT_AVAILABLE : HAILO_SUCCESS, m_template.at(0)};
    }

    Expected<std::string> get_generation_recovery_sequence() {
        return m_remote.text(ffi::GET_RECOVERY);
    }

    hailo_status set_generation_recovery_sequence(const std::string &text) {
        return m_remote.query(ffi::SET_RECOVERY, {ffi::span(text)}).status();
    }

    Expected<Texts> get_stop_tokens() { return m_remote.query(ffi::GET_STOPS); }

    hailo_status set_stop_tokens(const Texts &stops) {
        std::vector<ffi::Span> inputs;
        for (const auto &stop : stops) {
            inputs.push_back(ffi::span(stop));
        }
        return m_remote.query(ffi::SET_STOPS, inputs).status();
    }

    hailo_3d_image_shape_t input_frame_shape() const {
        return {m_format[0], m_format[1], m_format[2]};
    }
    uint32_t input_frame_size() const { return m_format[0] * m_format[1] * m_format[2]; }
    uint32_t input_frame_format_type() const { return m_format[3]; }
    uint32_t input_frame_format_order() const { return m_format[4]; }

private:
    explicit Model(std::shared_ptr<Session> session)
        : m_remote(std::make_shared<Channel>(std::move(session))) {}

    Expected<size_t> count(ffi::Action action) {
        auto values = m_remote.numbers(action);
        return {values.status(), values ? static_cast<size_t>(values.value().at(0)) : 0};
    }

    Remote m_remote;
    Texts m_template;
    uint32_t m_format[5] = {};
};

using LLM = Model<LLMGenerator, false>;
using VLM = Model<VLMGenerator, true>;

} // namespace hailort_standin::genai

namespace hailort = hailort_standin;

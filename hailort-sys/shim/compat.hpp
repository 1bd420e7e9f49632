// The one place that knows which HailoRT the shim is built against. The build script defines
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

#if HGENAI_SDK_VERSION >= 503

/// A model's connection, held weakly: a failed load must close it, or the device's cache stays
/// locked.
using Connection = std::weak_ptr<hailort::Session>;

inline void cut(const Connection &connection) {
    if (const auto session = connection.lock()) {
        check(session->close());
    }
}

/// Stands for a device during one load, to learn which connection the model gets.
class Observed final : public hailort::VDevice {
public:
    explicit Observed(std::shared_ptr<VDevice> inner)
        : VDevice(inner->get_params()), m_inner(std::move(inner)) {}

    hailort::Expected<std::shared_ptr<hailort::Session>>
    create_session(uint16_t port) const override {
        auto session = m_inner->create_session(port);
        if (session) {
            connection = session.value();
        }
        return session;
    }

#ifndef HGENAI_STANDIN
    hailort::Expected<hailort::ConfiguredNetworkGroupVector>
    configure(hailort::Hef &hef, const hailort::NetworkGroupsParamsMap &params) override {
        return m_inner->configure(hef, params);
    }
    hailort::Expected<std::vector<std::reference_wrapper<hailort::Device>>>
    get_physical_devices() const override {
        return m_inner->get_physical_devices();
    }
    hailort::Expected<Texts> get_physical_devices_ids() const override {
        return m_inner->get_physical_devices_ids();
    }
    hailort::Expected<hailo_stream_interface_t> get_default_streams_interface() const override {
        return m_inner->get_default_streams_interface();
    }
    hailo_status dma_map(void *at, size_t size, hailo_dma_buffer_direction_t way) override {
        return m_inner->dma_map(at, size, way);
    }
    hailo_status dma_unmap(void *at, size_t size, hailo_dma_buffer_direction_t way) override {
        return m_inner->dma_unmap(at, size, way);
    }
    hailo_status dma_map_dmabuf(int fd, size_t size, hailo_dma_buffer_direction_t way) override {
        return m_inner->dma_map_dmabuf(fd, size, way);
    }
    hailo_status dma_unmap_dmabuf(int fd, size_t size, hailo_dma_buffer_direction_t way) override {
        return m_inner->dma_unmap_dmabuf(fd, size, way);
    }
#endif

    mutable Connection connection;

private:
    std::shared_ptr<VDevice> m_inner;
};

/// Calls `load` with the device, and gives the connection that it made.
template <typename Load> Connection observe(std::shared_ptr<hailort::VDevice> device, Load load) {
    const auto observed = std::make_shared<Observed>(std::move(device));
    load(observed);
    return observed->connection;
}

#else

struct Connection {};

inline void cut(const Connection &) { require(false, HGENAI_UNSUPPORTED); }

template <typename Load> Connection observe(std::shared_ptr<hailort::VDevice> device, Load load) {
    load(std::move(device));
    return {};
}

#endif

} // namespace hgenai
